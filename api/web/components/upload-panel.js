// Where files are dropped, and how far their upload has come.

import { h, refill } from "../lib/dom.js";
import { count, number, percent } from "../lib/format.js";
import { dropped, picked } from "../lib/uploads.js";
import { button, fileButton, meter, words } from "./controls.js";
import { icon } from "./icon.js";
import { toast } from "./states.js";

const REFUSALS_SHOWN = 20;
const FORMATS = "PDF, Word, PowerPoint, Excel, CSV, web pages, mail, Markdown, text and scans";

/** A drop anywhere in the window counts: one that missed would make the browser open the file. */
export function uploadPanel(batch, signal) {
  const add = (files) => batch.add(picked(files));
  const zone = h(
    ".dropzone",
    icon("upload"),
    h("div", h("strong", "Drop files or a folder here"), h("p.muted.small", FORMATS)),
    h(".row", fileButton("Choose files", add, { multiple: true }), fileButton("Choose a folder", add, { webkitdirectory: true })),
  );
  const hover = (over) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", over);
  };
  addEventListener("dragover", hover(true), { signal });
  addEventListener("dragleave", hover(false), { signal });
  addEventListener("drop", (event) => {
    hover(false)(event);
    dropped(event.dataTransfer).then((items) => batch.add(items), (error) => toast(error.message, "bad"));
  }, { signal });

  // These stay in place while the rest is redrawn, so that a click on one is never lost.
  const cancel = button("Cancel the rest", () => batch.cancel(), { kind: "small" });
  const retry = button("Try those again", () => batch.add(batch.refused), { kind: "small" });
  const dismiss = button("Dismiss", () => batch.clear(), { kind: "quiet.small" });
  const [headline, details] = [h("strong"), h(".stack")];
  const progress = h(".card.uploads", h(".row", headline, cancel, retry, dismiss), details);

  function draw() {
    const { busy, sent, total, hidden, refused } = batch;
    progress.hidden = total + hidden === 0;
    cancel.hidden = !batch.waiting.length;
    retry.hidden = busy || !refused.length;
    dismiss.hidden = busy;
    headline.textContent = `Uploaded ${number(sent)} of ${count(total, "file")}`;
    refill(
      details,
      busy && meter((sent + refused.length) / total, "Upload"),
      [...batch.sending].map(({ name, done }) => h("p.small", words(name), " ", h("span.muted", percent(done)))),
      refused.slice(0, REFUSALS_SHOWN).map(({ name, message }) => h("p.small", words(name), " ", h("span.problem", message))),
      refused.length > REFUSALS_SHOWN && h("p.small.problem", `${number(refused.length - REFUSALS_SHOWN)} more were refused.`),
      hidden > 0 && h("p.small.muted", `Left out ${count(hidden, "hidden file")}.`),
    );
  }

  batch.addEventListener("progress", draw, { signal });
  draw();
  return [zone, progress];
}
