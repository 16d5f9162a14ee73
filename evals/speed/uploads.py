"""From upload to `ready`: a few long documents, and many small ones."""

import itertools
import random
import time
from collections.abc import Iterator, Sequence

from citewell.errors import CitewellError
from evals.retrieval.judged import Entry
from evals.speed.bench import Bench, Figure, Part, timed
from index.embedder import load_embedder
from ingest.chunks import embedded_input

ENTRIES_PER_DOCUMENT = 100
SMALL_DOCUMENT_WORDS = 40
PROBES = 20


def long_documents(bench: Bench, count: int) -> Part:
    """The baseline embeds the same chunks, since it would cut a whole document off after its first lines."""
    from sentence_transformers import SentenceTransformer

    with bench.empty_collection() as warming:
        bench.admin.wait(bench.admin.upload(warming, bench.queries[0].encode(), name="warm.txt"))
    entries = bench.corpus[-count * ENTRIES_PER_DOCUMENT :]
    with bench.empty_collection() as collection:
        began = time.perf_counter()
        for number in range(count):
            if own := entries[number::count]:
                bench.admin.upload(collection, _markdown(own), name=f"{number}.md")
        stored = time.perf_counter()
        bench.await_status(collection, past=("queued", "parsing"))
        parsed = time.perf_counter()
        bench.await_ready(collection)
        ready = time.perf_counter()
        texts, inputs = _chunk_texts(bench, collection)
    model = SentenceTransformer(bench.settings.embedding_model)
    model.encode(texts[:8])
    bare, _ = timed(model.encode, texts)
    embedder = load_embedder(bench.settings.embedding_model, bench.settings)
    embedder.embed_passages(texts[:8])
    alone, _ = timed(embedder.embed_passages, inputs)
    figures = [
        Figure("Upload to ready", ready - began, "s"),
        Figure("Bare SentenceTransformer.encode", bare, "s"),
        Figure("Speed-up", bare / (ready - began), "times"),
        Figure("Citewell's embedder alone", alone, "s"),
        Figure("Its share of the time to ready", alone / (ready - began), ""),
        Figure("Chunks", len(texts) / (ready - began), "/s"),
    ]
    steps = {"upload": stored - began, "parse": parsed - stored, "embed": ready - parsed}
    return Part(f"{count} long documents, {len(texts):,} chunks", figures, steps)


def small_documents(bench: Bench, count: int) -> Part:
    records = list(itertools.islice(small_records(bench.corpus), count))
    with bench.empty_collection() as collection:
        began = time.perf_counter()
        bench.admin.upload_records(collection, records)
        stored = time.perf_counter()
        bench.await_status(collection, past=("queued", "parsing"))
        for record in [records[-1], *random.Random(0).sample(records, min(PROBES, count))]:
            hits = bench.admin.search(collection, record["title"], k=1, mode="keyword").hits
            if [hit.document_name for hit in hits] != [record["name"]]:
                raise CitewellError(f"{record['name']} was parsed, but a keyword search does not find it.")
        found = time.perf_counter()
        bench.await_ready(collection)
        ready = time.perf_counter()
    figures = [
        Figure("All found by keyword", found - began, "s"),
        Figure("All ready", ready - began, "s"),
        Figure("Documents", count / (ready - began), "/s"),
    ]
    steps = {"upload": stored - began, "parse": found - stored, "embed": ready - found}
    return Part(f"{count:,} small documents by the bulk route", figures, steps)


def small_records(corpus: Sequence[Entry]) -> Iterator[dict[str, str]]:
    """An endless supply. Each has a title of its own, so that none shares another's vector."""
    words = itertools.cycle(word for entry in corpus for word in entry.text.split())
    for number in itertools.count():
        text = " ".join(itertools.islice(words, SMALL_DOCUMENT_WORDS))
        yield {"name": f"note-{number}", "title": f"N{number:06d}", "text": text}


def _markdown(entries: Sequence[Entry]) -> bytes:
    return "\n\n".join(f"## {entry.title or entry.id}\n\n{entry.text}" for entry in entries).encode()


def _chunk_texts(bench: Bench, collection: str) -> tuple[list[str], list[str]]:
    """Bare, and with the context that Citewell embeds them with."""
    with bench.database.system() as connection:
        rows = connection.execute(
            """SELECT k.context, k.text FROM chunks k JOIN generations g ON g.id = k.generation_id
               JOIN collections c ON c.id = g.collection_id WHERE c.name = %s ORDER BY k.id""",
            (collection,),
        ).fetchall()
    return [row.text for row in rows], [embedded_input(*row) for row in rows]
