"""How do bytes become text that Postgres, JSON and a tokenizer all accept?"""

import codecs
import re

import chardet

from ingest import failures

# What editors and spreadsheets save today. DOS and mainframe code pages only win by mistake, on short files.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("iso-8859-2", "iso-8859-15", "mac-roman", "koi8-r", "gb18030", "big5", "euc-jp", "iso-2022-jp"),
)
_SURROGATE_BYTES = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]")
_UNSTORABLE = re.compile("[\0\ufeff\ud800-\udfff]")
_CONTROL = re.compile("[\x01-\x08\x0e-\x1a\x1c-\x1f]")
# One byte in ten of random data is a control character, and next to none in writing.
_MOST_CONTROLS = 0.05
# Fewer NULs than this are strays. In UTF-16, spaces and punctuation alone bring more.
_MOST_STRAY_NULS = 0.05
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def clean(text: str) -> str:
    """`text` without NULs, byte-order marks and lone surrogates, and with Unix line endings."""
    return _UNSTORABLE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def decode(content: bytes) -> str:
    """The clean text of a file, in whichever encoding it was saved."""
    sample = _without_strays(content)
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)
    try:
        # A terminal's colour codes are enough for chardet to name no encoding.
        text = clean(content.decode(found["encoding"] or "utf-8", "surrogatepass"))
    except UnicodeDecodeError as error:
        offset = error.start + len(content) - len(error.object)  # The codec does not count a UTF-8 mark.
        raise failures.damaged(f"the byte at offset {offset:,} is not text") from None
    if _CONTROL.subn("", text)[1] > max(2, _MOST_CONTROLS * len(text)):
        raise failures.damaged("it holds binary data, not text")
    return text


def _without_strays(content: bytes) -> bytes:
    """The bytes that tell the encoding. chardet rules one out for a single NUL or lone surrogate."""
    if content.startswith(codecs.BOM_UTF8):
        return codecs.BOM_UTF8
    if content.startswith(_WIDE_MARKS):
        return content[:4]
    if content.count(0) < _MOST_STRAY_NULS * len(content):
        content = content.replace(b"\0", b"")
    return _SURROGATE_BYTES.sub(b"", content)
