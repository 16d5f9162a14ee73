// A document's versions: the list of them, and what can be done with one that search does not use.

import { path, post, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, moment } from "../lib/format.js";
import { go, link } from "../lib/router.js";
import { badge, button, when, words } from "./controls.js";
import { formDialog } from "./dialog.js";
import { notice } from "./states.js";

export function versionList(id, versions, shown) {
  return h("ol.versions", versions.map(({ version, serving, uploader, created_at: uploaded, size }) => h("li", h(
    "a",
    { href: withQuery(link`documents/${id}`, { version: serving ? null : version }), "aria-current": version === shown ? "true" : null, "data-key": `version ${version}` },
    h(".row", h("strong", `Version ${version}`), serving && badge("good", "Current")),
    h("p.muted.small", when(uploaded), " · ", words(uploader), " · ", bytes(size)),
  ))));
}

/** `latest()` gives the document as the page now knows it. */
export function versionNotice(latest, version, writable) {
  const { id, serving_version: serving, sha256 } = latest();
  const home = link`documents/${id}`;
  return notice("warn", h(
    ".row.spread",
    h("p", `This is version ${version.version}, of ${moment(version.created_at)}. `, serving !== null && h("a", { href: home }, `Open version ${serving}`)),
    writable && version.sha256 !== sha256 && button("Restore", async () => (await restore(latest(), version)) && go(home), { kind: "small", picture: "history" }),
  ));
}

function restore({ id, etag, version: last }, { version, closed_to: newcomers }) {
  const widen = newcomers.length > 0;
  return formDialog({
    title: `Restore version ${version}?`,
    content: [
      h("p", `Its file becomes version ${last + 1}, which search uses once it is read. The other versions, the metadata and the readers stay.`),
      widen && notice("warn", `Version ${version} was never open to `, words(newcomers.join(", ")), ". Restoring it lets them read its text."),
    ],
    action: widen ? "Restore, and let them read it" : "Restore",
    submit: () => post(withQuery(path`documents/${id}/versions/${version}/restore`, { widen }), undefined, undefined, etag),
  });
}
