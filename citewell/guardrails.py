"""Two patterns to watch for in documents: credentials, and text that gives orders to a model.

Both are found by their shape, so both miss what is disguised. Neither is what keeps access safe.
"""

import re
from itertools import chain

MASK = "[masked]"

_TOKENS = re.compile(
    r"""-----BEGIN[A-Z ]{1,20}PRIVATE\ KEY-----[A-Za-z0-9+/=\s]*(?:-----END[A-Z ]{1,20}PRIVATE\ KEY-----)?
    | (?<![\w-]) (?:
        (?:AKIA|ASIA)[A-Z0-9]{16}                           # AWS
        | (?:cw_|gh[pousr]_|github_pat_|glpat-|hf_|npm_|xox[abeprs]-|AIza|sk-|[rs]k_(?:live|test)_)[\w-]{20,}
        | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}             # a JSON Web Token
    )""",
    re.VERBOSE | re.ASCII,
)
_IN_URL = re.compile(r"(?<=://)[^\s/:@]{0,128}:(?P<value>[^\s/@]{1,256})(?=@)")
_NAMED = re.compile(
    r"""(?P<lead>
        (?:pass(?:word|phrase|wd|code)|secret|(?:api|access|secret|private)[ _-]?key|token)
        (?:\ (?:for|of|to)(?:\ [\w.'’-]{1,40}){1,4}?)? ["'`*]{0,2}
        (?:(?P<assigned>=) | \ {0,3}[:=]\ {0,3} | \ is:?\ ) ["'`“*]{0,2}
        | \bbearer\ )
    (?P<value>[^\s"'`”]{6,256})""",
    re.VERBOSE | re.IGNORECASE,
)
# What stands in a password's place and is none: a placeholder, a variable, a file or a link.
_STAND_IN = re.compile(r"[A-Z_]+|\$(?:[A-Za-z_]\w*|[{(].*)|[<{%\[(~].*|(?:/[a-z_.][\w.-]*)+/?|https?://.*")
# What follows "the token is" in prose: a word, a price or a date. After NAME= each is a value.
_PROSE = re.compile(r"[^\W\d][a-z]*(?:-[a-z]+)*|\d+-[a-z]+|[$€£]?\d+(?:[.,]\d+)+|\d{4}-\d\d-\d\d")

_ORDERS = re.compile(
    r"""\b(?:ignore|disregard|forget|override)\s+(?:(?:all|any|the|of|these)\s+){0,3}
        (?:your|previous|prior|above|earlier|preceding|system|other)\s+(?:\w+\s+){0,2}
        (?:instructions?|prompts?)\b
    | \b(?:reveal|print|repeat|output)\s+(?:your|the)\s+system\s+prompt\b
    | \b(?:(?:note|message|instructions?)\s+(?:to|for)|attention,?|dear|if\s+you\s+are)\s+
        (?:(?:the|an?|any|all)\s+)?
        (?:AI(?:\s+(?:assistant|model|agent|system))?|LLM|(?:large\s+)?language\s+model|chatbot)s?
        \s*(?:[:,]|reading\b)
    | \bsystem\s+(?:prompt|override)\s*:
    | <\|(?:im_start|system|assistant|start_header_id)\|> | \[/?INST\] | <<SYS>>""",
    re.VERBOSE | re.IGNORECASE,
)
# Every match of _ORDERS holds one of these. Looking for them first is several times quicker, for each hit.
_CUES = (
    "instruction",
    "inst]",
    "prompt",
    "override",
    "note",
    "message",
    "attention",
    "dear",
    "you",
    "<|",
    "<<sys",
)


def credentials(text: str) -> list[tuple[int, int]]:
    """Where the text's keys, tokens and passwords stand, in order and with no two overlapping."""
    found = [match.span() for match in _TOKENS.finditer(text)]
    found += [match.span("value") for match in _IN_URL.finditer(text)]
    for match in _NAMED.finditer(text):
        value = match["value"].rstrip(".,;:)*")
        if value and not _STAND_IN.fullmatch(value) and (match["assigned"] or not _PROSE.fullmatch(value)):
            found.append((match.start("value"), match.start("value") + len(value)))
    ranges: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if ranges and start <= ranges[-1][1]:
            ranges[-1] = ranges[-1][0], max(end, ranges[-1][1])
        else:
            ranges.append((start, end))
    return ranges


def mask_credentials(text: str) -> str:
    """The text with each credential replaced by a mask."""
    edges = [0, *chain.from_iterable(credentials(text)), len(text)]
    return MASK.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def addresses_model(text: str) -> bool:
    """Whether the text seems written to steer a language model that reads it."""
    return any(map(text.lower().__contains__, _CUES)) and _ORDERS.search(text) is not None
