// The small parts that every page is made of.

import { isAbort } from "../lib/api.js";
import { h, styled } from "../lib/dom.js";
import { ago, moment } from "../lib/format.js";
import { asLeft } from "../lib/router.js";
import { icon } from "./icon.js";
import { toast } from "./states.js";

/** A button that ignores clicks while its action runs, and says so if the action fails. */
export function button(label, action, { kind = "plain", picture, ...attributes } = {}) {
  const element = h(`button.button.${kind}`, { type: "button", ...attributes }, picture && icon(picture), label);
  element.addEventListener("click", async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = true;
    try {
      await action(element);
    } catch (error) {
      if (!isAbort(error)) toast(error.message, "bad");
    }
    element.ariaBusy = null;
  });
  return element;
}

export function iconButton(picture, label, action, attributes) {
  return button(null, action, { kind: "quiet.square", picture, "aria-label": label, title: label, ...attributes });
}

/** A button that opens the system's file picker. */
export function fileButton(label, onFiles, { kind, picture, ...attributes }) {
  const input = h("input", { type: "file", hidden: true, ...attributes });
  input.addEventListener("change", () => {
    onFiles([...input.files]);
    input.value = "";
  });
  return [button(label, () => input.click(), { kind, picture }), input];
}

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));

export function checkbox(label, attributes) {
  const input = h("input", { type: "checkbox", ...attributes });
  return { input, element: h("label.check", { title: attributes?.title }, input, label) };
}

/** `options` are `[value, label]`s. */
export function select(options, chosen, attributes = {}) {
  return h("select", attributes, options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

/** One choice among a few, as radio buttons that look like tabs. */
export function segmented(label, options, chosen, onChoose) {
  const name = `choice-${Math.random()}`;
  const choices = options.map(([value, text]) => {
    const input = h("input", { type: "radio", name, checked: value === chosen, onchange: () => onChoose(value) });
    return h("label", input, h("span", text));
  });
  return h(".segmented", { role: "radiogroup", "aria-label": label }, choices);
}

/** `tone` is "good", "warn", "bad", "busy" or "plain". */
export const badge = (tone, text) => h(`span.badge.${tone}`, text);

/** Someone's own words, which must not reorder the text around them if they run right to left. */
export const words = (text) => h("bdi", text);

export const when = (iso) => h("time", { datetime: iso, title: moment(iso) }, ago(iso));

export function meter(share, label) {
  const role = label ? { role: "progressbar", "aria-label": label, "aria-valuenow": Math.round(share * 100) } : {};
  return styled(h("span.meter", role), { share: Math.min(1, Math.max(0, share)) });
}

/** A title that starts with ">" heads a column of numbers, and one with "~" a column that a phone omits. */
export function table(titles, rows) {
  const columns = titles.map((title) => title.match(/^(~?)(>?)(.*)$/s));
  const cell = (tag, at) => `${tag}${columns[at][1] && ".optional"}${columns[at][2] && ".numeric"}`;
  const head = columns.map(([, , , title], at) => h(cell("th", at), { scope: "col" }, title));
  const body = rows.map((row) => h("tr", row.map((value, at) => h(cell("td", at), value))));
  return h(".table", h("table", h("thead", h("tr", head)), h("tbody", body)));
}

/** `[term, value]`s, less those with no value. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== "" && value !== false);
  return h("dl.facts", known.map(([term, value]) => h("div", h("dt", term), h("dd", value))));
}

export function pageHeader({ title, back, about }, ...actions) {
  const up = back && h("a.back", { href: asLeft(back.href) }, icon("back"), words(back.label));
  const heading = h("div", up, h("h1", words(title)), about && h("p.muted", about));
  return h("header.page-header", heading, h(".row", actions));
}

export const section = (title, ...content) => h("section.section", h("h2", title), content);
