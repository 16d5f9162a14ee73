// What can be seen of a document's progress, and done to it, from a list or from its own page.

import { patch, path, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { parseJson } from "../lib/json.js";
import { badge, checkbox, field } from "./controls.js";
import { confirmDanger, formDialog } from "./dialog.js";
import { principalsEditor, warnOfGrants } from "./principals.js";

const STATUSES = {
  queued: ["plain", "Queued"],
  parsing: ["busy", "Reading"],
  embedding: ["busy", "Indexing"],
  ready: ["good", "Ready"],
  failed: ["bad", "Failed"],
};

export const isFinished = ({ status }) => status === "ready" || status === "failed";

export function statusBadge({ status, progress }) {
  const [tone, label] = STATUSES[status];
  return badge(tone, tone === "busy" && progress > 0 ? `${label} ${percent(progress)}` : label);
}

export const retryDocument = ({ id }) => post(path`documents/${id}/retry`);

export function deleteDocument({ id, name, etag }) {
  const text = `Every version of “${name}” will be deleted for good, and its text taken out of stored answers.`;
  return confirmDanger("Delete this document?", text, "Delete", () => remove(path`documents/${id}`, etag));
}

export function renameDocument({ id, name, etag }) {
  const input = h("input", { required: true, value: name, autocomplete: "off" });
  return formDialog({
    title: "Rename",
    content: field("Name", input, "It keeps its readers, its versions and the links to it."),
    action: "Save",
    submit: () => patch(path`documents/${id}`, { name: input.value.trim() }, etag),
  });
}

export function editDocument(doc) {
  const before = JSON.stringify(doc.metadata, null, 2);
  const metadata = h("textarea.code", { rows: 6, spellcheck: "false" }, before);
  const readers = principalsEditor("Readers", doc.readers ?? [], "Its uploader and administrators always can.");
  const restricted = checkbox("Only some of the collection's readers can see it", {
    checked: doc.readers !== null,
    onchange: () => (readers.element.hidden = !restricted.input.checked),
  });
  readers.element.hidden = doc.readers === null;
  return formDialog({
    title: "Metadata and readers",
    content: [field("Metadata", metadata, 'A JSON object to filter on, such as {"year": 2026}.'), restricted.element, readers.element],
    action: "Save",
    submit() {
      const chosen = restricted.input.checked ? readers.value() : null;
      return patch(path`documents/${doc.id}`, {
        ...(JSON.stringify(chosen) !== JSON.stringify(doc.readers) && { readers: chosen }),
        ...(metadata.value !== before && { metadata: parsed(metadata.value) }),
      }, doc.etag).then((saved) => warnOfGrants(saved, doc.warnings));
    },
  });
}

function parsed(text) {
  try {
    return parseJson(text.trim() || "{}");
  } catch {
    throw new Error('The metadata is not JSON. Write it like {"year": 2026, "party": "Acme"}, with names and text in double quotes.');
  }
}
