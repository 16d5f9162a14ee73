// A document, open at a span: on its page where it has pages, and as text.

import { isAbort } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { segmented } from "./controls.js";
import { pageView } from "./page-view.js";
import { failure, loading } from "./states.js";
import { firstWindow, textView } from "./text-view.js";

/** An empty span opens the document at its start, with nothing marked. */
export function viewer(span, signal) {
  const element = h(".viewer");

  async function load() {
    fill(element, loading());
    try {
      draw(await firstWindow(span, signal));
    } catch (error) {
      if (!isAbort(error)) fill(element, failure(error, load));
    }
  }

  function draw(range) {
    const cites = span.end > span.start;
    const paged = cites ? span.boxes.length > 0 : range.last_page != null;
    const controls = h(".row");
    const body = h(".viewer-body");
    const extent = cites
      ? `Characters ${number(span.start)}–${number(span.end)} of ${number(range.length)}`
      : `${number(range.length)} characters`;

    function show(mode) {
      const shown = mode === "page"
        ? pageView(span, range.last_page, reveal)
        : { view: textView(span, range, signal), controls: h("span.muted.small", extent) };
      fill(controls, shown.controls);
      fill(body, shown.view);
      reveal();
    }

    const modes = paged && segmented("View", [["page", "Page"], ["text", "Text"]], "page", show);
    fill(element, h(".viewer-bar", modes, controls), body);
    show(paged ? "page" : "text");
  }

  // Not scrollIntoView, which would also move the page behind the pane.
  function reveal() {
    const view = element.querySelector(".source-scroll");
    const target = element.querySelector(".cited")?.getBoundingClientRect();
    if (!target) return;
    const frame = view.getBoundingClientRect();
    const isInSight = target.left < frame.left + frame.width / 2;
    view.scrollBy(isInSight ? 0 : target.left - frame.left - frame.width / 5, target.top - frame.top - frame.height / 3);
  }

  load();
  return element;
}
