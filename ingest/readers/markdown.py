"""Markdown: stored as it is, with its headings, tables and code marked."""

import re
from itertools import accumulate

from markdown_it import MarkdownIt

from citewell.layout import Kind
from ingest.decoding import decode
from ingest.draft import Draft
from ingest.readers import Source
from ingest.titles import stated_title

_FRONT_MATTER = re.compile(r"---\n(?=[\w-]+:)(?:.*\n){1,200}?---(?:\n|\Z)")
_TITLE = re.compile(r"^title: *[\"']?(.*?)[\"']?$", re.M)
_KINDS: dict[str, Kind] = {"heading_open": "heading", "table_open": "table", "fence": "code"}
_BLOCKS = MarkdownIt("commonmark").enable("table").disable("inline")
_INLINE = MarkdownIt("commonmark")


def read(source: Source, draft: Draft) -> None:
    text = decode(source.content)
    front = match.group() if (match := _FRONT_MATTER.match(text)) else ""
    draft.write(front, "code")
    body = text[len(front) :]
    lines = body.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    tokens = _BLOCKS.parse(body)
    position = 0
    for index, token in enumerate(tokens):
        if token.type not in _KINDS or token.map is None:
            continue
        start, end = starts[token.map[0]], starts[token.map[1]]
        draft.write(body[position:start], gap="")
        if token.type == "heading_open":
            heading = _plain(tokens[index + 1].content)
            draft.enter(heading, int(token.tag[1]))
            if not draft.title and (token.tag == "h1" or index == 0):
                draft.title = heading
        elif token.type == "table_open":
            draft.begin_table(lines[token.map[0]].strip())
        draft.write(body[start:end], _KINDS[token.type], gap="")
        position = end
    draft.write(body[position:], gap="")
    if stated := _TITLE.search(front):
        draft.title = stated_title(stated[1]) or draft.title


def _plain(heading: str) -> str:
    parts = _INLINE.parseInline(heading)[0].children or ()
    return "".join(part.content for part in parts if part.type in ("text", "code_inline"))
