"""Turns a version's text into a generation's chunks and vectors, for ingest and for reindexing."""

from collections.abc import Callable, Sequence

import numpy as np

from citewell.store import chunks
from citewell.store.database import Database
from citewell.turns import stop_if_cancelled
from index.embedder import Embedder, Vectors, unit
from index.lexicon import extended
from ingest.chunks import embedded_input
from ingest.parsed import Parsed
from ingest.sandbox import Parser

# About a second of work on two cores, which is how long a small upload waits behind a large one.
SLICE_CHUNKS = 96


def cut(
    version_id: int,
    parsed: Parsed,
    embedder: Embedder,
    parser: Parser,
    check: Callable[[], None] = stop_if_cancelled,
) -> list[chunks.NewChunk]:
    return [
        chunks.NewChunk(
            version_id,
            piece.start,
            piece.end,
            parsed.text[piece.start : piece.end],
            piece.context,
            parsed.layout.slice(piece.start, piece.end).to_bytes(),
        )
        for piece in parser.chunk(parsed, embedder.tokenizer, embedder.chunk_tokens, check)
    ]


def advance(
    database: Database, generation_id: int, embedder: Embedder, parser: Parser, version_ids: Sequence[int]
) -> dict[int, float]:
    """Embed one slice of these parsed versions, shortest first, and return the share of each that is done."""
    tallies = _ensure_chunks(database, generation_id, embedder, parser, version_ids)
    shortest_first = sorted(version_ids, key=lambda id: tallies[id].chunks - tallies[id].embedded)
    with database.system() as connection:
        lacking = chunks.unembedded(connection, generation_id, shortest_first, SLICE_CHUNKS)
    vectors = vectors_for(database, embedder, lacking)
    with database.system() as connection:
        rows = [(piece.id, *vector) for piece, vector in zip(lacking, vectors, strict=True)]
        chunks.add_vectors(connection, generation_id, rows)
        tallies = chunks.tally(connection, generation_id, version_ids)
    return {id: tally.embedded / tally.chunks if tally.chunks else 1.0 for id, tally in tallies.items()}


def vectors_for(
    database: Database, embedder: Embedder, pieces: Sequence[chunks.NewChunk | chunks.Unembedded]
) -> list[tuple[bytes, Vectors]]:
    """Each chunk's input hash and vector. Only an input that no stored chunk has is embedded."""
    inputs = [embedded_input(piece.context, piece.text) for piece in pieces]
    hashes = [embedder.input_hash(text) for text in inputs]
    with database.system() as connection:
        known = chunks.known_vectors(connection, hashes)
    # One that was stored under a tuned recipe begins with the model's own.
    width = embedder.model.dimensions
    vectors = {digest: unit(each[:width]) if len(each) > width else each for digest, each in known.items()}
    if new := {digest: text for digest, text in zip(hashes, inputs, strict=True) if digest not in vectors}:
        vectors.update(zip(new, embedder.embed_passages(list(new.values())), strict=True))
    own = [vectors[digest] for digest in hashes]
    if own and (tuned := embedder.recipe.tuned):
        return list(zip(hashes, extended(database, tuned, np.stack(own), inputs), strict=True))
    return list(zip(hashes, own, strict=True))


def _ensure_chunks(
    database: Database, generation_id: int, embedder: Embedder, parser: Parser, version_ids: Sequence[int]
) -> dict[int, chunks.Tally]:
    """Cut the versions that were parsed under another generation."""
    with database.system() as connection:
        tallies = chunks.tally(connection, generation_id, version_ids)
    for version_id in [id for id, tally in tallies.items() if not tally.chunks]:
        with database.system() as connection:
            text = chunks.stored_text(connection, version_id)
        if text is not None:
            pieces = cut(version_id, Parsed(**vars(text)), embedder, parser)
            with database.system() as connection:
                chunks.add(connection, generation_id, pieces)
            tallies[version_id] = chunks.Tally(len(pieces), 0)
    return tallies
