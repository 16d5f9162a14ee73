// Rates an answer, and sends it to its collection's owner.

import { get, path, post, remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { me } from "../lib/session.js";
import { button, checkbox, field, iconButton, select, words } from "./controls.js";
import { formDialog } from "./dialog.js";
import { toast } from "./states.js";

export const MAX_REMARK = 4000;
const SEEN = "The owner sees your name, this question and its answer, and nothing else of the conversation. The readers of eval suites may see the question and the right answer.";

export function correctionInput(hint, value) {
  const input = h("input", { value, maxlength: MAX_REMARK, dir: "auto", autocomplete: "off" });
  return [input, field("The right answer, in a few words", input, hint)];
}

/** Gives the two `thumbs`, and a line about `sharing`. `asked` are the collections that the question went to. */
export function rating(answer, asked, stored) {
  const route = path`answers/${answer.id}/feedback`;
  const sharing = h(".row.small");
  const thumbs = {
    up: iconButton("thumbUp", "Good answer", () => rate("up", () => post(route, { rating: "up" }))),
    down: iconButton("thumbDown", "Bad answer", () => rate("down", complain)),
  };
  let given = null;

  function show(feedback) {
    given = feedback;
    for (const each in thumbs) thumbs[each].ariaPressed = each === given?.rating;
    const mayOffer = answer.status === "abstained" && asked.some(({ owner }) => owner !== me.name);
    fill(sharing, given?.collections.length
      ? [h("span.muted", "Sent to the owner of ", words(given.collections.join(", ")), "."), button("Take it back", takeBack, { kind: "small" })]
      : mayOffer && button("Send this to the owner", async () => show((await send()) ?? given), { kind: "small", picture: "send" }));
  }

  async function rate(way, give) {
    show(way === given?.rating ? await remove(route) : (await give()) ?? given);
  }

  const takeBack = async () => show(await post(route, { ...given, share: false, collections: [] }));

  function complain() {
    const [comment, whom] = [commentInput(), recipients(answer, asked)];
    const [correction, correctionField] = correctionInput("Evals take it as the right answer.");
    const details = h(".stack", { hidden: true }, whom.element, h("p.muted.small", SEEN));
    const share = checkbox("Send this to the owner", { onchange: () => (details.hidden = !share.input.checked) });
    return formDialog({
      title: "What was wrong?",
      content: [field("Comment", comment), correctionField, share.element, details],
      action: "Send",
      submit() {
        const sent = share.input.checked && { share: true, collections: whom.value() };
        return post(route, { rating: "down", comment: comment.value, correction: correction.value, ...sent });
      },
    });
  }

  function send() {
    const [comment, whom] = [commentInput(given?.comment), recipients(answer, asked)];
    return formDialog({
      title: "Send this to the owner",
      content: [h("p", { dir: "auto" }, answer.question), whom.element, field("Comment", comment, SEEN)],
      action: "Send",
      submit: () => post(route, { ...given, rating: "down", comment: comment.value, share: true, collections: whom.value() }),
    });
  }

  show(null);
  // An answer that was never rated has no feedback to find.
  if (stored) get(route).then(show, (error) => error.status === 404 || toast(error.message, "bad"));
  return { thumbs: Object.values(thumbs), sharing };
}

const commentInput = (text) => h("textarea", { rows: 3, maxlength: MAX_REMARK, dir: "auto" }, text);

/** An answer goes to the collections that it cites. A decline cites none, so there the asker chooses. */
function recipients({ sentences, nearest }, asked) {
  const cited = new Set(sentences.flatMap(({ citations }) => citations.map(({ collection }) => collection)));
  const known = asked.length > 1 ? asked.filter(({ name }) => cited.has(name)) : asked;
  const described = ({ name, owner }) => `${owner}, who owns ${name}`;
  if (known.length || !asked.length) {
    return { element: known.length > 0 && h("p.small", "To ", words(known.map(described).join(", and "))), value: () => known.map(({ name }) => name) };
  }
  const choice = select(asked.map((each) => [each.name, described(each)]), nearest[0]?.collection);
  return { element: field("To", choice), value: () => [choice.value] };
}
