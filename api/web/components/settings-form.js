// The fields of a collection's settings, and the dialog that changes them.

import { get, path, put } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, select } from "./controls.js";
import { formDialog } from "./dialog.js";

const MODES = [["hybrid", "Hybrid"], ["keyword", "Keyword"], ["vector", "Vector"]];
const RERANKING = [["", "As the server has it"], ["true", "On"], ["false", "Off"]];
const CHECKS = [["false", "Usual"], ["true", "Strict"]];
const MOST_PASSAGES = 50;
const MAX_INSTRUCTIONS = 1000;

const parsed = ({ value }) => (value === "" ? null : JSON.parse(value));

/** A field for each of `names`, set as `settings` are. `changes()` gives those that now differ. */
export function settingsFields(settings, llms, names = Object.keys(settings)) {
  const shown = (name) => String(settings[name] ?? "");
  const passages = h("input", { type: "number", min: 1, max: MOST_PASSAGES, value: shown("passages"), placeholder: "As the server has it" });
  const instructions = h("textarea", { rows: 2, maxlength: MAX_INSTRUCTIONS, dir: "auto", placeholder: "Be brief and formal." }, settings.instructions);
  const all = {
    mode: { label: "Search mode", control: select(MODES, settings.mode), read: ({ value }) => value },
    rerank: { label: "Reranking", control: select(RERANKING, shown("rerank")), read: parsed, hint: "Slower, and not always better." },
    passages: { label: "Passages", control: passages, read: ({ value }) => (value ? Number(value) : null), hint: "The most that an answer draws on." },
    strict: { label: "Check", control: select(CHECKS, shown("strict")), read: parsed, hint: "Strict lets less through." },
    llm: { label: "LLM", control: select(llmChoices(llms, settings.llm), shown("llm")), read: ({ value }) => value || null, hint: "The documents' text is sent to no other." },
    instructions: { label: "Tone and language", control: instructions, read: ({ value }) => value.trim(), hint: "For the LLM. Each sentence is still checked." },
  };
  const chosen = Object.entries(all).filter(([name]) => names.includes(name));
  const values = () => chosen.map(([name, { control, read }]) => [name, read(control)]);
  return {
    element: h(".fields", chosen.map(([, { label, control, hint }]) => field(label, control, hint))),
    changes: () => Object.fromEntries(values().filter(([name, value]) => value !== settings[name])),
  };
}

function llmChoices(llms, chosen) {
  const label = ({ name, model }) => (model ? `${name} (${model})` : name);
  const usual = llms.find(({ name }) => name === "default");
  const named = llms.filter((each) => each !== usual).map((each) => [each.name, label(each)]);
  const choices = [["", usual ? label(usual) : "default (none is set)"], ...named, ["none", "None: answer with quotes"]];
  return choices.some(([name]) => name === (chosen ?? "")) ? choices : [...choices, [chosen, `${chosen} (no longer there)`]];
}

export async function editSettings({ name, settings, etag }) {
  const fields = settingsFields(settings, await get(path`llms`));
  return formDialog({
    title: `Settings of ${name}`,
    content: [fields.element, h("p.muted.small", "These hold for everyone at once. To measure a change first, open a suite under Quality and press Try.")],
    action: "Save",
    submit: () => put(path`collections/${name}`, { settings: fields.changes() }, etag),
  });
}
