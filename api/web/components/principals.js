// How a list of users and groups is edited.

import { fill, h } from "../lib/dom.js";
import { button, iconButton, select, words } from "./controls.js";

export function principalsEditor(label, initial, hint) {
  const entries = new Set(initial);
  const chips = h("ul.chips");
  const kind = select([["user", "User"], ["group", "Group"]], "user", { "aria-label": `${label}: kind` });
  const name = h("input", { placeholder: "Name", "aria-label": `${label}: name`, autocomplete: "off" });

  function draw() {
    fill(chips, [...entries].map((entry) => {
      const drop = () => {
        entries.delete(entry);
        draw();
        name.focus();
      };
      return h("li.chip", words(entry), iconButton("close", `Remove ${entry}`, drop));
    }));
  }

  function add() {
    const text = name.value.trim();
    if (text) entries.add(/^(user|group):/.test(text) ? text : `${kind.value}:${text}`);
    name.value = "";
    draw();
  }

  name.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !name.value) return;
    event.preventDefault();
    add();
  });
  draw();
  const adder = h(".adder", kind, name, button("Add", add));
  return {
    element: h("fieldset.field", h("legend", label), chips, adder, h("small", hint)),
    /** A name that was typed but not yet added counts too. */
    value() {
      add();
      return [...entries];
    },
  };
}
