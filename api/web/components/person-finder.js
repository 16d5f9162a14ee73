// Narrows one of an administrator's pages to one person.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";

/** `onChoose` gets a user's name, or "" for everyone. Part of a name will do, where only one has it. */
export async function personFinder(chosen, onChoose, signal) {
  const names = (await get(path`users`, { signal })).map(({ name }) => name);
  const input = h("input", { type: "search", value: chosen, list: "people", placeholder: "Any person", "aria-label": "Person", autocomplete: "off" });

  function choose() {
    const typed = input.value.trim();
    const alike = names.filter((name) => name.toLowerCase().includes(typed.toLowerCase()));
    const name = typed && (names.includes(typed) ? typed : alike.length === 1 ? alike[0] : null);
    if (name === null) {
      input.setCustomValidity(alike.length ? "Several people have that in their name. Choose one." : "No one has that name.");
      input.reportValidity();
    } else if (name !== (chosen ?? "")) onChoose((chosen = name));
  }

  input.addEventListener("change", choose);
  input.addEventListener("input", () => {
    input.setCustomValidity("");
    if (!input.value) choose();
  });
  return [input, h("datalist", { id: "people" }, names.map((value) => h("option", { value })))];
}
