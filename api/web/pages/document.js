// A document: what Citewell read in it, and who may see it.

import { button, facts, fileButton, iconButton, pageHeader, section } from "../components/controls.js";
import { deleteDocument, editDocument, isFinished, renameDocument, retryDocument, statusBadge } from "../components/document-actions.js";
import { icon } from "../components/icon.js";
import { originalLink } from "../components/original.js";
import { downloadLink } from "../components/source-pane.js";
import { empty, notice, quietNotice } from "../components/states.js";
import { uploadProgress } from "../components/upload-panel.js";
import { versionList, versionNotice } from "../components/versions.js";
import { viewer } from "../components/viewer.js";
import { get, path, withQuery } from "../lib/api.js";
import { fill, h, refill } from "../lib/dom.js";
import { bytes, moment } from "../lib/format.js";
import { poll } from "../lib/polling.js";
import { asLeft, go, link, redraw } from "../lib/router.js";
import { mayWrite } from "../lib/session.js";
import { replacementsOf } from "../lib/uploads.js";

export async function documentPage({ params: { id }, query, signal }) {
  const load = async () => [await get(path`documents/${id}`, { signal }), await get(path`documents/${id}/versions`, { signal })];
  let [doc, versions] = await load();
  let viewed;
  const wanted = wantedIn(query);
  const writable = mayWrite(await get(path`collections/${doc.collection}`, { signal }));
  const [problems, details, contents] = [h(".stack"), h(".stack"), h(".document-contents")];
  const stale = quietNotice("warn");
  const replacements = replacementsOf(id);

  async function refresh() {
    const before = JSON.stringify([doc, versions]);
    [doc, versions] = await load();
    if (JSON.stringify([doc, versions]) !== before) draw();
  }

  const update = poll(signal, { refresh, stale, isBusy: () => !isFinished(doc) });
  const thenUpdate = (action) => async () => (await action(doc)) && update();
  replacements.addEventListener("settled", () => update(), { signal });

  function draw() {
    const retry = writable && button("Retry", thenUpdate(retryDocument), { kind: "small", picture: "retry" });
    const shown = wanted.version ?? doc.serving_version;
    fill(problems, doc.error && notice("bad", h("p", doc.error.message), retry), doc.warnings.map((text) => notice("warn", text)));
    refill(
      details,
      description(doc),
      writable && button("Edit metadata and readers", thenUpdate(editDocument), { "data-key": "edit" }),
      versions.length > 1 && section("Versions", versionList(id, versions, shown)),
    );
    const version = versions.find((each) => each.version === shown);
    const state = String([shown, doc.serving_version, version?.has_text, shown === null && isFinished(doc)]);
    if (state === viewed) return;
    viewed = state;
    const span = { document_id: id, document_name: doc.name, start: 0, end: 0, boxes: [], ...wanted, version: shown };
    const isOvertaken = shown !== null && shown < doc.version;
    const unread = isFinished(doc) || isOvertaken ? "This file could not be read." : "It appears here once the file is read.";
    fill(
      contents,
      version && shown !== doc.serving_version && versionNotice(() => doc, version, writable),
      shown === null || version?.has_text === false ? empty("file", "No text", unread) : viewer(span, signal),
    );
  }

  draw();
  const library = link`library/${doc.collection}`;
  const replace = ([file]) => replacements.add([{ file, name: file.name, replaces: doc }]);
  const header = pageHeader(
    { title: doc.name, back: { href: library, label: doc.collection } },
    writable && iconButton("trash", "Delete the document", async () => (await deleteDocument(doc)) && go(asLeft(library))),
    writable && button("Rename", async () => (await renameDocument(doc)) && redraw()),
    downloadLink(id, wanted.version),
    writable && fileButton("Replace", replace, { picture: "upload", accept: doc.name.match(/\.\w+$/)?.[0] }),
    h("a.button.primary", { href: withQuery(link`ask`, { collection: doc.collection, document: id }) }, icon("ask"), "Ask it"),
  );
  return h(".page", header, uploadProgress(replacements, signal), stale, problems, h(".document", contents, details));
}

/** The address may name a version and, in a chat application's link to a source, a span of it. */
function wantedIn(query) {
  const [version, start, end] = ["version", "start", "end"].map((name) => Number.parseInt(query.get(name)));
  return version > 0 ? { version, ...(start >= 0 && end > start && { start, end }) } : {};
}

function description(doc) {
  const older = doc.serving_version !== null && doc.serving_version !== doc.version;
  const metadata = Object.entries(doc.metadata).map(([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)]);
  return [
    facts([
      ["Status", statusBadge(doc)],
      ["Title", doc.title],
      ["Version", older ? `${doc.version}; search still uses ${doc.serving_version}` : doc.version],
      ["Original", originalLink(doc)],
      ["Size", bytes(doc.size)],
      ["Updated", moment(doc.updated_at)],
      ["Parser", doc.parser],
      ["Readers", doc.readers === null ? "All of the collection's" : doc.readers.join(", ") || "Its uploader and administrators"],
      ["Meanwhile", older && `Version ${doc.serving_version} keeps its own metadata, and is not shown to new readers`],
    ]),
    metadata.length > 0 && section("Metadata", facts(metadata)),
  ];
}
