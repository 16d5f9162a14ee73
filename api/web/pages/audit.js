// The audit log: who changed what, and who was refused.

import { adminFrame } from "../components/admin-frame.js";
import { badge, button, segmented, table, when, words } from "../components/controls.js";
import { empty } from "../components/states.js";
import { get, path, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, link } from "../lib/router.js";

const PAGE = 50;

export async function auditPage({ query, signal }) {
  const refused = query.get("refused");
  const entries = await get(path`admin/audit`, { limit: PAGE, before: query.get("before"), refused, signal });
  const show = (wanted) => go(withQuery(link`admin/audit`, wanted));
  return adminFrame(
    "Audit log",
    null,
    h(".row", segmented("Entries", [["", "All"], ["true", "Refused"]], refused ?? "", (chosen) => show({ refused: chosen }))),
    entries.length
      ? table(["~When", "Who", "Request", ">Status"], entries.map(row))
      : empty("history", "Nothing here", "Changes and refused requests are recorded as they happen."),
    entries.length === PAGE && h(".row.end", button("Older", () => show({ refused, before: entries.at(-1).id }), { kind: "small" })),
  );
}

function row({ at, actor, address, method, path: route, status, details }) {
  return [
    when(at),
    h("span", { title: address }, actor ? words(actor) : h("span.muted", "No key")),
    [h("code", `${method} ${route}`), Object.keys(details).length > 0 && h("p.muted.small", JSON.stringify(details))],
    badge(status < 400 ? "good" : "bad", status),
  ];
}
