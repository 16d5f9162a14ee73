// Ask: a conversation with one collection, and the source of any citation beside it.

import { collectionPicker, loadCollections, noCollections } from "../components/collection-picker.js";
import { composer } from "../components/composer.js";
import { button, iconButton, words } from "../components/controls.js";
import { historyList } from "../components/history.js";
import { sourcePane } from "../components/source-pane.js";
import { Turn } from "../components/turn.js";
import { events, get, isAbort, path, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { go, link, remember } from "../lib/router.js";

const EVENTS = ["step", "sources", "sentence", "answer"];
const NEAR_THE_END_PX = 40;

export async function askPage({ params, query, signal }) {
  const conversation = await loadConversation(params, signal);
  const choice = await loadCollections(conversation?.collection ?? query.get("collection"), signal);
  if (!choice.current) return noCollections();
  let only = query.has("document") ? await get(path`documents/${query.get("document")}`, { signal }) : null;
  let collection = choice.current;
  let conversationId = conversation?.id;
  let answering = null;

  const pane = sourcePane(signal);
  const history = historyList(() => conversationId, signal);
  const thread = h(".thread");
  const intro = fill(h(".intro"), introduction(collection));
  const scroller = h(".conversation-scroll", intro, thread);
  const picker = collectionPicker(choice, (name) => {
    if (thread.children.length || only) return go(withQuery(link`ask`, { collection: name }));
    collection = choice.collections.find((each) => each.name === name);
    fill(intro, introduction(collection));
    remember(link`ask`, { collection: name });
  });
  const chip = only && h("span.chip", words(only.name), iconButton("close", "Ask the whole collection", () => {
    only = null;
    chip.remove();
    box.input.focus();
  }));
  const box = composer({ scope: [picker, chip], onAsk: ask, onStop: () => answering.abort() });

  function addTurn(question) {
    const turn = new Turn(question, collection, pane);
    thread.append(turn.element);
    box.input.placeholder = "Ask a follow-up";
    return turn;
  }

  async function ask(question) {
    const turn = addTurn(question);
    turn.element.scrollIntoView({ block: "start" });
    answering = new AbortController();
    box.setBusy(true);
    const body = {
      question, stream: true, conversation_id: conversationId ?? "new", document_ids: only && [only.id], ...box.settings(),
    };
    try {
      const either = AbortSignal.any([signal, answering.signal]);
      conversationId = await relay(events(path`collections/${collection.name}/ask`, body, either), turn, scroller);
      remember(link`conversations/${conversationId}`, { document: only?.id });
      history.refresh();
    } catch (error) {
      turn.cutShort(isAbort(error) ? null : error, () => {
        if (answering) return;
        turn.element.remove();
        box.input.focus();
        ask(question);
      });
    }
    answering = null;
    box.setBusy(false);
  }

  for (const answer of conversation?.turns ?? []) {
    const turn = addTurn(answer.question);
    turn.answer(answer, { stored: true });
    if (answer.id === (params.answer ?? conversation.turns.at(-1).id)) {
      requestAnimationFrame(() => turn.element.scrollIntoView({ block: "start" }));
    }
  }

  const toggle = button("Conversations", () => (toggle.ariaExpanded = layout.classList.toggle("with-history")), {
    kind: "quiet.history-toggle", picture: "history", "aria-expanded": false,
  });
  const column = h(".conversation", h("h1.unseen", "Ask"), scroller, box.element);
  const layout = h(".ask", toggle, history.element, column);
  return pane.split(layout);
}

/** A link to an answer opens the conversation that it is part of. */
async function loadConversation(params, signal) {
  const answer = params.answer && (await get(path`answers/${params.answer}`, { signal }));
  const id = params.conversation ?? answer?.conversation_id;
  if (id) return get(path`conversations/${id}`, { signal });
  return answer && { turns: [answer] };
}

/** Hands each event to the turn, and returns the id of the conversation that the answer joined. */
async function relay(stream, turn, scroller) {
  for await (const [name, data] of stream) {
    // A growing answer stays in view, unless the person has scrolled up to read.
    const following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END_PX;
    if (EVENTS.includes(name)) turn[name](data);
    if (following) turn.element.scrollIntoView({ block: "start" });
    if (name === "answer") return data.conversation_id;
  }
  throw new Error("The connection closed before the answer was complete.");
}

function introduction({ name, counts }) {
  const library = (text) => h("a", { href: link`library/${name}` }, text);
  const unfinished = counts.queued + counts.parsing + counts.embedding;
  const state = counts.ready + unfinished === 0
    ? [words(name), " has nothing to read yet. ", library("Add documents"), " first."]
    : ["Answers come from ", library(count(counts.ready, "document")), " in ", words(name), unfinished ? `, with ${unfinished} more on the way.` : "."];
  return [
    h("h2", "Ask, then ", h("mark", "check the source"), "."),
    h("p", state, " Each sentence cites the words that support it, and when the documents don't say, neither does Citewell."),
  ];
}
