"""Trials through the real worker: variants as arms, options for one run, and applying a variant."""

import json
from dataclasses import replace

import pytest

from citewell import Client, CollectionSettings, Conflict, Forbidden, Invalid, NotFound
from citewell.records.suites import Case, Gold
from evals.remote import Evals
from tests.evals.grounding.handbook import CASES, FACTS, figures, finished, honest, inventive
from tests.scripted_llm import Reply

E5 = "intfloat/e5-small-v2"
# No query shares a word with its document, so only vectors find it.
SYNONYMS = {
    "heating furnace maintenance": "boiler",
    "vacation allowance": "leave",
    "car space fee": "parking",
    "elevator weight limit": "lift",
    "snapshot retention": "backups",
    "cafeteria capacity": "canteen",
}


def test_a_better_embedder_and_mode_are_measured_without_serving_and_then_applied(
    llm_admin, citewell, evals, handbook, tmp_path
):
    def rankings():
        found = (llm_admin.search(handbook, query, mode="vector").hits for query in SYNONYMS)
        return [[hit.document_name for hit in hits] for hits in found]

    llm_admin.put_collection(handbook, settings={"mode": "keyword"})
    queries, before, variant = tmp_path / "queries.jsonl", rankings(), f"mode=vector,model={E5}"
    lines = (json.dumps({"query": query, "relevant": [name]}) for query, name in SYNONYMS.items())
    queries.write_text("\n".join(lines))
    printed = citewell("bench", "retrieval", queries, "-c", handbook, "--try", variant).stdout
    [suite] = evals.suites(handbook)
    [trial] = evals.runs(suite.id, trials=True)
    [judgement] = trial.verdict.judgements
    assert (trial.arms, judgement.outcome) == (("current", variant), "better")
    assert figures(trial, "current")["ndcg@10"] == 0 < judgement.gain
    assert [cost.metric for cost in judgement.costs] == ["latency_p50", "latency_p95"]
    assert (suite.baseline_id, evals.runs(suite.id)) == (None, [])
    assert (llm_admin.collection(handbook).settings.mode, rankings()) == ("keyword", before)

    llm_admin.put_collection(handbook, settings={"rerank": True})
    with pytest.raises(Conflict, match="changed since"):
        evals.apply(trial.id, variant)
    llm_admin.put_collection(handbook, settings={"rerank": None})
    citewell(*printed.rpartition("To apply the best: citewell ")[2].split())
    applied = llm_admin.collection(handbook)
    assert (applied.settings, applied.model) == (CollectionSettings(mode="vector"), E5)
    assert rankings() == [r.detail["ranking"] for r in evals.results(trial.id) if r.arm == variant] != before
    assert evals.apply(trial.id, variant).applied == variant


def test_discarding_a_trial_drops_what_it_embedded(llm_admin, evals, handbook):
    suite = evals.put_suite(handbook, "queries", "retrieval", CASES)
    trial, path = (
        evals.start(suite.id, variants=[{"model": E5}]),
        f"/api/collections/{handbook}/reindex/trials",
    )
    with pytest.raises(Conflict):
        evals.start(suite.id, variants=[{"model": "never loaded"}])
    assert [each["model"] for each in llm_admin.send("GET", path).json()] == [E5]
    evals.delete_run(trial.id)
    assert llm_admin.send("GET", path).json() == []


def test_another_llm_is_tried_on_the_same_cases_while_users_keep_their_own(
    llm_stack, llm, other_llm, llm_admin, evals, handbook
):
    writer, reader = (llm_admin.create_user(f"{role}-{handbook}") for role in ("writer", "reader"))
    llm_admin.put_collection(handbook, writers=[f"user:{writer.name}"], readers=[f"user:{reader.name}"])
    variants = [{"name": "second", "settings": {"llm": "other"}}]
    llm.play(inventive)
    other_llm.play(lambda request: Reply(honest(request), pause_at="The"))
    with Client(llm_stack.url, writer.key) as writing, Client(llm_stack.url, reader.key) as reading:
        # The writer's cases are asked as the writer, who may not choose an LLM.
        suite = Evals(writing).put_suite(handbook, "facts", "grounding", CASES[:1])
        with pytest.raises(Forbidden):
            Evals(writing).start(suite.id, variants=variants)
        trial = evals.start(suite.id, variants=variants)
        assert other_llm.asked.wait(120)
        assert evals.start(suite.id, variants=variants).id == trial.id
        with pytest.raises(Conflict):
            evals.start(suite.id, options={"strict": True})
        arm = {"run_id": trial.id, "variant": "second"}
        with pytest.raises(NotFound):
            reading.ask(handbook, FACTS["boiler"][0], trial=arm)
        other_llm.resume.set()
        trial = finished(evals, trial)
        with pytest.raises(NotFound):
            writing.ask(handbook, FACTS["boiler"][0], trial=arm)
        with pytest.raises(Forbidden):
            Evals(writing).apply(trial.id, "second")
    assert [figures(trial, arm)["draft_support"] for arm in trial.arms] == [0, 1]
    assert (trial.provenance["generator"], trial.provenance["generator in second"]) == (
        "llm:scripted",
        "llm:second",
    )
    assert "prompt_tokens" in [cost.metric for cost in trial.verdict.judgements[0].costs]

    evals.apply(trial.id, "second")
    llm.play(Reply("The collection no longer uses this LLM.", status=400))
    run = finished(evals, evals.start(suite.id))
    assert (run.arms, run.provenance["model_alone"], llm.requests) == (("pipeline", "model"), "second", [])


def test_an_option_that_is_tried_once_leaves_the_nightly_run_alone(llm_stack, llm, citewell, evals, handbook):
    llm.play(honest)
    fields = {"options": {"arms": ["pipeline"]}, "nightly": {"hour": 2}, "thresholds": {"latency_p50": 0}}
    suite = evals.put_suite(handbook, "facts", "grounding", CASES[:1], **fields)
    command = "eval", "grounding", "--suite", "facts", "-c", handbook, "--strict", "--json"
    once = citewell(*command, status=1)
    run = evals.run(json.loads(once.stdout)["run"]["id"])
    assert "--save" in once.stderr
    assert (run.trigger, run.provenance["options"]["strict"]) == ("trial", True)
    assert evals.suites(handbook) == [suite]
    with pytest.raises(Conflict):
        evals.pin(run)

    saved = json.loads(citewell(*command, "--save", status=1).stdout)["run"]
    assert (saved["trigger"], evals.suites(handbook)[0].options["strict"]) == ("manual", True)
    assert not llm_stack.webhook.about(run.id)


def test_a_mistake_in_a_trial_is_named(citewell, llm_admin, evals):
    name = llm_admin.put_collection("mistaken-trials").name
    case = Case(id="1", question="Why?", evidence=(Gold(document="because"),))
    suite = evals.put_suite(name, "queries", "retrieval", [case])
    for trial, cause in (
        ({"variants": [{}]}, "needs `settings`"),
        ({"variants": [{"settings": {"strict": True}}]}, "does not change a search"),
        ({"variants": [{"settings": {"rerank": True}}] * 2}, "Two arms"),
        ({"variants": [{"settings": {"llm": "gpt"}}]}, "no LLM 'gpt'"),
        ({"options": {"skip_own_id": True}}, "belongs to the suite"),
    ):
        with pytest.raises(Invalid, match=cause):
            evals.start(suite.id, **trial)
    for options in (("--try", "rerank"), ("--try", "reranc=true"), ("--try", "rerank=true", "--pin")):
        assert "--try" in citewell("eval", "grounding", "--rated", *options, status=2).stderr


def test_a_refused_answer_leaves_no_empty_suite(llm_admin, evals, handbook):
    def add(**fields):
        answer = llm_admin.ask(handbook, FACTS["boiler"][0], llm="none", **fields)
        llm_admin.send("POST", f"/api/collections/{handbook}/suites/new/cases", json={"answer_id": answer.id})

    with pytest.raises(Invalid):
        add(document_ids=[])
    assert evals.suites(handbook) == []
    add()
    [suite] = evals.suites(handbook)
    [case] = evals.cases(suite.id)
    assert evals.put_case(suite.id, replace(case, answers=("9 months",))) == evals.cases(suite.id)[0] != case
