"""The fields of the keyword index."""

import zlib

import tantivy
from tantivy import Occur, Query

from index.selection import Ids

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("chunk", indexed=True, fast=True)
    .add_integer_field("document", indexed=True, fast=True)
    # Stems. They are made in Python, where a word that was seen before costs one look-up.
    .add_text_field("words", tokenizer_name="whitespace")
    # The words again, where a stemmer needs their accents. `words` serves those who leave them out.
    .add_text_field("accented", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("codes", tokenizer_name="whitespace", index_option="freq")
    # Only for exact matches. Among the codes, the pieces of every `mg/100` would move the scores of prose.
    .add_text_field("inner_codes", tokenizer_name="whitespace", index_option="freq")
    # The number of terms in each field that is scored.
    .add_integer_field("words_length", fast=True)
    .add_integer_field("accented_length", fast=True)
    .add_integer_field("codes_length", fast=True)
    # The fingerprint of every term in those fields, since Python cannot read a term's count from postings.
    .add_bytes_field("terms", stored=True)
    .build()
)

# A set is compiled anew for each search, which takes as long as looking up about this many terms.
SET_FROM = 64

# A field, and a term in it.
Term = tuple[str, str]


def fingerprint(field: str, text: str) -> bytes:
    """Four bytes. One chunk in 30 million holds another term with the same ones as a given term."""
    return zlib.crc32(f"{field} {text}".encode()).to_bytes(4, "little")


def term_query(field: str, text: str) -> Query:
    return Query.term_query(SCHEMA, field, text, "freq")


def in_documents(keys: Ids) -> Query:
    if len(keys) > SET_FROM:
        return Query.term_set_query(SCHEMA, "document", keys.tolist())
    each = [(Occur.Should, Query.term_query(SCHEMA, "document", key, "basic")) for key in keys.tolist()]
    return Query.boolean_query(each)
