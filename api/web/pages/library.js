// Library: the collections that the person can read.

import { audience, newCollection } from "../components/collection-form.js";
import { badge, button, pageHeader, words } from "../components/controls.js";
import { shareOffers } from "../components/default-scope.js";
import { outdatedNotice } from "../components/outdated.js";
import { reviewOffers } from "../components/review-offers.js";
import { empty } from "../components/states.js";
import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { go, link, redraw } from "../lib/router.js";
import { mayWrite, me } from "../lib/session.js";

const ABOUT = "A collection is a set of documents that is searched and shared as one.";

export async function libraryPage({ signal }) {
  const collections = await get(path`collections`, { signal });
  const create = mayWrite() && button("New collection", async () => {
    const made = await newCollection();
    if (made) go(link`library/${made.name}`);
  }, { kind: "primary", picture: "plus" });

  if (!collections.length) {
    return h(".page", pageHeader({ title: "Library" }), empty("library", "No collections yet", ABOUT, create));
  }
  const outdated = await outdatedNotice(collections, redraw, signal);
  return h(".page", pageHeader({ title: "Library", about: ABOUT }, create), outdated, await reviewOffers(signal), shareOffers(collections, redraw), h("ul.cards", collections.map(card)));
}

function card(collection) {
  const { name, owner, counts } = collection;
  const unfinished = counts.queued + counts.parsing + counts.embedding;
  return h("li", h(
    "a.card",
    { href: link`library/${name}` },
    h("h2", words(name)),
    h("p.muted.small", audience(collection), owner !== me.name && [" · owned by ", words(owner)]),
    h(
      ".row",
      count(counts.ready + unfinished + counts.failed, "document"),
      collection.awaits_acceptance && badge("warn", "Not yet accepted"),
      unfinished > 0 && badge("busy", `${number(unfinished)} in progress`),
      counts.failed > 0 && badge("bad", `${number(counts.failed)} failed`),
    ),
  ));
}
