"""E-mail: who wrote to whom, the body, then each attachment under its name."""

import codecs
import email
import email.policy
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from email.message import EmailMessage
from typing import cast

from citewell.errors import Unreadable
from ingest import failures
from ingest.decoding import clean, decode
from ingest.draft import Draft
from ingest.readers import Source
from ingest.readers.html import parse_html, write_html
from ingest.reading import read_file
from ingest.titles import one_line

_SHOWN_HEADERS = ("From", "To", "Cc", "Date")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
# Mail servers may pad lines, and Python then misses a part's encoding, and the "=" that joins two lines.
_PADDING = re.compile(rb"(=|\nContent-Transfer-Encoding: *[\w-]+)[ \t]+(?=\r?\n)", re.IGNORECASE)
# A picture in the body that is smaller than this is a logo or an icon, not a page.
_LARGEST_LOGO = 30_000


def read(source: Source, draft: Draft) -> None:
    content = source.content
    if content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = decode(content).encode()
    if b"\n" not in content:
        content = content.replace(b"\r", b"\n")
    message = email.message_from_bytes(_PADDING.sub(rb"\1", content.lstrip()), policy=email.policy.default)
    if not message.keys():
        raise failures.damaged("it has no mail headers")
    draft.title = one_line(str(message.get("Subject", "")))
    _write(message, source, draft)


def _write(message: EmailMessage, source: Source, draft: Draft) -> None:
    source.check_nesting(source.depth)
    # Each message has ten heading levels: its subject, an attachment's name, and those of an HTML body.
    level = 10 * source.depth + 1
    draft.heading(str(message.get("Subject", "")), level)
    headers = (f"{name}: {one_line(str(message[name]))}" for name in _SHOWN_HEADERS if name in message)
    draft.write("\n".join(headers))
    for part in _parts(message):
        kind = part.get_content_type()
        if kind == "message/rfc822":
            draft.enter("Attached message", level + 1)
            _write(part.get_content(), replace(source, depth=source.depth + 1), draft)
        elif kind not in ("text/plain", "text/html") or part.get_filename():
            _attach(part, source, draft, level + 1)
        else:
            draft.enter("", level + 1)
            if kind == "text/html":
                write_html(parse_html(_text(part)), draft, level=level + 1)
            else:
                draft.paragraph(_text(part))


def _parts(part: EmailMessage) -> Iterator[EmailMessage]:
    """The parts that a mail program would show or offer, with one of each set of alternatives."""
    if part.get_content_type() in _ENCRYPTED:
        raise failures.password_protected()
    if part.get_content_maintype() != "multipart":
        is_logo = "Content-ID" in part and part.get_content_maintype() == "image"
        if not (is_logo and len(_bytes(part)) < _LARGEST_LOGO) and "signature" not in part.get_content_type():
            yield part
        return
    inner = cast(list[EmailMessage], list(part.iter_parts()))
    if not inner:
        raise failures.damaged("its parts cannot be found")
    # The last alternative is the fullest: the plain one may be no more than "View this mail in a browser".
    bodies = [one for one in inner if one.is_multipart() or one.get_content_subtype() in ("plain", "html")]
    for one in bodies[-1:] if part.get_content_subtype() == "alternative" and bodies else inner:
        yield from _parts(one)


def _bytes(part: EmailMessage) -> bytes:
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else part.as_bytes()


def _text(part: EmailMessage) -> str:
    with suppress(LookupError, UnicodeDecodeError):
        return clean(_bytes(part).decode(part.get_content_charset("utf-8")))
    return decode(_bytes(part))


def _attach(part: EmailMessage, source: Source, draft: Draft, level: int) -> None:
    suffix = mimetypes.guess_extension(part.get_content_type()) or ""
    name = one_line(part.get_filename() or f"unnamed{suffix}")
    try:
        parsed = read_file(replace(source, name=name, content=_bytes(part), depth=source.depth + 1))
    except Unreadable as failure:
        draft.warnings.append(f"The attachment {name} was not read. {failures.as_warning(failure)}")
        return
    draft.heading(f"Attachment: {name}", level)
    draft.include(parsed)
    draft.warnings += (f"In the attachment {name}: {warning}" for warning in parsed.warnings)
