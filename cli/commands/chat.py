"""`citewell chat`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any

import typer
from rich.text import Text

from citewell import Answer, CitewellError, Client, Conversation, NotFound, Sentence, Step
from citewell.client import Collections
from citewell.records.conversations import NEW
from cli.approving import ActionsOption, print_and_decide
from cli.options import (
    AllOption,
    CollectionsOption,
    FilterOption,
    JsonOption,
    chosen_collections,
    json_object,
    open_client,
)
from cli.output import complain, err, out, plain, print_json

LATEST = "last"
PROMPT = "> "


def chat(
    collections: CollectionsOption = None,
    everything: AllOption = False,
    resume: Annotated[
        str | None, typer.Option(metavar="ID", help=f"Go on with this conversation, or with the `{LATEST}`.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List your conversations.")] = False,
    delete: Annotated[str | None, typer.Option(metavar="ID", help="Delete one, with its answers.")] = None,
    agent: Annotated[bool, typer.Option("--agent", help="Let the LLM take several steps.")] = False,
    actions: ActionsOption = False,
    filter: FilterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Ask one question after another, each on a line. `/new` starts afresh, and Ctrl-D leaves."""
    if listing + (resume is not None) + (delete is not None) > 1:
        raise typer.BadParameter("give only one of --resume, --list and --delete.")
    among = chosen_collections(collections, everything=everything)
    # Only one collection that was named narrows a list of conversations.
    only = among if collections and isinstance(among, str) else None
    fields: dict[str, Any] = {"agent": agent, "actions": actions}
    if filter is not None:
        fields["filter"] = json_object(filter, "--filter")
    with open_client() as client:
        if listing:
            _list(client, only, as_json=as_json)
        elif delete is not None:
            client.delete_conversation(delete)
            if as_json:
                print_json({"deleted": delete})
        elif resume is None:
            _Chat(client, among, fields, as_json=as_json).hold(None)
        else:
            earlier = _find(client, resume, only)
            if everything:
                fields["collections"] = None
            elif not collections:
                among = earlier.collection or _still_readable(client, earlier.collections)
            _Chat(client, among, fields, as_json=as_json).hold(earlier)


class _Chat:
    def __init__(self, client: Client, among: Collections, fields: dict[str, Any], *, as_json: bool) -> None:
        self._client, self._among, self._fields, self._as_json = client, among, fields, as_json
        self._names = [among] if isinstance(among, str) else among
        self._is_typed = sys.stdin.isatty() and not as_json
        self._id, self._has_turn = NEW, False
        self._answers: list[Answer] = []

    def hold(self, earlier: Conversation | None) -> None:
        if earlier:
            self._id = earlier.id
            for turn in () if self._as_json else earlier.turns:
                _echo(turn.question)
                self._print([*turn.steps, *turn.sentences, turn])
        # A wrong name is refused before anyone types a question.
        for name in self._names or ():
            self._client.collection(name)
        for line in filter(None, map(str.strip, self._lines())):
            if line == "/new":
                self._id, self._has_turn = NEW, False
            elif self._is_typed:
                self._try(line)
            else:
                self._ask(line)
        if self._as_json:
            print_json(self._answers)
        elif self._has_turn:
            err.print(f"To go on: citewell chat --resume {self._id}", style="dim", soft_wrap=True)

    def _lines(self) -> Iterator[str]:
        if not self._is_typed:
            yield from sys.stdin
            return
        import readline  # noqa: F401  Importing it gives `input` line editing and history.

        asked = ", ".join(self._names or ["your collections"])
        err.print(plain(f"Ask {asked} a question. /new starts afresh, and Ctrl-D leaves.", "dim"))
        with suppress(EOFError, KeyboardInterrupt):
            while True:
                yield input(PROMPT)
        out.print()

    def _try(self, question: str) -> None:
        """At a terminal, a failure or Ctrl-C ends only this question."""
        try:
            self._ask(question)
        except CitewellError as error:
            complain(error.message)
        except KeyboardInterrupt:
            err.print("\nStopped.\n")

    def _ask(self, question: str) -> None:
        if self._id == NEW:
            # Made first, so that a question that is stopped is followed up in the same conversation.
            self._id = self._client.start_conversation()
        fields = {**self._fields, "conversation_id": self._id}
        if self._as_json:
            self._answers.append(self._client.ask(self._among, question, **fields))
        else:
            if not self._is_typed:
                _echo(question)
            self._print(self._client.ask_stream(self._among, question, **fields))

    def _print(self, events: Iterable[Step | Sentence | Answer]) -> None:
        answer = print_and_decide(self._client, self._noted(events), across=not isinstance(self._among, str))
        if answer.rewritten_question:
            out.print(plain(f"Understood as: {answer.rewritten_question}", "dim"))
        out.print()

    def _noted(self, events: Iterable[Step | Sentence | Answer]) -> Iterator[Step | Sentence | Answer]:
        for event in events:
            self._has_turn = True
            yield event


def _still_readable(client: Client, names: Sequence[str] | None) -> Sequence[str] | None:
    readable = {each.name for each in client.collections(unlisted=True)}
    return names and ([name for name in names if name in readable] or names)


def _find(client: Client, wanted: str, collection: str | None) -> Conversation:
    if wanted != LATEST:
        return client.conversation(wanted)
    latest = next(client.conversations(collection), None)
    if latest is None:
        raise NotFound("You have no conversation to go on with.")
    return client.conversation(latest.id)


def _list(client: Client, collection: str | None, *, as_json: bool) -> None:
    found = list(client.conversations(collection))
    if as_json:
        print_json(found)
        return
    for each in found:
        when = each.updated_at.astimezone().strftime("%Y-%m-%d %H:%M")
        out.print(plain(" ".join(each.title.split()), "bold"), no_wrap=True, overflow="ellipsis")
        asked = " + ".join(each.collections or ["all collections"])
        out.print(plain(f"  {each.id}  {when}  {asked}, {each.turn_count} asked"), soft_wrap=True)
    if not found:
        err.print("You have no conversations yet.")


def _echo(question: str) -> None:
    out.print(Text.assemble(PROMPT, plain(question, "bold")))


def register(app: typer.Typer) -> None:
    app.command()(chat)
