"""How is an equation written on one line? With its symbols merely in a row, a third would read as 13."""

import re

from lxml import etree

from ingest.draft import raised
from ingest.numbering import attribute

# The parts of each construct, in Office's notation and then in MathML. They stand in the file in this order.
_FORMS = {
    **{"f": " {}/{} ", "sSup": "{}^{}", "sSub": "{}_{}", "sSubSup": "{}_{}^{}", "sPre": " _{}^{} {}"},
    **{"limLow": "{}_{} ", "limUpp": "{}^{} "},
    **{"mfrac": " {}/{} ", "msup": "{}^{}", "msub": "{}_{}", "msubsup": "{}_{}^{}", "mroot": "{}^(1/{})"},
    **{"munder": "{}_{} ", "mover": "{}^{} ", "munderover": "{}_{}^{} "},
}
_SEPARATORS = {
    "func": " ",
    "mr": ", ",
    "mtr": ", ",
    "m": "; ",
    "mtable": "; ",
    "eqArr": "; ",
    "oMathPara": "; ",
}
_UNREAD = re.compile(r"\w+Pr|del|moveFrom|annotation.*|mphantom")
_ONE_TERM = re.compile(r"[\d.,]+|[^\W\d]+|.?|\([^()]*\)")
_WHOLE_POWER = re.compile(r"\^(?:(\d+)(?![.,]\d|\d)|\(([-−+]\d+)\))")


def equation_text(equation: etree._Element) -> str:
    """Of Office's `oMath` or MathML's `math`. A leading fraction keeps its space, as in "2 1/3"."""
    text = _WHOLE_POWER.sub(lambda power: raised(power[1] or power[2]), _linear(equation))
    return re.sub(r"\s+", " ", text).rstrip()


def _name(element: etree._Element) -> str:
    return re.split("[}:]", element.tag)[-1] if isinstance(element.tag, str) else ""


def _linear(element: etree._Element) -> str:
    name = _name(element)
    if name in ("t", "mtext") or (element.text or "").strip():
        return "".join(map(str, element.itertext()))
    parts = [_linear(child) for child in element if _name(child) and not _UNREAD.fullmatch(_name(child))]
    match name, parts:
        case "rad", [degree, base]:
            return f"{_term(base)}^(1/{_term(degree)})" if degree else f"√{_term(base)}"
        case "msqrt", _:
            return f"√{_term(''.join(parts))}"
        case "nary", [lower, upper, body]:
            limits = (f"{mark}{_term(limit)}" for mark, limit in (("_", lower), ("^", upper)) if limit)
            return f"{_sign(element, 'chr', '∫')}{''.join(limits)} {body}"
        case "d", _:
            inner = _sign(element, "sepChr", "|").join(part.strip() for part in parts)
            return f"{_sign(element, 'begChr', '(')}{inner}{_sign(element, 'endChr', ')')}"
        case "mfenced", _:
            return f"{element.get('open', '(')}{', '.join(parts)}{element.get('close', ')')}"
        case "acc" | "bar", [base]:
            return _term(base) + _sign(element, "chr", "\u0302" if name == "acc" else "\u0305")
    if name in _FORMS and _FORMS[name].count("{}") == len(parts):
        return _FORMS[name].format(*map(_term, parts))
    return _SEPARATORS.get(name, "").join(parts)


def _term(text: str) -> str:
    text = text.strip()
    return text if _ONE_TERM.fullmatch(text) else f"({text})"


def _sign(element: etree._Element, name: str, default: str) -> str:
    stated = element.find(f"{{*}}{_name(element)}Pr/{{*}}{name}")
    return default if stated is None else attribute(stated)
