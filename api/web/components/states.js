// What a page shows in place of its content, and how it tells of something in passing.

import { h } from "../lib/dom.js";
import { icon } from "./icon.js";

const TOAST_MS = { good: 4000, bad: 10_000 };

export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, h("span.spinner"), text);

export function empty(picture, title, text, ...actions) {
  return h(".state", icon(picture), h("h2", title), h("p", text), actions.length > 0 && h(".row", actions));
}

export function failure(error, retry) {
  const gone = error.status === 404;
  const text = error.code === "collection_not_found" ? `${error.message} It may have been deleted, or not be shared with you.` : error.message;
  const again = !gone && retry && h("button.button", { onclick: retry }, icon("retry"), "Try again");
  const title = { 403: "Not allowed", 404: "Not found" }[error.status] ?? "That didn't work";
  return h("div", { role: "alert" }, empty("alert", title, text, again));
}

/** `tone` is "warn" or "bad". */
export function notice(tone, ...content) {
  return h(`.notice.${tone}`, { role: tone === "bad" && "alert" }, icon("alert"), h("div", content));
}

/** A notice that takes no room until it is given text. */
export const quietNotice = (tone) => h(`p.notice.${tone}`, { role: "alert" });

export function toast(text, tone = "good") {
  const element = h(`.toast.${tone}`, text);
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), TOAST_MS[tone]);
}
