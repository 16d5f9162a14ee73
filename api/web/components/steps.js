// The tool calls that the agent made, as they happen and afterwards.

import { h } from "../lib/dom.js";
import { capitalised, seconds } from "../lib/format.js";
import { badge } from "./controls.js";

export function stepItem(step) {
  const given = Object.entries(step.arguments).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return h(
    "li",
    h(
      ".row",
      h("strong", step.tool.includes(".") ? step.tool : capitalised(step.tool)),
      step.status !== "done" && badge("warn", capitalised(step.status)),
      h("span.muted", seconds(step.seconds)),
    ),
    given.length > 0 && h("code", given.join(", ")),
    h("p.muted", step.summary),
  );
}
