// A collection: its documents a page at a time, so that its size doesn't matter, and their progress.

import { audience, shareCollection } from "../components/collection-form.js";
import { badge, button, iconButton, pageHeader, segmented, table, when, words } from "../components/controls.js";
import { scopeSwitches } from "../components/default-scope.js";
import { confirmDanger } from "../components/dialog.js";
import { deleteDocument, retryDocument, statusBadge } from "../components/document-actions.js";
import { icon } from "../components/icon.js";
import { outdatedNotice } from "../components/outdated.js";
import { editSettings } from "../components/settings-form.js";
import { empty, quietNotice } from "../components/states.js";
import { uploadPanel } from "../components/upload-panel.js";
import { get, path, remove, withQuery } from "../lib/api.js";
import { h, refill } from "../lib/dom.js";
import { bytes, count, number } from "../lib/format.js";
import { poll } from "../lib/polling.js";
import { go, link, redraw, remember } from "../lib/router.js";
import { mayWrite } from "../lib/session.js";
import { uploadsTo } from "../lib/uploads.js";

const PAGE = 50;
const TYPING_MS = 200;
const VIEWS = {
  all: { label: "All", statuses: ["queued", "parsing", "embedding", "ready", "failed"] },
  ready: { label: "Ready", statuses: ["ready"] },
  working: { label: "In progress", statuses: ["queued", "parsing", "embedding"] },
  failed: { label: "Failed", statuses: ["failed"] },
};

const tally = (counts, view) => VIEWS[view].statuses.reduce((sum, status) => sum + counts[status], 0);

export async function collectionPage({ params: { name }, query, signal }) {
  let view = Object.hasOwn(VIEWS, query.get("show")) ? query.get("show") : "all";
  let cursors = ["", ...query.getAll("after")];
  let collection, page, drawn, typing;

  const batch = uploadsTo(name);
  const finder = h("input", { type: "search", value: query.get("name"), placeholder: "Find by name", "aria-label": "Find by name" });
  const totals = Object.fromEntries(Object.keys(VIEWS).map((key) => [key, h("span.muted")]));
  const list = h(".stack");
  const stale = quietNotice("warn");

  async function refresh() {
    const asked = { limit: PAGE, after: cursors.at(-1), name_contains: finder.value.trim(), status: view === "all" ? null : VIEWS[view].statuses };
    // Counts first: were they read last, they could say that all is done beside a row that isn't.
    collection = await get(path`collections/${name}`, { signal });
    page = await get(path`collections/${name}/documents`, { ...asked, signal });
    for (const key in totals) totals[key].textContent = number(tally(collection.counts, key));
    const state = JSON.stringify([page, asked, collection.counts.ready > 0]);
    if (state !== drawn) refill(list, page.documents.length ? documentTable(page.documents, collection, () => update()) : nothing(), pager());
    drawn = state;
  }

  function nothing() {
    if (tally(collection.counts, "all")) return empty("search", "No documents match", "Try another name or status.");
    const next = mayWrite(collection) ? "Drop some files above. Each can be searched as soon as it is read." : "Its writers can add some.";
    return empty("file", "No documents yet", next);
  }

  function pager() {
    const turn = (label, disabled, move) => button(label, () => turnPage(move()), { kind: "small", disabled, "data-key": label });
    return (page.next || cursors.length > 1) && h(
      "nav.row.end",
      { "aria-label": "Pages" },
      h("span.muted.small", `Page ${number(cursors.length)}`),
      turn("Previous", cursors.length === 1, () => cursors.pop()),
      turn("Next", !page.next, () => cursors.at(-1) !== page.next && cursors.push(page.next)),
    );
  }

  function narrow() {
    cursors = [""];
    turnPage();
  }

  function turnPage() {
    remember(link`library/${name}`, { show: view === "all" ? null : view, name: finder.value, after: cursors });
    update();
  }

  await refresh();
  const outdated = await outdatedNotice([collection], redraw, signal);
  const update = poll(signal, { refresh, stale, isBusy: () => batch.busy || tally(collection.counts, "working") > 0 });
  // The first file and the last are shown at once; those between, by polling.
  batch.addEventListener("settled", () => (batch.sent === 1 || !batch.busy) && update(), { signal });
  finder.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => signal.aborted || narrow(), TYPING_MS);
  });
  const tabs = Object.entries(VIEWS).map(([key, { label }]) => [key, [label, totals[key]]]);
  return h(
    ".page",
    header(collection),
    scopeSwitches(collection),
    mayWrite(collection) && uploadPanel(batch, signal),
    outdated,
    stale,
    h(".row.spread", segmented("Status", tabs, view, (chosen) => narrow((view = chosen))), finder),
    list,
  );
}

function header(collection) {
  const { name } = collection;
  const drop = async () => {
    const { documents, hidden } = await get(path`collections/${name}/contents`);
    const unseen = hidden ? ` (${number(hidden)} hidden from you)` : "";
    const text = `“${name}” will be deleted for good, with its ${count(documents, "document")}${unseen}, answers and eval suites.`;
    if (await confirmDanger("Delete this collection?", text, "Delete", () => remove(path`collections/${name}`, collection.etag))) go(link`library`);
  };
  const owns = collection.role === "owner" && mayWrite(collection);
  return pageHeader(
    { title: name, about: audience(collection), back: { href: link`library`, label: "Library" } },
    owns && iconButton("trash", "Delete the collection", drop),
    owns && button("Settings", async () => (await editSettings(collection)) && redraw()),
    collection.role === "owner" && h("a.button", { href: link`library/${name}/review` }, icon("thumbDown"), "Review"),
    owns && button("Share", async () => (await shareCollection(collection)) && redraw(), { picture: "users" }),
    h("a.button.primary", { href: withQuery(link`ask`, { collection: name }) }, icon("ask"), "Ask"),
  );
}

function documentTable(documents, collection, changed) {
  const act = (picture, verb, doc, action) =>
    iconButton(picture, `${verb} ${doc.name}`, async () => (await action(doc)) && changed(), { "data-key": verb + doc.id });
  return table(["Name", "Status", "~>Size", "~Updated", ">"], documents.map((doc) => [
    [
      h("a.name", { href: link`documents/${doc.id}`, "data-key": doc.id }, words(doc.name)),
      doc.readers && [" ", badge("plain", "Restricted")],
      doc.error && h("p.small.problem", doc.error.message),
      doc.warnings.length > 0 && h("p.small.caution", doc.warnings[0]),
    ],
    statusBadge(doc),
    bytes(doc.size),
    when(doc.updated_at),
    mayWrite(collection) && [doc.status === "failed" && act("retry", "Retry", doc, retryDocument), act("trash", "Delete", doc, deleteDocument)],
  ]));
}
