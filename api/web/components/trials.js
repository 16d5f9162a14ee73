// Trials: the dialog that starts one, and how each of its variants did.

import { get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { measure } from "../lib/format.js";
import { redraw } from "../lib/router.js";
import { badge, button, facts, field, iconButton, words } from "./controls.js";
import { formDialog } from "./dialog.js";
import { settingsFields } from "./settings-form.js";
import { notice, toast } from "./states.js";

const MAX_VARIANTS = 8;
const OUTCOMES = { better: ["good", "Better"], mixed: ["warn", "Mixed"], unclear: ["plain", "No clear gain"], worse: ["bad", "Worse"] };
const EMBEDDERS = ["quick", "best", "multilingual"];

export const outcomeBadge = ({ outcome }) => badge(...OUTCOMES[outcome]);

/** Resolves to the trial that was started. */
export async function tryVariants(suite, collection) {
  const llms = await get(path`llms`);
  const editors = new Set();
  const list = h(".stack");
  const another = button("Add another", add, { kind: "small", picture: "plus" });

  function add() {
    const editor = variantEditor(suite, collection, llms, editors.size > 0 && (() => {
      editors.delete(editor);
      editor.element.remove();
      another.hidden = false;
    }));
    editors.add(editor);
    list.append(editor.element);
    another.hidden = editors.size === MAX_VARIANTS;
  }

  add();
  return formDialog({
    title: "Try before changing",
    content: [
      h("p.muted.small", "Each case is asked of the collection as it is, and of each variant. Nothing changes until you apply one."),
      list,
      h("datalist", { id: "embedders" }, EMBEDDERS.map((value) => h("option", { value }))),
      h(".row", another),
    ],
    action: "Start the trial",
    submit() {
      const variants = [...editors].map((editor) => editor.value());
      if (variants.some(({ settings, model }) => !model && !Object.keys(settings).length)) throw new Error("Change something in each variant.");
      return post(path`suites/${suite.id}/runs`, { variants });
    },
  });
}

function variantEditor({ kind }, { settings, model, role }, llms, remove) {
  const fields = settingsFields(settings, llms, kind === "retrieval" ? ["mode", "rerank"] : undefined);
  const embedder = h("input", { list: "embedders", placeholder: model, autocomplete: "off" });
  const element = h(
    ".card.stack",
    { role: "group", "aria-label": "Variant" },
    h(".row.spread", h("h3", "Variant"), remove && iconButton("close", "Remove this variant", remove)),
    fields.element,
    role === "owner" && field("Another embedder", embedder, "Every document is embedded with it first, while the present one goes on serving."),
  );
  return { element, value: () => ({ settings: fields.changes(), model: embedder.value.trim() || null }) };
}

/** A card for each variant, the best first. */
export function judgementCards(run, mayApply) {
  return h("ul.cards.pair", run.verdict.judgements.map((judgement) => h(
    "li.card.stack.judgement",
    h(".row.spread", h("h3", words(judgement.variant)), outcomeBadge(judgement)),
    h("p.small", judgement.summary),
    facts(judgement.costs.map(({ label, unit, before, after }) => [label, `${measure(before, unit)} → ${measure(after, unit)}`])),
    run.applied === judgement.variant
      ? h(".row", badge("good", "Applied"))
      : mayApply && !run.applied && h(".row", button("Apply", () => apply(run, judgement), { kind: judgement.outcome === "better" ? "primary" : "plain" })),
  )));
}

async function apply({ id, collection }, { variant, outcome }) {
  const applied = await formDialog({
    title: "Apply this variant?",
    content: [
      h("p", "From now on, everyone who uses ", words(collection), " gets ", h("strong", words(variant)), "."),
      outcome !== "better" && notice("warn", "The trial did not show it to be better."),
    ],
    action: "Apply",
    submit: () => post(path`runs/${id}/apply`, { variant }),
  });
  if (!applied) return;
  toast(`Applied to “${collection}”.`);
  redraw();
}
