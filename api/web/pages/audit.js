// The audit log: who changed what, and who was refused.

import { adminFrame } from "../components/admin-frame.js";
import { badge, button, segmented, table, when, words } from "../components/controls.js";
import { personFinder } from "../components/person-finder.js";
import { empty } from "../components/states.js";
import { get, path, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { go, link } from "../lib/router.js";

const PAGE = 50;

export async function auditPage({ query, signal }) {
  const chosen = { refused: query.get("refused"), actor: query.get("actor") };
  const entries = await get(path`admin/audit`, { limit: PAGE, before: query.get("before"), ...chosen, signal });
  const address = (changes) => withQuery(link`admin/audit`, { ...chosen, ...changes });
  const advice = chosen.actor ? "This person has no such entries." : "Changes and refused requests are recorded as they happen.";
  return adminFrame(
    "Audit log",
    null,
    h(
      ".row.spread",
      segmented("Entries", [["", "All"], ["true", "Refused"]], chosen.refused ?? "", (refused) => go(address({ refused }))),
      await personFinder(chosen.actor, (actor) => go(address({ actor })), signal),
    ),
    entries.length
      ? table(["~When", "~Who", "Request", ">Status"], entries.map((entry) => row(entry, address)))
      : empty("history", "Nothing here", advice),
    entries.length === PAGE && h(".row.end", button("Older", () => go(address({ before: entries.at(-1).id })), { kind: "small" })),
  );
}

function row({ at, actor, address: from, method, path: route, status, subject, details }, address) {
  const who = () => (actor ? h("a.name", { href: address({ actor }), title: from }, words(actor)) : h("span.muted", { title: from }, "No key"));
  // The subject names what these ids stand for.
  const told = Object.entries(details).filter(([name]) => !(subject && name.endsWith("_id")));
  return [
    when(at),
    who(),
    [
      h("p.small.phone-only", who(), " · ", when(at)),
      subject && h("p", words(subject.charAt(0).toUpperCase() + subject.slice(1))),
      h(subject ? "code.muted" : "code", `${method} ${route}`),
      told.length > 0 && h("p.muted.small", told.map(([name, value], place) => [place > 0 && " · ", `${capitalised(name)}: `, words(said(value))])),
    ],
    badge(status < 400 ? "good" : "bad", status),
  ];
}

function said(value) {
  if (Array.isArray(value)) return value.map(said).join(", ") || "none";
  if (value === null) return "not set";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}
