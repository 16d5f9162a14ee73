"""E-mail: who wrote to whom, the body, then each attachment under its name."""

import codecs
import email
import email.policy
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from email.errors import CloseBoundaryNotFoundDefect
from email.headerregistry import BaseHeader, HeaderRegistry, UnstructuredHeader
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
_SEALED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
# Mail servers may pad lines, and Python then misses a part's encoding, and the "=" that joins two lines.
_PADDING = re.compile(rb"(=|\nContent-Transfer-Encoding: *[\w-]+)[ \t]+(?=\r?\n)", re.IGNORECASE)
# A picture in the body that is smaller than this is a logo or an icon, not a page.
_LARGEST_LOGO = 30_000
# Mail that says ISO-8859 is often from Windows, which has the euro sign and quotes in place of controls.
_WINDOWS = {code: bytes([code]).decode("cp1252", "ignore") for code in range(0x80, 0xA0)}
_MESSAGES = ("message/rfc822", "message/global")
# Addresses are only shown, so they are read as text: Python's parser of them fails on some malformed ones.
_HEADERS = HeaderRegistry()
for _name in _SHOWN_HEADERS[:3]:
    _HEADERS.map_to_type(_name, cast(type[BaseHeader], UnstructuredHeader))


class _Part(EmailMessage):
    def get_content_maintype(self) -> str:
        """Python would parse an attached message without undoing its transfer encoding."""
        encoding = str(self.get("Content-Transfer-Encoding", "")).strip().lower()
        is_encoded = self.get_content_type() in _MESSAGES and encoding in ("base64", "quoted-printable")
        return "application" if is_encoded else super().get_content_maintype()


def read(source: Source, draft: Draft) -> None:
    message = _parse(source.content)
    draft.title = _header(message, "Subject")
    _write(message, source, draft)
    if any(isinstance(defect, CloseBoundaryNotFoundDefect) for defect in message.defects):
        draft.warnings.append("The message ends early, so its last part may be incomplete.")


def _parse(content: bytes) -> EmailMessage:
    if content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = decode(content).encode()
    if b"\n" not in content:
        content = content.replace(b"\r", b"\n")
    message = email.message_from_bytes(
        _PADDING.sub(rb"\1", content.lstrip()),
        _Part,
        policy=email.policy.default.clone(header_factory=_HEADERS),
    )
    if not message.keys():
        raise failures.damaged("it has no mail headers")
    return message


def _header(message: EmailMessage, name: str) -> str:
    return one_line(str(message.get(name, "")).translate(_WINDOWS))


def _write(message: EmailMessage, source: Source, draft: Draft) -> None:
    source.check_nesting(source.depth)
    # Each message has ten heading levels: its subject, an attachment's name, and those of an HTML body.
    level = 10 * source.depth + 1
    draft.heading(_header(message, "Subject"), level)
    headers = (f"{name}: {_header(message, name)}" for name in _SHOWN_HEADERS if name in message)
    draft.write("\n".join(headers))
    for part in _parts(message):
        kind = part.get_content_type()
        if kind in _SEALED:
            if part is message:
                raise _why_sealed(part)
            draft.warnings.append(f"A part of the message was not read. {_why_sealed(part).message}")
        elif kind in _MESSAGES:
            draft.enter("Attached message", level + 1)
            _write_attached(part, replace(source, depth=source.depth + 1), draft)
        elif kind not in ("text/plain", "text/html") or part.get_filename():
            _attach(part, source, draft, level + 1)
        else:
            draft.enter("", level + 1)
            if kind == "text/html":
                write_html(parse_html(_text(part)), draft, level=level + 1)
            else:
                draft.paragraph(_text(part))


def _write_attached(part: EmailMessage, source: Source, draft: Draft) -> None:
    try:
        _write(part.get_content() if part.is_multipart() else _parse(_bytes(part)), source, draft)
    except Unreadable as failure:
        if failure.code == "too_large":
            raise
        draft.warnings.append(f"An attached message was not read. {failure.message}")


def _why_sealed(part: EmailMessage) -> Unreadable:
    if str(part.get_param("smime-type", "")).lower() == "signed-data":
        advice = "Open it in a mail program, and save it as PDF or forward it without the signature."
        return failures.unsupported("mail that is packed inside its S/MIME signature", advice)
    return failures.password_protected()


def _parts(part: EmailMessage) -> Iterator[EmailMessage]:
    """The parts that a mail program would show or offer, with one of each set of alternatives."""
    if part.get_content_maintype() != "multipart" or part.get_content_type() in _SEALED:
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
        return clean(_bytes(part).decode(part.get_content_charset("utf-8")).translate(_WINDOWS))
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
