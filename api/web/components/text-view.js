// A document's text around a span, fetched a window at a time.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button } from "./controls.js";

// In code points: a screenful either side at first, and a few more with each click.
const AROUND = 3000;
const MORE = 20_000;
const MOST = 200_000;

export function firstWindow(span, signal) {
  const start = Math.max(0, span.start - AROUND);
  return excerpt(span, start, Math.min(MOST, span.end - start + 2 * AROUND), signal);
}

export function textView(span, first, signal) {
  let { start, end } = first;
  // Offsets count code points, and a JavaScript string counts an emoji as two.
  const points = Array.from(first.text);
  const part = (from, to) => points.slice(from - first.start, to - first.start).join("");
  const mark = span.end > span.start && h("mark.cited", part(span.start, span.end));
  const text = h(".source-text", { dir: "auto" }, part(start, span.start), mark, part(span.end, end));
  const source = { ...span, version: first.version };

  const earlier = button("Show earlier text", async () => {
    const from = Math.max(0, start - MORE);
    const range = await excerpt(source, from, start - from, signal);
    const below = view.scrollHeight - view.scrollTop;
    text.prepend(range.text);
    start = range.start;
    update();
    view.scrollTop = view.scrollHeight - below;
  });
  const later = button("Show more", async () => {
    const range = await excerpt(source, end, MORE, signal);
    text.append(range.text);
    end = range.end;
    update();
  });

  function update() {
    earlier.hidden = start === 0;
    later.hidden = end >= first.length;
  }

  const view = h(".source-scroll.paper", { tabindex: 0, role: "region", "aria-label": "Text" }, earlier, text, later);
  update();
  return view;
}

function excerpt(span, start, count, signal) {
  return get(path`documents/${span.document_id}/excerpt`, { version: span.version, start, count, signal });
}
