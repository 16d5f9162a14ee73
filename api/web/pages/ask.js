// Ask: a conversation with the person's collections, and the source of any citation beside it.

import { Choice, collectionPicker, noCollections } from "../components/collection-picker.js";
import { composer } from "../components/composer.js";
import { button, words } from "../components/controls.js";
import { shareOffers } from "../components/default-scope.js";
import { historyList } from "../components/history.js";
import { sourcePane } from "../components/source-pane.js";
import { Turn } from "../components/turn.js";
import { events, get, isAbort, path, post, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { closeOnBack, go, link, remember } from "../lib/router.js";
import { me } from "../lib/session.js";

const EVENTS = ["step", "sources", "sentence", "answer"];
const NEAR_THE_END_PX = 40;

export async function askPage({ params, query, signal }) {
  const conversation = await loadConversation(params, signal);
  const named = conversation ? conversation.collections ?? [] : query.getAll("collection");
  const choice = await Choice.load(named, signal, { mayBeGone: Boolean(conversation) });
  if (!choice.collections.length && !conversation) return noCollections();
  const documents = await loadDocuments(conversation ? conversation.document_ids : query.has("document") ? [query.get("document")] : null, signal);
  const mayAct = me.scopes.includes("write") && (await get(path`tools`, { signal })).some((tool) => !(tool.read_only && tool.trusted));
  const llms = await get(path`llms`, { signal });
  let conversationId = conversation?.id;
  let answering = null;

  const pane = sourcePane(signal);
  const history = historyList(() => conversationId, signal);
  const thread = h(".thread");
  const intro = h(".intro");
  const introduce = () => fill(intro, introduction(choice), shareOffers(choice.collections, introduce));
  const scroller = h(".conversation-scroll", introduce(), thread);
  const picker = collectionPicker(choice, () => {
    if (thread.children.length || documents) return go(withQuery(link`ask`, { collection: choice.names }));
    introduce();
    box.offerAgent(shareAnLlm(choice.chosen, llms));
    remember(link`ask`, { collection: choice.names });
  });
  const box = composer({ picker, documents, filter: conversation?.filter, mayAct, onAsk: ask, onStop: () => answering.abort() });
  box.offerAgent(shareAnLlm(choice.chosen, llms));

  function addTurn(question) {
    const turn = new Turn(question, choice, pane, () => {
      if (answering) return;
      // The server too puts the new answer in the place of an unanswered last turn.
      if (turn.element === thread.lastElementChild) turn.element.remove();
      box.input.focus();
      ask(question);
    });
    thread.append(turn.element);
    box.input.placeholder = "Ask a follow-up";
    return turn;
  }

  /** The conversation is made first, so that the address finds the question whatever becomes of its answer. */
  async function open() {
    if (conversationId) return;
    conversationId = (await post(path`conversations`)).id;
    if (!signal.aborted) remember(link`conversations/${conversationId}`);
  }

  async function ask(question) {
    const turn = addTurn(question);
    turn.element.scrollIntoView({ block: "start" });
    answering = new AbortController();
    box.setBusy(true);
    try {
      await open();
      // A reopened conversation names no collections, so the server keeps those that are still there.
      const collections = conversation ? undefined : choice.field;
      const body = { question, stream: true, conversation_id: conversationId, collections, ...box.settings() };
      await relay(events(path`ask`, body, AbortSignal.any([signal, answering.signal])), turn, scroller);
    } catch (error) {
      turn.cutShort(isAbort(error) ? null : error);
    }
    answering = null;
    box.setBusy(false);
    history.refresh();
  }

  for (const answer of conversation?.turns ?? []) {
    const turn = addTurn(answer.question);
    turn.answer(answer, { stored: true });
    if (answer.id === (params.answer ?? conversation.turns.at(-1).id)) {
      requestAnimationFrame(() => turn.element.scrollIntoView({ block: "start" }));
    }
  }

  let uncover;
  function showHistory(shown) {
    toggle.ariaExpanded = layout.classList.toggle("with-history", shown);
    if (shown) uncover = closeOnBack(() => showHistory(false), signal);
    else uncover();
  }

  const toggle = button("Conversations", () => showHistory(toggle.ariaExpanded !== "true"), {
    kind: "quiet.history-toggle", picture: "history", "aria-expanded": false,
  });
  const column = h(".conversation", h("h1.unseen", "Ask"), scroller, box.element);
  const layout = h(".ask", toggle, history.element, column);
  return pane.split(layout);
}

/** The agent needs an LLM, and the same one for every collection that it may read. */
function shareAnLlm(collections, llms) {
  const [name = "default", ...others] = new Set(collections.map(({ settings }) => settings.llm ?? "default"));
  return !others.length && llms.some((llm) => llm.name === name);
}

/** A link to an answer opens the conversation that it is part of. */
async function loadConversation(params, signal) {
  const answer = params.answer && (await get(path`answers/${params.answer}`, { signal }));
  const id = params.conversation ?? answer?.conversation_id;
  return id && get(path`conversations/${id}`, { signal });
}

/** The documents that questions are limited to, with what to call them. */
async function loadDocuments(ids, signal) {
  if (ids?.length !== 1) return ids && { ids, label: count(ids.length, "document") };
  const gone = (error) => (error.status === 404 ? { name: "A document that is gone or hidden" } : Promise.reject(error));
  return { ids, label: (await get(path`documents/${ids[0]}`, { signal }).catch(gone)).name };
}

/** Hands each event to the turn. */
async function relay(stream, turn, scroller) {
  for await (const [name, data] of stream) {
    // A growing answer stays in view, unless the person has scrolled up to read.
    const following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END_PX;
    if (EVENTS.includes(name)) turn[name](data);
    if (following) turn.element.scrollIntoView({ block: "start" });
    if (name === "answer") return;
  }
  throw new Error("The connection closed before the answer was complete.");
}

function introduction({ chosen }) {
  const total = (...statuses) => chosen.flatMap(({ counts }) => statuses.map((each) => counts[each])).reduce((a, b) => a + b, 0);
  const [ready, unfinished] = [total("ready"), total("queued", "parsing", "embedding")];
  const only = chosen.length === 1 && chosen[0].name;
  const library = (text) => h("a", { href: only ? link`library/${only}` : link`library` }, text);
  const where = only ? words(only) : count(chosen.length, "collection");
  const state = ready + unfinished === 0
    ? ["There is nothing to read ", chosen.length > 0 && ["in ", where, " "], "yet. ", library("Add documents"), " first."]
    : ["Answers come from ", library(count(ready, "document")), " in ", where, unfinished ? `, with ${unfinished} more on the way.` : "."];
  return [
    h("h2", "Ask, then ", h("mark", "check the source"), "."),
    h("p", state, " Each sentence cites the words that support it, and when no answer is found, Citewell says so."),
  ];
}
