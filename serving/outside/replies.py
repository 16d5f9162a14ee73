"""Turns an outside tool's reply into text that can be quoted and checked."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mcp_types import CallToolResult, ContentBlock, EmbeddedResource, TextContent, TextResourceContents


def text_of(reply: CallToolResult) -> str:
    """Its content, or else its structured content. Each record of JSON becomes a paragraph of values."""
    texts = list(map(_text, reply.content))
    if not texts and reply.structured_content is not None:
        texts = [json.dumps(reply.structured_content)]
    return "\n\n".join(map(_readable, texts)).strip()


def _text(block: ContentBlock) -> str:
    if isinstance(block, TextContent):
        return block.text
    if isinstance(block, EmbeddedResource) and isinstance(block.resource, TextResourceContents):
        return block.resource.text
    return f"[Left out, as it is not text: {block.type}]"


def _readable(text: str) -> str:
    with suppress(ValueError, RecursionError):
        # Numbers stay as they were written.
        value = json.loads(text, parse_float=str, parse_int=str)
        if value and isinstance(value, dict | list):
            return "\n\n".join(filter(None, _records("", value)))
    return text


def _records(path: str, value: Any) -> Iterator[str]:
    """A record's own values come first, and then the records in its lists."""
    fields = list(_fields(path, value))
    yield "; ".join(f"{name}: {leaf}" if name else leaf for name, leaf in fields if isinstance(leaf, str))
    for name, leaf in fields:
        for record in () if isinstance(leaf, str) else leaf:
            yield from _records(name, record)


def _fields(path: str, value: Any) -> Iterator[tuple[str, str | list[Any]]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(f"{path} {key.replace('_', ' ')}".strip(), inner)
    elif not isinstance(value, list):
        yield path, _plain(value)
    elif any(isinstance(inner, dict | list) for inner in value):
        yield path, value
    else:
        yield path, ", ".join(map(_plain, value)) or "none"


def _plain(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else json.dumps(value)
