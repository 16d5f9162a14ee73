// One page of a PDF or scan as an image, with a span's boxes laid over it.

import { path, withQuery } from "../lib/api.js";
import { fill, h, styled } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { button, checkbox, iconButton } from "./controls.js";
import { loading, notice } from "./states.js";

/** `lastPage` is null where it isn't known, as for a version that search no longer serves. */
export function pageView(span, lastPage, onShown) {
  const view = h(".source-scroll", { tabindex: 0, role: "region", "aria-label": "Page" });
  const input = h("input", { type: "number", min: 1, max: lastPage, "aria-label": "Page number" });
  const previous = iconButton("back", "Previous page", () => show(page - 1));
  const next = iconButton("forward", "Next page", () => show(page + 1));
  const onward = button("", () => show(onwardPage()), { kind: "quiet.small" });
  const zoom = checkbox("Zoom", { onchange: () => onShown(view.classList.toggle("zoomed")) });
  const cited = [...new Set(span.boxes.map((box) => box.page))];
  const onwardPage = () => (cited.includes(page) ? cited[cited.indexOf(page) + 1] : cited[0]);
  let page;

  function show(wanted) {
    page = input.value = Math.min(Math.max(1, Math.round(wanted) || 1), lastPage ?? Infinity);
    previous.disabled = page === 1;
    next.disabled = page === lastPage;
    onward.hidden = !onwardPage();
    onward.textContent = `${cited.includes(page) ? "Continues on" : "Back to"} page ${onwardPage()}`;

    const shown = page;
    const src = withQuery(path`documents/${span.document_id}/pages/${page}/image`, { version: span.version });
    const image = h("img", { src, alt: `Page ${page} of ${span.document_name}` });
    const boxes = span.boxes.filter((box) => box.page === page).map(highlight);
    const settle = (content) => shown === page && onShown(fill(view, content));
    image.onload = () => settle(h(".sheet", image, boxes));
    image.onerror = () => settle(notice("warn", `Page ${shown} cannot be drawn. Its text is under Text.`));
    fill(view, loading("Drawing the page…"));
  }

  input.addEventListener("change", () => show(input.valueAsNumber));
  show(span.page ?? 1);
  const total = lastPage && h("span.muted", `of ${number(lastPage)}`);
  return { view, controls: [onward, zoom.element, h(".pager", previous, input, total, next)] };
}

function highlight({ left, top, right, bottom }) {
  return styled(h("span.box.cited"), { left, top, width: right - left, height: bottom - top });
}
