"""Numbers a chat completion's sources, and lists them in Markdown, each with its quote and a link."""

import re
from dataclasses import dataclass, field

from api.v1.shapes import Json
from citewell.guardrails import mask_credentials
from citewell.records.actions import ToolCitation
from citewell.records.answers import Citation
from citewell.records.spans import Span
from citewell.records.tables import QueryCitation
from citewell.text.markup import shown

MAX_QUOTE = 300
HEADING = "\n\nSources:"

# What Markdown would act on inside a line. `\(` and `\[` are never written, as chat clients read them as TeX.
_MARKUP = re.compile(r"[\\`*~]|(?<![^\W_])_|_(?![^\W_])|<(?=\S)|&(?=#?\w+;)|\](?=[(\[])")
_ROUND = str.maketrans("[]", "()")  # Square ones would end a link's text.
_PICTURE = re.compile(r"(?<!\\)(\\*)(!(?=\[[^\]]{0,1000}\][(\[])|<(?=img\b))", re.IGNORECASE)


@dataclass
class SourceList:
    """Links go to the original, or else to `site`. Asked `across` collections, a source names its own."""

    site: str
    across: bool
    mask: bool
    _numbers: dict[str, int] = field(default_factory=dict)
    _lines: list[str] = field(default_factory=list)

    def markers(self, citations: tuple[Citation, ...]) -> str:
        """Such as ` [1][2]`, for the end of a sentence."""
        numbers = dict.fromkeys(map(self._number, citations))
        return " " * bool(numbers) + "".join(f"[{number}]" for number in numbers)

    def annotation(self, citation: Citation, start: int, end: int) -> Json:
        """Open WebUI shows only the title, and numbers sources by it, so it holds the quote."""
        link = {"title": self._title(citation), "url": self._url(citation)}
        return {"type": "url_citation", "url_citation": {"start_index": start, "end_index": end, **link}}

    def text(self) -> str:
        return HEADING * bool(self._lines) + "".join(self._lines)

    def _number(self, citation: Citation) -> int:
        if (title := self._title(citation)) not in self._numbers:
            number = self._numbers[title] = len(self._numbers) + 1
            name = _escaped(self._name(citation).translate(_ROUND))
            self._lines.append(
                f"\n- [{number}] [{name}]({self._url(citation)}): “{_escaped(self._quote(citation))}”"
            )
        return self._numbers[title]

    def _title(self, citation: Citation) -> str:
        return f"{self._name(citation)}: “{self._quote(citation)}”"

    def _name(self, citation: Citation) -> str:
        if isinstance(citation, Span):
            name = citation.document_name + (f", page {citation.page}" if citation.page else "")
        elif isinstance(citation, ToolCitation):
            name = citation.tool
        else:
            name = f"A query over {', '.join(citation.names) or 'no table'}"
        return " ".join(name.split()) + (f", in {citation.collection}" if self.across else "")

    def _quote(self, citation: Citation) -> str:
        text = citation.sql if isinstance(citation, QueryCitation) else citation.quote
        text = shown(text, citation.document_name) if isinstance(citation, Span) else text
        text = " ".join((mask_credentials(text) if self.mask else text).split())
        return text if len(text) <= MAX_QUOTE else text[: MAX_QUOTE - 1].rstrip() + "…"

    def _url(self, citation: Citation) -> str:
        if isinstance(citation, Span) and citation.url:
            return citation.url.replace("(", "%28").replace(")", "%29")  # Either could end a link.
        if isinstance(citation, Span):
            place = f"version={citation.version}&start={citation.start}&end={citation.end}"
            return f"{self.site}/#/documents/{citation.document_id}?{place}"
        sheets = citation.sheets if isinstance(citation, QueryCitation) else ()
        return f"{self.site}/#/" + (f"documents/{sheets[0].document_id}" if sheets else "")


def without_pictures(text: str) -> str:
    """A chat client would fetch a picture that a document names, and so tell its host who read it."""
    return _PICTURE.sub(r"\1\1\\\2", text)


def without_sources(reply: str) -> str:
    """An earlier reply that a client sends back, less the markers and the list that were added to it."""
    text, listed, _ = reply.partition(f"{HEADING}\n- [1] ")
    return re.sub(r" (?:\[\d+\])+", "", text) if listed else reply


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
