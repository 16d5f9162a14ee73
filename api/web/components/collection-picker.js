// Which collection is asked or searched? The one in the address, else the one last used.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/router.js";
import { me } from "../lib/session.js";
import { select } from "./controls.js";
import { empty } from "./states.js";

const lastUsed = () => `citewell.collection.${me.name}`;

/** The listed collections, and the one named even if it is unlisted. */
export async function loadCollections(named, signal) {
  const collections = await get(path`collections`, { signal });
  const byName = (name) => collections.find((each) => each.name === name);
  if (named && !byName(named)) collections.push(await get(path`collections/${named}`, { signal }));
  const withDocuments = collections.find((each) => each.counts.ready > 0);
  return { collections, current: byName(named ?? localStorage.getItem(lastUsed())) ?? withDocuments ?? collections[0] };
}

export function collectionPicker({ collections, current }, onChange) {
  localStorage.setItem(lastUsed(), current.name);
  const options = collections.map(({ name }) => [name, name]);
  const onchange = ({ target }) => {
    localStorage.setItem(lastUsed(), target.value);
    onChange(target.value);
  };
  return select(options, current.name, { "aria-label": "Collection", onchange });
}

export function noCollections() {
  const start = h("a.button.primary", { href: link`library` }, "Go to the library");
  return empty("library", "No documents yet", "Make a collection and drop your files into it. Then ask away.", start);
}
