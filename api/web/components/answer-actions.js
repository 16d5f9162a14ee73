// What can be done with a finished answer: rate it, copy it, link to it, keep it as a test, or ask why.

import { get, path, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/router.js";
import { mayWrite } from "../lib/session.js";
import { checkbox, field, iconButton } from "./controls.js";
import { copy, formDialog } from "./dialog.js";
import { toast } from "./states.js";

const MAX_REMARK = 4000;

/** `stored` says that the answer is from before, and so may have been rated. It can join a suite of `collection`. */
export function answerActions(answer, collection, asText, stored) {
  const address = new URL(link`answers/${answer.id}`, location).href;
  return h(
    ".answer-actions",
    ratingButtons(answer, stored),
    iconButton("copy", "Copy with citations", () => copy(asText(), "Copied, with its citations.")),
    iconButton("link", "Copy a link", () => copy(address, "Link copied. An answer opens only for the person who asked.")),
    collection && !answer.removed && mayWrite(collection) && iconButton("quality", "Add to an eval suite", () => addToSuite(answer, collection)),
    h("a.button.quiet", { href: link`answers/${answer.id}/why` }, "Why this answer"),
  );
}

function ratingButtons({ id }, stored) {
  const route = path`answers/${id}/feedback`;
  const ways = { up: () => post(route, { rating: "up" }), down: () => complain(route) };
  const buttons = {
    up: iconButton("thumbUp", "Good answer", () => rate("up"), { "aria-pressed": false }),
    down: iconButton("thumbDown", "Bad answer", () => rate("down"), { "aria-pressed": false }),
  };

  function show(feedback) {
    for (const rating in buttons) buttons[rating].ariaPressed = rating === feedback?.rating;
  }

  async function rate(rating) {
    if (buttons[rating].ariaPressed === "true") return show(await remove(route));
    const given = await ways[rating]();
    if (given) show(given);
  }

  // An answer that was never rated has no feedback to find.
  if (stored) get(route).then(show, (error) => error.status === 404 || toast(error.message, "bad"));
  return Object.values(buttons);
}

function complain(route) {
  const comment = h("textarea", { rows: 3, maxlength: MAX_REMARK, dir: "auto" });
  const [correction, correctionField] = correctionInput("Evals take it as the right answer.");
  const share = checkbox("Let the readers of eval suites see this question and correction");
  return formDialog({
    title: "What was wrong?",
    content: [field("Comment", comment), correctionField, share.element],
    action: "Send",
    submit: () => post(route, { rating: "down", comment: comment.value, correction: correction.value, share: share.input.checked }),
  });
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

function correctionInput(hint) {
  const input = h("input", { maxlength: MAX_REMARK, dir: "auto", autocomplete: "off" });
  return [input, field("The right answer, in a few words", input, hint)];
}
