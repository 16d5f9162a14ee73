"""How answers and hits look in a terminal."""

import json
import textwrap
from collections.abc import Hashable, Iterable, Sequence

from rich.padding import Padding
from rich.text import Text

from citewell import Action, Answer, Hit, Sentence, Span, ToolCitation
from citewell.records.answers import DOUBTFUL, Citation, Step, Value
from citewell.records.tables import QueryCitation
from citewell.text.markup import ITEM
from cli.output import err, out, plain

PREVIEW_CHARACTERS = 300


class AnswerPrinter:
    """Prints each sentence as it arrives, numbering its citations, and then what they point to.

    The rows of one query share a number. Asked `across` collections, each source names its own.
    """

    def __init__(self, *, across: bool = False) -> None:
        self._across = across
        self._numbers: dict[Hashable, int] = {}
        self._cited: dict[int, list[Citation]] = {}
        self._said: set[str] = set()
        self._quoted: set[Citation] = set()

    def print(self, events: Iterable[Step | Sentence | Answer]) -> Answer | None:
        for event in events:
            if isinstance(event, Step):
                _print_step(event)
            elif isinstance(event, Sentence):
                self._sentence(event)
            elif event.status == "awaiting_approval":
                _print_proposal(event.actions[-1])
                return event
            else:
                self._close(event)
                return event
        return None

    def _sentence(self, sentence: Sentence) -> None:
        self._said.add(_one_line(sentence.text))
        self._quoted.update(sentence.spans if sentence.quoted else ())
        if sentence.kind == "removed":
            out.print(plain(sentence.text, "dim"))
            return
        if sentence.kind == "code":
            # Never wrapped, and with its markers below it, so that it can be copied as it stands.
            out.print(plain(sentence.text), soft_wrap=True)
            line = Text()
        elif sentence.kind == "prose":
            line = plain(
                f"“{sentence.text}”" if sentence.quoted and "\n" not in sentence.text else sentence.text
            )
        else:
            line = Text.assemble(plain(sentence.text, "bold" if sentence.kind == "heading" else ""))
        if sentence.verdict != "supported":
            line.append(f" ({sentence.verdict})", "bold red")
        line.append(self._markers(sentence.citations), "cyan")
        if sentence.conflicts:
            line.append(f" (sources disagree:{self._markers(sentence.conflicts)})", "yellow")
        if sentence.kind == "item":
            line = Text.assemble("  " if ITEM.match(sentence.text) else "     ", line)
        out.print(line)

    def _value(self, value: Value) -> None:
        line = plain(f"{value.path.removeprefix('/')}: {json.dumps(value.value, ensure_ascii=False)}")
        line.append(self._markers(value.citations), "cyan")
        out.print(Text.assemble(line, plain(f" ({value.reason})" if value.reason else "", "yellow")))

    def _markers(self, cited: Sequence[Citation]) -> str:
        return "".join(f" [{number}]" for number in dict.fromkeys(map(self._number, cited)))

    def _number(self, cited: Citation) -> int:
        source = (cited.collection, cited.names, cited.sql) if isinstance(cited, QueryCitation) else cited
        number = self._numbers.setdefault(source, len(self._numbers) + 1)
        self._cited.setdefault(number, []).append(cited)
        return number

    def _footnote(self, number: int, cited: Sequence[Citation]) -> None:
        """The source, and those of its words that the answer has not shown already."""
        first = cited[0]
        out.print(Text.assemble((f"[{number}] ", "cyan"), _named(_source(first), first, across=self._across)))
        if isinstance(first, Span):
            _print_origin(first, 4)
        for quote in dict.fromkeys(_one_line(each.quote) for each in cited if each not in self._quoted):
            if quote not in self._said:
                out.print(Padding.indent(plain(f"“{quote}”"), 4))

    def _close(self, answer: Answer) -> None:
        for value in answer.values:
            self._value(value)
        if answer.status == "abstained":
            out.print(plain(answer.text or answer.reason or "", "yellow"))
            if answer.nearest:
                out.print("\nThe nearest passages:")
                # They were ranked again after the search, so its scores would not explain their order.
                print_hits(answer.nearest, across=self._across, scores=False)
        elif answer.interrupted:
            out.print("The answer was cut short here.\n", style="yellow")
        elif answer.doubtful:
            out.print(plain(f"Doubtful. {DOUBTFUL}\n", "bold yellow"))
        elif self._numbers:
            out.print()
        for number, cited in self._cited.items():
            self._footnote(number, cited)
        if answer.withheld and not answer.removed:
            out.print(
                f"\n{_count(len(answer.withheld), 'sentence')} withheld by the checker.", style="yellow"
            )
        outcomes = (action.outcome for action in answer.actions)
        print_notices([each for each in dict.fromkeys([*outcomes, *answer.notices]) if each != answer.text])
        drew = f"From {_count(answer.documents_cited, 'document')}, by" if answer.documents_cited else "By"
        if answer.generator:
            out.print(plain(f"\n{drew} {answer.generator}.", "dim"))


def print_hits(hits: Sequence[Hit], *, across: bool = False, scores: bool = True) -> None:
    for rank, hit in enumerate(hits, 1):
        source = _named(place(hit), hit, across=across)
        out.print(Text.assemble((f"{rank}. ", "cyan"), source, (f"  {hit.score:.3f}" * scores, "dim")))
        _print_origin(hit, 3)
        quote = _one_line(hit.quote)
        preview = quote if len(quote) <= PREVIEW_CHARACTERS else quote[:PREVIEW_CHARACTERS].rstrip() + "…"
        out.print(Padding.indent(plain(preview), 3))


def print_notices(notices: Sequence[str]) -> None:
    for notice in notices:
        err.print(plain(f"Note: {notice}", "yellow"))


def place(span: Span) -> str:
    """Where a person would look: the file, its page, slide or row, the heading, and the exact range."""
    numbered = {"page": span.page, "slide": span.slide, "sheet": span.sheet, "row": span.row}
    parts = [
        span.document_name,
        *(f"{what} {which}" for what, which in numbered.items() if which is not None),
    ]
    parts += [f"§ {textwrap.shorten(heading, 60, placeholder='…')}" for heading in span.headings[-1:]]
    return ", ".join([*parts, f"characters {span.start}–{span.end}"])


def _print_origin(span: Span, indent: int) -> None:
    """Never wrapped, so that a terminal can open it."""
    if span.url:
        changed = f" (changed {span.changed_at[:10]})" if span.changed_at else ""
        out.print(Text.assemble(" " * indent, plain(span.url, "blue"), plain(changed, "dim")), soft_wrap=True)


def _print_proposal(action: Action) -> None:
    """The arguments are never wrapped or shortened: they are what is approved."""
    out.print(plain(f"The agent asks to call {action.tool}.", "bold yellow"))
    out.print(plain(textwrap.shorten(action.description, PREVIEW_CHARACTERS, placeholder="…"), "dim"))
    out.print(f"It {'only reads, but' if action.read_only else 'can change things, and'} would be sent this:")
    out.print(plain(action.arguments_text or ""), soft_wrap=True)
    out.print(f"You can approve it until {action.expires_at.astimezone():%Y-%m-%d %H:%M}.", style="dim")


def _print_step(step: Step) -> None:
    call = f"{step.tool} {json.dumps(step.arguments, ensure_ascii=False)}"
    outcome = step.summary if step.status == "done" else f"{step.status}: {step.summary}"
    err.print(plain(_one_line(f"Step {step.number}: {call} → {outcome}"), "dim"))


def _named(source: str, citation: Citation, *, across: bool) -> Text:
    return plain(f"{citation.collection}: {source}" if across and citation.collection else source, "bold")


def _source(citation: Citation) -> str:
    if isinstance(citation, Span):
        return place(citation)
    if isinstance(citation, ToolCitation):
        return f"{citation.tool} {json.dumps(citation.arguments, ensure_ascii=False)}, {citation.called_at}"
    return f"{', '.join(citation.names)}, {_one_line(citation.sql)}"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
