// Which words of a passage match a query? A reading aid: ranking is the server's, with a real stemmer.

import { h } from "./dom.js";

const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });
const COMMON = new Set(
  "a an and are as at be by can do does for from how i in is it of on or that the to was what when which who with"
    .split(" "),
);
// Two words count as forms of one if they share this many letters and differ only by an ending this short.
const SHORTEST_STEM = 4;
const LONGEST_ENDING = 3;

/** The text as nodes, with each word of the query in a <mark>. */
export function marked(text, query) {
  const asked = [...WORDS.segment(query)].filter((each) => each.isWordLike).map((each) => fold(each.segment));
  const telling = asked.filter((word) => !COMMON.has(word));
  const terms = [...new Set(telling.length ? telling : asked)];
  const nodes = [];
  let shown = 0;
  for (const { segment, index, isWordLike } of WORDS.segment(text)) {
    const word = isWordLike && fold(segment);
    if (!word || !terms.some((term) => alike(term, word))) continue;
    nodes.push(text.slice(shown, index), h("mark", segment));
    shown = index + segment.length;
  }
  return [...nodes, text.slice(shown)];
}

function fold(word) {
  return word.normalize("NFKD").replace(/\p{Mn}|['’]s$/gu, "").toLowerCase();
}

function alike(one, other) {
  const [short, long] = one.length <= other.length ? [one, other] : [other, one];
  if (long === short || long === `${short}s`) return true;
  if (/\d/.test(long)) return false;
  const stem = Math.max(SHORTEST_STEM, long.length - LONGEST_ENDING, short.length - 1);
  return short.length >= stem && long.startsWith(short.slice(0, stem));
}
