"""Which character does a symbol font show? Office stores only its place in the font, so "μg" is "mg"."""

from ingest.draft import Draft

UNKNOWN = "\ufffd"

# Adobe's Symbol encoding, without the pieces of tall brackets at its end.
_SYMBOL = {
    **dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_", 0x20)),
    **dict(enumerate("‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0x60)),
    **dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓", 0xA0)),
    **dict(enumerate("◊〈®©™∑", 0xE0)),
    **dict(enumerate("〉∫", 0xF1)),
}
# The boxes, ticks, arrows and bullets of forms and lists.
_WINGDINGS = dict(
    zip(b" \x6c\x6e\x6f\x71\x78\xa7\xa8\xd8\xdf\xe0\xe8\xfb\xfc\xfd\xfe", " ●■☐☐☒▪☐➢←→→✗✓☒☑", strict=True)
)
_FONTS = {"symbol": _SYMBOL, "wingdings": _WINGDINGS}
# Windows also gives each place a code this far up, in Unicode's private area.
_PRIVATE = 0xF000


def shown_in(font: str, text: str) -> str:
    """`text` as `font` shows it. A picture with no known character gives `UNKNOWN`."""
    places = _FONTS.get(font.lower(), {})
    if not places and text.isascii():
        return text

    def shown(letter: str) -> str:
        code = ord(letter)
        if _PRIVATE <= code <= _PRIVATE + 0xFF:
            return places.get(code - _PRIVATE, UNKNOWN)
        return places.get(code, letter)

    return "".join(map(shown, text))


def warn_of_unknown(draft: Draft) -> None:
    if UNKNOWN in draft.text:
        draft.warnings.append(f"Some symbols have no known character, and are written as {UNKNOWN}.")
