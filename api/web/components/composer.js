// Where a question is typed, with what narrows it and the button that stops its answer.

import { h } from "../lib/dom.js";
import { button, checkbox, iconButton, words } from "./controls.js";
import { filterEditor, rowsOf } from "./filters.js";
import { icon } from "./icon.js";

const MAX_QUESTION = 8000;

/** It opens narrowed to `documents` and `filter`. One who `mayAct` can allow actions. `settings()` gives further fields for the ask route. */
export function composer({ picker, documents, filter, mayAct, onAsk, onStop }) {
  const input = h("textarea", {
    rows: 1, maxlength: MAX_QUESTION, dir: "auto", placeholder: "Ask a question", "aria-label": "Question", "data-first": true,
  });
  const rows = rowsOf(filter);
  const filters = filterEditor(rows ?? []);
  const kept = { ids: documents?.ids ?? null, filter: rows ? null : filter };
  const chip = (key, label, removal) => {
    const element = h("span.chip", words(label), iconButton("close", removal, () => {
      kept[key] = null;
      element.remove();
      input.focus();
    }));
    return element;
  };
  const scope = [
    picker,
    kept.ids && chip("ids", documents.label, "Ask the whole collection"),
    kept.filter && chip("filter", "A filter set through the API", "Remove the filter"),
  ];
  const agent = checkbox("Agent", { role: "switch", title: "Let the model search, read and query spreadsheets and databases in several steps." });
  const actions = checkbox("Actions", { role: "switch", title: "Let the agent propose calls to outside tools, for you to approve." });
  actions.input.addEventListener("change", () => (agent.input.checked ||= actions.input.checked));
  agent.input.addEventListener("change", () => (actions.input.checked &&= agent.input.checked));
  const send = h("button.button.primary.square", { "aria-label": "Ask", title: "Ask" }, icon("send"));
  const stop = button("Stop", onStop, { picture: "stop", hidden: true });
  const options = h(".composer-options", scope, filters.add, agent.element, mayAct && actions.element, h(".composer-send", send, stop));
  const element = h("form.composer", input, filters.element, options);
  const settings = () => {
    const both = [kept.filter, filters.filter()].filter(Boolean);
    const filter = both.length > 1 ? { type: "and", filters: both } : both[0] ?? null;
    return { filter, document_ids: kept.ids, agent: agent.input.checked, actions: actions.input.checked };
  };

  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const question = input.value.trim();
    if (!question || send.hidden) return;
    input.value = "";
    onAsk(question);
  });
  input.addEventListener("keydown", (event) => {
    // While Chinese or Japanese is being composed, Enter picks a word.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  });

  function setBusy(busy) {
    if ([send, stop].includes(document.activeElement)) input.focus();
    send.hidden = busy;
    stop.hidden = !busy;
  }

  function offerAgent(offered) {
    for (const { element: label, input: box } of [agent, actions]) {
      label.hidden = !offered;
      box.checked &&= offered;
    }
  }

  return { element, input, settings, setBusy, offerAgent };
}
