// A call that the agent proposed: exactly what it would send, the asker's decision, and what came of it.

import { get, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { badge, button, field } from "./controls.js";
import { formDialog } from "./dialog.js";
import { loading } from "./states.js";

const STATES = {
  awaiting: ["warn", "Needs your approval"],
  running: ["busy", "Under way"],
  done: ["good", "Done"],
  failed: ["bad", "Failed"],
  unknown: ["bad", "Outcome unknown"],
  rejected: ["plain", "Rejected"],
  expired: ["plain", "Expired"],
  withdrawn: ["plain", "Withdrawn"],
};
const READS = "This tool only reads, but what is sent to it leaves Citewell, and may hold text from your documents.";
const CHANGES = "This tool can change things outside Citewell. Approve it only if it is what you asked for.";

/** A card for each of the answer's actions. `onChange` is given the answer as it stands after a decision. */
export function actionCards(answer, onChange) {
  const reload = async () => onChange(await get(path`answers/${answer.id}`));

  async function decide(action, decision) {
    try {
      onChange(await post(path`answers/${answer.id}/approval`, { action: action.id, ...decision }));
    } catch (error) {
      // Whatever went wrong, the call may have been made, so the card is drawn from what the server knows.
      if (error.status !== 422) await reload().catch(() => {});
      throw error;
    }
  }

  function controls(action) {
    if (action.state === "awaiting") return choices(action, decide);
    if (action.state === "running") return button("Check again", reload, { kind: "small", picture: "retry" });
    if (!answer.interrupted || action !== answer.actions.at(-1)) return null;
    const again = { approve: action.state !== "rejected", arguments: action.edited ? parsed(action.arguments_text) : null };
    return button("Finish the answer", () => decide(action, again), { kind: "small", title: "The call is not made again." });
  }

  return answer.actions.map((action) => card(action, answer.steps[action.step - 1], controls(action)));
}

function card(action, step, controls) {
  const isWaiting = action.state === "awaiting";
  const given = action.arguments_text && h("pre", { dir: "ltr" }, action.arguments_text);
  const hasReply = step && ["done", "failed", "unknown"].includes(action.state) && step.status !== "proposed";
  return h(
    `section.action.stack.${STATES[action.state][0]}`,
    { "aria-label": `Call to ${action.tool}` },
    h(".row.spread", h("h3", h("code", action.tool)), h(".row", action.edited && badge("plain", "Edited"), badge(...STATES[action.state]))),
    isWaiting && action.description && h("p.muted.about", action.description),
    isWaiting && given,
    h("p", { role: "status" }, isWaiting ? (action.read_only ? READS : CHANGES) : action.outcome),
    hasReply && h("p.muted", { dir: "auto" }, step.summary),
    !isWaiting && given && h("details.fold", { open: action.state === "unknown" }, h("summary", "Arguments"), given),
    controls && h(".row", controls),
  );
}

function choices(action, decide) {
  const until = `Until ${moment(action.expires_at)}`;
  const note = h(".muted.small", until);
  const setBusy = (busy) => {
    for (const each of buttons) each.disabled = busy;
    fill(note, busy ? loading("Working…") : until);
  };
  const only = (decision) => async () => {
    setBusy(true);
    await decide(action, decision).finally(() => setBusy(false));
  };
  const buttons = [
    button("Approve", only({ approve: true }), { kind: "primary", picture: "check" }),
    button("Edit", () => edit(action, decide)),
    button("Reject", only({ approve: false })),
  ];
  return [buttons, note];
}

function edit(action, decide) {
  const rows = Math.min(action.arguments_text.split("\n").length + 1, 16);
  const text = h("textarea.code", { rows, dir: "ltr", spellcheck: "false" }, action.arguments_text);
  return formDialog({
    title: `Edit the call to ${action.tool}`,
    content: field("Arguments", text, "A JSON object. Exactly this is sent."),
    action: "Approve as edited",
    submit: () => decide(action, { approve: true, arguments: parsed(text.value) }),
  });
}

/** A number keeps its digits, where JavaScript's own would round a long id. */
function parsed(text) {
  const exact = (_, value, context) => (typeof value === "number" && context ? JSON.rawJSON(context.source) : value);
  try {
    // Null would mean the arguments as they were proposed.
    if (text.trim().startsWith("{")) return JSON.parse(text, exact);
  } catch {}
  throw new Error("The arguments are not a JSON object.");
}
