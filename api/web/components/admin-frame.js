// What surrounds each page of Administration, and of a person's own account.

import { h } from "../lib/dom.js";
import { pageHeader } from "./controls.js";

const TABS = { Health: "#/admin", Sources: "#/admin/sources", Databases: "#/admin/databases", Tools: "#/admin/tools", Users: "#/admin/users", Groups: "#/admin/groups", Usage: "#/admin/usage", "Audit log": "#/admin/audit" };

export const accountTabs = (current) => tabs("Your account", { Keys: "#/keys", Usage: "#/usage" }, current);

export function adminFrame(current, action, ...content) {
  return h(".page", pageHeader({ title: "Administration" }, action), tabs("Administration", TABS, current), content);
}

function tabs(label, addresses, current) {
  const links = Object.entries(addresses).map(([name, href]) => h("a", { href, "aria-current": name === current ? "page" : null }, name));
  return h("nav.tabs", { "aria-label": label }, links);
}
