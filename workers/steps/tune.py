"""The tune step: one turn at a collection's tuning, from choosing its data to seeing it serve."""

from datetime import timedelta

from citewell.errors import CitewellError
from citewell.store import backfill, jobs, lexicons, reindexing, tunings
from citewell.store.database import Connection
from evals.tuning import child
from evals.tuning.gathering import FEWEST_PASSAGES, gather
from evals.tuning.study import DATASET, STEPS, Study
from workers.step import Step, Worker

# Of the progress that is shown. The rest is the reindex.
TRAINING_SHARE = 0.8
PAUSE = timedelta(seconds=1)
TOO_LITTLE = (
    f"There is too little to learn from: tuning needs {FEWEST_PASSAGES} passages of prose that all of the "
    "collection's readers may read."
)
NO_GAIN = (
    "The gain is not significant, so nothing was changed. More judged queries or shared ratings may help."
)


def run(worker: Worker, lease: jobs.Lease) -> None:
    with worker.database.system() as connection:
        tuning = tunings.wanted(connection, lease.jobs[0])
        if tuning is None or (tuning.generation_id and tunings.end_if_built(connection, tuning)):
            jobs.finish(connection, lease, lease.jobs)
            return
        if tuning.generation_id:
            built = backfill.progress(connection, tuning.generation_id)
            tunings.note_progress(connection, tuning, TRAINING_SHARE + (1 - TRAINING_SHARE) * built)
        # Another reindex is waited for too, as it would outdate whatever was learned before it ends.
        if tuning.generation_id or reindexing.is_moving(connection, tuning.collection_id):
            jobs.end_turn(connection, lease, wait=PAUSE)
            return
        # They are gone if the lexicon was withdrawn, and the run then starts again.
        checkpoints = lexicons.checkpoints(connection, tuning.lexicon_id)
    if tuning.lexicon_id is None or DATASET not in checkpoints:
        _gather(worker, tuning)
    elif len(checkpoints) < len(STEPS):
        new = child.advance(checkpoints)
        with worker.database.system() as connection:
            lexicons.add_checkpoints(connection, tuning.lexicon_id, new)
            tunings.note_progress(connection, tuning, TRAINING_SHARE * len(checkpoints | new) / len(STEPS))
    else:
        _conclude(worker, tuning, tuning.lexicon_id, Study(checkpoints))


def give_up(connection: Connection, lease: jobs.Lease, job: jobs.Job, error: CitewellError) -> None:
    if jobs.finish(connection, lease, [job]) and (tuning := tunings.wanted(connection, job)):
        tunings.fail(connection, tuning, error)


def plan(worker: Worker) -> None:
    if tunings.tend(worker.database):
        worker.nudger.nudge(reindexing.JOB)


def _gather(worker: Worker, tuning: tunings.Run) -> None:
    lexicon_id, dataset = gather(worker.database, worker.settings, tuning)
    with worker.database.system() as connection:
        if dataset is None:
            tunings.end(connection, tuning, "no_gain", TOO_LITTLE)
        else:
            lexicons.add_checkpoints(connection, lexicon_id, {DATASET: dataset.to_bytes()})


def _conclude(worker: Worker, tuning: tunings.Run, lexicon_id: str, study: Study) -> None:
    outcome = study.outcome(lexicon_id)
    with worker.database.system() as connection:
        if not (outcome.score.significant or tuning.trial):
            tunings.end(connection, tuning, "no_gain", NO_GAIN)
        elif lexicons.complete(connection, lexicon_id, outcome.lexicon, outcome.gains):
            tunings.build(connection, tuning, study.dataset.corpus.generation.id, outcome.recipe)
        tunings.note_score(connection, tuning, outcome.score)
    worker.nudger.nudge(reindexing.JOB)


STEP = Step(kind=tunings.JOB, run=run, give_up=give_up, plan=plan)
