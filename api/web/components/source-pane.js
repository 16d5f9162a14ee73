// The pane that opens beside a page to show what a citation points to.

import { path, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { moment, whereabouts } from "../lib/format.js";
import { closeOnBack, link } from "../lib/router.js";
import { iconButton, section, words } from "./controls.js";
import { icon } from "./icon.js";
import { originalLink } from "./original.js";
import { queryResult } from "./query-result.js";
import { steeringNotice } from "./steering.js";
import { viewer } from "./viewer.js";

// The width below which source.css lays the pane over the page.
const NARROW = matchMedia("(max-width: 900px)");

/** `split(content)` puts the pane beside the content, and `open(citation, opener)` fills it. */
export function sourcePane(signal) {
  const pane = h("aside.source", { hidden: true, tabindex: -1, "aria-label": "Source" });
  const main = h(".split-main");
  let opener;
  let request;
  let uncover;

  function open(citation, from) {
    release();
    request = new AbortController();
    (opener = from).ariaCurrent = true;
    const [title, about, body, download] = { sql: queryResult, tool: call, span: passage }[citation.kind](citation, request.signal);
    const heading = h("div", h("h2", title), h("p.muted.small", words(about)), originalLink(citation));
    fill(pane, h("header", heading, download, iconButton("close", "Close the source", close)), steeringNotice(citation), body);
    pane.hidden = false;
    main.inert = NARROW.matches;
    if (NARROW.matches) uncover ??= closeOnBack(close, signal);
    pane.focus();
    from.scrollIntoView({ block: "nearest" });
  }

  function release() {
    request?.abort();
    if (opener) opener.ariaCurrent = null;
  }

  function close() {
    release();
    uncover?.();
    uncover = null;
    fill(pane).hidden = true;
    main.inert = false;
    opener.focus();
  }

  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !pane.hidden && !document.querySelector("dialog")) close();
  }, { signal });
  NARROW.addEventListener("change", () => (main.inert = NARROW.matches && !pane.hidden), { signal });
  return { open, split: (...content) => h(".split", fill(main, content), pane) };
}

export function downloadLink(id, version) {
  const href = withQuery(path`documents/${id}/original`, { version });
  const label = "Download the original";
  return h("a.button.quiet.square", { href, download: true, title: label, "aria-label": label }, icon("download"));
}

const documentLink = (source) => h("a", { href: link`documents/${source.document_id}` }, words(source.document_name));

function passage(span, signal) {
  const about = [span.collection, whereabouts(span), `version ${span.version}`].filter(Boolean).join(" · ");
  return [documentLink(span), about, viewer(span, signal), downloadLink(span.document_id, span.version)];
}

function call({ tool, arguments: given, called_at: at, result, start, end }) {
  const part = (from, to) => [...result].slice(from, to).join("");
  const text = h("p.source-text", { dir: "auto" }, h("span", part(0, start), h("mark.cited", part(start, end)), part(end)));
  const body = h(".source-scroll.paper", section("Arguments", h("pre", JSON.stringify(given, null, 2))), section("Result", text));
  return [tool, `An outside tool, called ${moment(at)}`, body];
}
