// Tells an owner that answers were sent to them.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { link } from "../lib/router.js";
import { words } from "./controls.js";
import { icon } from "./icon.js";

export async function reviewOffers(signal) {
  const waiting = await get(path`reviews`, { signal });
  const offer = ({ collection, items }) =>
    h("p", h("a", { href: link`library/${collection}/review` }, count(items, "question"), " to review in ", words(collection)));
  return waiting.length > 0 && h(".notice.busy", icon("ask"), h("div", waiting.map(offer)));
}
