// How a new key is handed over. Only its hash is stored, so this is the one time that it is seen.

import { h } from "../lib/dom.js";
import { button } from "./controls.js";
import { copy, formDialog } from "./dialog.js";

export function showKey(title, key) {
  const value = h("input.code", { readonly: true, value: key, "aria-label": "The new key", onfocus: () => value.select() });
  const copier = button("Copy", () => copy(key, "Key copied."), { picture: "copy" });
  return formDialog({ title, content: [h("p", "Copy it now. It cannot be shown again."), h(".secret", value, copier)], cancel: "Done" });
}
