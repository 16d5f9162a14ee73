"""The reindex step: one slice of a new generation's backfill, or the switch once nothing is left."""

from citewell.store import backfill, jobs, reindexing, trial_generations
from citewell.store.generations import Generation
from citewell.store.jobs import Lease
from index.embedder import embedder_for
from index.writing import SLICE_CHUNKS, advance
from workers.step import Step, Worker


def run(worker: Worker, lease: Lease) -> None:
    with worker.database.system() as connection:
        generation = reindexing.wanted(connection, lease.jobs[0])
        if generation is None:
            jobs.finish(connection, lease, lease.jobs)
            return
        # The first look reads the whole collection, so it is taken before the switch's, which holds the lock.
        if not backfill.upcoming(connection, generation, 1):
            backfill.refill(connection, generation)
        versions = backfill.upcoming(connection, generation, SLICE_CHUNKS)
    if versions:
        _fill(worker, generation, versions)
        return
    with worker.database.system() as connection:
        if trial_generations.mark_built(connection, generation):
            jobs.finish(connection, lease, lease.jobs)
            return
        if not backfill.switch(connection, generation):
            return
        jobs.finish(connection, lease, lease.jobs)
    with worker.database.system() as connection:
        backfill.prune(connection, generation.collection_id)


def plan(worker: Worker) -> None:
    with worker.database.system() as connection:
        queued = trial_generations.tend(connection)
    if queued:
        worker.nudger.nudge(reindexing.JOB)


def _fill(worker: Worker, generation: Generation, versions: dict[int, int | None]) -> None:
    embedder = embedder_for(generation.recipe, worker.settings)
    version_ids = list(filter(None, versions.values()))
    shares = advance(worker.database, generation.id, embedder, worker.parser, version_ids)
    if done := [key for key, version in versions.items() if version is None or shares[version] == 1]:
        with worker.database.system() as connection:
            backfill.mark_done(connection, generation, done)


STEP = Step(kind=reindexing.JOB, run=run, give_up=reindexing.mark_failed, plan=plan)
