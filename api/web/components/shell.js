// What surrounds every page: the sections, the theme, and who is signed in.

import { h } from "../lib/dom.js";
import { me, signOut } from "../lib/session.js";
import { toggleTheme } from "../lib/theme.js";
import { button, iconButton, words } from "./controls.js";
import { icon } from "./icon.js";

const SECTIONS = { ask: "Ask", search: "Search", library: "Library", quality: "Quality", admin: "Admin" };

export const brand = () => [h("img", { src: "static/icon.svg", alt: "", width: 26, height: 26 }), "Citewell"];

export function shell() {
  const main = h("main", { tabindex: -1 });
  const names = Object.keys(SECTIONS).filter((name) => name !== "admin" || me.admin);
  const links = names.map((name) => h("a", { href: `#/${name}` }, icon(name), SECTIONS[name]));
  const header = h(
    "header.top",
    button("Skip to content", () => main.focus(), { kind: "skip" }),
    h("a.brand", { href: "#/ask" }, brand()),
    h("nav.sections", { "aria-label": "Sections" }, links),
    h(
      ".account",
      h("a.button.quiet", { href: "#/keys", title: "Your keys and usage" }, words(me.name)),
      iconButton("theme", "Switch between light and dark", toggleTheme),
      iconButton("signOut", "Sign out", signOut),
    ),
  );

  function enter(section) {
    links.forEach((each, at) => (each.ariaCurrent = names[at] === section ? "page" : null));
  }

  return { nodes: [header, main], main, enter };
}
