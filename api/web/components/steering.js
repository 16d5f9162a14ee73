// The warning on a source whose text seems written to steer a language model.

import { badge } from "./controls.js";
import { notice } from "./states.js";

const WARNING = "This passage seems to give instructions to a language model. Read it before you trust an answer that cites it.";

export function steeringBadge(span) {
  return span.addresses_model && Object.assign(badge("warn", "Addresses the model"), { title: WARNING });
}

export const steeringNotice = (span) => span.addresses_model && notice("warn", WARNING);
