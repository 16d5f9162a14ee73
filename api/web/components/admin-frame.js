// What surrounds each page of Administration.

import { h } from "../lib/dom.js";
import { pageHeader } from "./controls.js";

const TABS = { Health: "#/admin", Sources: "#/admin/sources", Tools: "#/admin/tools", Users: "#/admin/users", Groups: "#/admin/groups", "Audit log": "#/admin/audit" };

export function adminFrame(current, action, ...content) {
  const tabs = Object.entries(TABS).map(([name, href]) => h("a", { href, "aria-current": name === current ? "page" : null }, name));
  return h(".page", pageHeader({ title: "Administration" }, action), h("nav.tabs", { "aria-label": "Administration" }, tabs), content);
}
