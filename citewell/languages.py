"""Which languages a collection can name, to have its words stemmed."""

import re

from citewell.errors import Invalid

# ISO 639-1 codes, with the name of each one's Snowball stemmer.
LANGUAGES = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "el": "greek",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
    "ta": "tamil",
    "tr": "turkish",
}


def language_code(given: str) -> str:
    """`de` for `de`, `de-CH` or `German`. Any other two-letter code is a language whose words stay whole."""
    name = given.strip().lower()
    if tag := re.fullmatch(r"([a-z]{2})([-_][a-z0-9]{2,8})*", name):
        return tag[1]
    for code, stemmer in LANGUAGES.items():
        if stemmer == name:
            return code
    raise Invalid(
        f"{given!r} is not a language code. Use two letters, such as 'de' or 'zh'. "
        f"These are stemmed: {', '.join(LANGUAGES)}.",
        code="invalid_language",
    )
