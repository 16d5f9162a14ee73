// How a person is asked for something. The browser's own dialog traps the focus and gives it back.

import { h } from "../lib/dom.js";
import { button } from "./controls.js";
import { quietNotice, toast } from "./states.js";

/** Resolves to what `submit` returns, or true; or to null if cancelled. A failure is shown, and keeps it open. */
export function formDialog({ title, content, action, kind = "primary", cancel = "Cancel", submit }) {
  const problem = quietNotice("bad");
  const confirm = action && h(`button.button.${kind}`, action);
  const dismiss = button(cancel, () => dialog.close());
  const form = h("form.stack", h("h2", title), content, problem, h(".row.end", dismiss, confirm));
  const dialog = h("dialog", { "aria-label": title }, form);
  let result = null;

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!confirm || confirm.ariaBusy) return;
    confirm.ariaBusy = true;
    try {
      result = (await submit()) ?? true;
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
    }
    confirm.ariaBusy = null;
  });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(result);
    });
  });
}

export function confirmDanger(title, text, action, submit) {
  return formDialog({ title, content: h("p", text), action, kind: "danger", submit });
}

/** Copies text. Over plain HTTP a page has no clipboard, so there the text is offered to copy by hand. */
export async function copy(text, done) {
  try {
    await navigator.clipboard.writeText(text);
    toast(done);
  } catch {
    const area = h("textarea", { readonly: true, rows: 6, "aria-label": "Text to copy" }, text);
    formDialog({ title: "Copy this", content: area, cancel: "Done" });
    area.select();
  }
}
