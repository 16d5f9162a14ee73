// Where files are dropped, and how far their upload has come.

import { fill, h, refill } from "../lib/dom.js";
import { count, number, percent } from "../lib/format.js";
import { dropped, picked } from "../lib/uploads.js";
import { button, fileButton, meter, words } from "./controls.js";
import { icon } from "./icon.js";
import { toast } from "./states.js";

const REFUSALS_SHOWN = 20;
const NAMES_SHOWN = 5;
const STATES = ["waiting", "sending", "sent", "refused", "cancelled", "clashing"];
const OUTCOMES = { replaced: "Replaced", renamed: "Kept under a new name", same: "Here already, with the same contents" };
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

  return [zone, uploadProgress(batch, signal)];
}

/** Accounts for every file that was chosen: sent, waiting, refused, cancelled or left out. */
export function uploadProgress(batch, signal) {
  // These stay in place while the rest is redrawn, so that a click on one is never lost.
  const cancel = button("Cancel the rest", () => batch.cancel(), { kind: "small" });
  const resume = button("Upload the rest", () => batch.again("cancelled"), { kind: "small" });
  const retry = button("Try those again", () => batch.again("refused"), { kind: "small" });
  const dismiss = button("Dismiss", () => batch.clear(), { kind: "quiet.small" });
  const [headline, details, clashes] = [h("strong", { role: "status" }), h(".stack"), h("div")];
  const choices = h(
    ".row",
    button("Replace", () => batch.again("clashing", { onClash: "replace" }), { kind: "small" }),
    button("Keep both", () => batch.again("clashing", { onClash: "rename" }), { kind: "small" }),
    button("Skip", () => batch.skipClashing(), { kind: "small" }),
  );
  const question = h(".notice.warn", { role: "group", "aria-label": "Names that are taken" }, clashes, choices);
  const element = h(".card.uploads", h(".row", headline, cancel, resume, retry, dismiss), h(".stack", question, details));

  function draw() {
    const { busy, total, clutter, lost } = batch;
    const [waiting, sending, sent, refused, cancelled, clashing] = STATES.map((state) => batch.in(state));
    element.hidden = total + clutter === 0 && !lost;
    cancel.hidden = !batch.isCancellable;
    cancel.textContent = total > 1 ? "Cancel the rest" : "Cancel";
    resume.hidden = !cancelled.length;
    resume.textContent = total > 1 ? "Upload the rest" : "Upload it";
    retry.hidden = busy || !refused.length;
    dismiss.hidden = busy;
    question.hidden = !clashing.length;
    headline.textContent = total + clutter ? `Uploaded ${number(sent.length)} of ${count(total, "file")}` : "An upload was cut short";
    const outcomes = Object.entries(OUTCOMES).map(([outcome, say]) => [sent.filter((each) => each.outcome === outcome), say]);
    const others = [[cancelled, "Cancelled"], [batch.in("skipped"), "Skipped"]];
    const bytes = (weigh) => [...sent, ...sending, ...waiting].reduce((sum, item) => sum + (item.file.size + 1) * weigh(item), 0);
    fill(
      clashes,
      h("p", clashing.length > 1 ? `${count(clashing.length, "file")} have the names of documents here: ` : "A document here has the name ", names(clashing), "."),
      h("p.small", "Replacing makes a new version, and the earlier one can be restored."),
    );
    refill(
      details,
      busy && meter(bytes(({ done }) => done) / bytes(() => 1), "Upload"),
      sending.map(({ name, done }) => h("p.small", words(name), " ", h("span.muted", percent(done)))),
      [...outcomes, ...others].map(([items, said]) => items.length > 0 && h("p.small", `${said} (${number(items.length)}): `, names(items))),
      refused.slice(0, REFUSALS_SHOWN).map(({ name, message }) => h("p.small", words(name), " ", h("span.problem", message))),
      refused.length > REFUSALS_SHOWN && h("p.small.problem", `${number(refused.length - REFUSALS_SHOWN)} more were refused.`),
      clutter > 0 && h("p.small.muted", `Left out ${count(clutter, "hidden or temporary file")}.`),
      lost && h("p.small.caution", `The page was reloaded with ${count(lost.count, "file")} not yet stored, such as `, words(lost.name), ". Choose again: what did arrive is not stored twice."),
    );
  }

  // A folder of thousands of files tells of progress far more often than a screen is drawn.
  let frame;
  batch.addEventListener("progress", () => (frame ??= requestAnimationFrame(() => draw((frame = null)))), { signal });
  draw();
  return element;
}

function names(items) {
  const more = items.length - NAMES_SHOWN;
  return [items.slice(0, NAMES_SHOWN).map(({ name }, at) => [at > 0 && ", ", words(name)]), more > 0 && ` and ${number(more)} more`];
}
