// What can be done with a finished answer: rate it, copy it, link to it, keep it as a test, or ask why.

import { get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/router.js";
import { mayWrite } from "../lib/session.js";
import { field, iconButton } from "./controls.js";
import { copy, formDialog } from "./dialog.js";
import { correctionInput } from "./rating.js";
import { toast } from "./states.js";

/** `thumbs` rate the answer. It can join a suite of `collection`. */
export function answerActions(answer, collection, asText, thumbs) {
  const address = new URL(link`answers/${answer.id}`, location).href;
  return h(
    ".answer-actions",
    thumbs,
    iconButton("copy", "Copy with citations", () => copy(asText(), "Copied, with its citations.")),
    iconButton("link", "Copy a link", () => copy(address, "Link copied. An answer opens only for the person who asked.")),
    collection && !answer.removed && mayWrite(collection) && iconButton("quality", "Add to an eval suite", () => addToSuite(answer, collection)),
    h("a.button.quiet", { href: link`answers/${answer.id}/why` }, "Why this answer"),
  );
}

async function addToSuite(answer, collection) {
  const suites = (await get(path`suites`, { collection: collection.name })).filter(({ kind }) => kind === "grounding");
  const name = h("input", { required: true, list: "suite-names", value: suites[0]?.name ?? "answers", autocomplete: "off" });
  const names = h("datalist", { id: "suite-names" }, suites.map((suite) => h("option", { value: suite.name })));
  const [correction, correctionField] = correctionInput("Leave it empty if this answer is right.");
  const added = await formDialog({
    title: "Add to an eval suite",
    content: [field("Suite", name, "A new name makes a new suite. Its readers will see this question."), names, correctionField],
    action: "Add",
    async submit() {
      const suite = name.value.trim();
      await post(path`collections/${collection.name}/suites/${suite}/cases`, { answer_id: answer.id, correction: correction.value });
      return suite;
    },
  });
  if (added) toast(`Added to “${added}”. Run it under Quality.`);
}
