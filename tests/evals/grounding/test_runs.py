"""Grounding runs through the real worker and ask route, and the gate over them."""

import csv
import json
from dataclasses import replace
from xml.etree import ElementTree

import lxml.html
import pytest

from citewell import Client, Conflict, Invalid
from citewell.records.suites import Case, Nightly, Turn, case_id
from evals.remote import Evals
from serving.quoting.weighing import HITS
from tests.evals.grounding.handbook import CASES, FACTS, SENTENCES, figures, finished, honest, inventive
from tests.local_stack import eventually

PIPELINE = {"arms": ["pipeline"]}


def run_suite(evals, collection, cases=None, **fields):
    return finished(evals, evals.start(evals.put_suite(collection, "trial", "grounding", cases, **fields).id))


def test_the_gate_fails_once_the_generator_is_made_worse(llm_stack, llm, citewell, handbook, tmp_path):
    questions, page, xml = tmp_path / "questions.csv", tmp_path / "report.html", tmp_path / "junit.xml"
    with questions.open("w") as file:
        rows = [(case.question, *case.answers, case.id) for case in CASES]
        csv.writer(file).writerows([("question", "answer", "document"), *rows])
    command = "eval", "grounding", questions, "-c", handbook

    llm.play(honest)
    required = "--require", "correct=0.8", "--require", "draft_support=0.8"
    good = json.loads(citewell(*command, "--arm", "pipeline", *required, "--json").stdout)
    scores = good["metrics"]["pipeline"]
    assert [scores[name] for name in ("correct", "draft_support", "citation_precision")] == [1, 1, 1]
    assert scores["prompt_tokens"] > scores["completion_tokens"] > 0
    made_with = good["run"]["provenance"]
    assert {"generator", "checker", "embedder", "prompt_version", "corpus_version"} <= made_with.keys()

    llm.play(inventive)
    llm_stack.webhook.refusals.append(500)
    bad = citewell(*command, "--html", page, "--junit", xml, status=1)
    assert "Draft sentences supported went from 100.0% to 0.0%" in bad.stderr
    assert "Draft sentences supported is 0.0%, and must be at least 80.0%" in bad.stderr
    assert all(case.question in bad.stdout.partition("Cases that got worse")[2] for case in CASES)

    failed = {test.get("name") for test in ElementTree.parse(xml).iterfind(".//testcase[failure]")}
    assert {"threshold draft_support", "regression draft_support"} <= failed
    # Quotes stood in for the drafts, so the answers were still right.
    assert not {"threshold correct", "regression correct", "regression retrieved"} & failed
    assert {"Trends", "Cases that got worse"} <= set(lxml.html.parse(page).xpath("//h2/text()"))

    [latest, baseline] = json.loads(citewell("eval", "runs", good["run"]["suite_id"], "--json").stdout)
    assert latest["verdict"]["baseline_id"] == baseline["id"] == good["run"]["id"]
    assert latest["id"] in citewell("eval", "runs", latest["suite_id"]).stdout
    assert latest["suite_id"] in citewell("eval", "suites").stdout
    [post] = eventually(lambda: llm_stack.webhook.about(latest["id"]))
    assert "went from 100.0% to 0.0%" in post["text"]
    assert "boiler" not in json.dumps(post)
    assert not llm_stack.webhook.about(baseline["id"])


def test_a_folder_is_loaded_once_and_reported_by_kind_and_collection(llm, llm_admin, citewell, tmp_path):
    for collection, name in (("plant", "boiler"), ("staff", "leave")):
        (tmp_path / "documents" / collection).mkdir(parents=True)
        (tmp_path / "documents" / collection / f"{name}.txt").write_text(SENTENCES[name])
    boiler, leave, lift = (FACTS[name][0] for name in ("boiler", "leave", "lift"))
    rows = [
        {"collection": "plant", "kind": "fact", "question": boiler, "needles": ["9 month"]},
        {"collection": "plant", "kind": "absent", "question": lift, "answerable": False},
        {"collection": "staff", "kind": "fact", "question": leave, "needles": ["30"], "history": [leave]},
    ]
    (tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    answers = tmp_path / "answers.jsonl"
    command = "eval", "grounding", tmp_path, "--arm", "pipeline"

    llm.play(honest)
    report = json.loads(citewell(*command, "--answers", answers, "--json").stdout)
    assert [report["metrics"]["pipeline"][name] for name in ("right", "something_else")] == [0.5, 0.5]
    assert (report["by_kind"]["fact"]["cases"], report["by_kind"]["absent"]["right_abstention"]) == (2, 1)
    assert [report["by_collection"][name]["right"] for name in ("plant", "staff")] == [1, 0]
    outcomes = [json.loads(line)["outcome"] for line in answers.read_text().splitlines()]
    assert outcomes == ["right", "rightly_declined", "something_else"]

    again = citewell(*command)
    assert again.stderr.count("1 unchanged") == 2
    assert "By kind" in again.stdout
    for each in report["runs"]:
        assert not list(llm_admin.conversations(each["run"]["collection"]))
        llm_admin.delete_collection(each["run"]["collection"])


def test_earlier_turns_with_answers_are_passed_on_and_not_asked_again(llm, evals, handbook):
    history = (Turn(question="What is in the cellar?", answer="The boiler, painted green."),)
    case = replace(CASES[0], question="How often is it serviced?", history=history)
    llm.play(FACTS["boiler"][0], honest)
    assert figures(run_suite(evals, handbook, [case], options=PIPELINE))["right"] == 1
    rewriting, _ = llm.requests
    assert "painted green" in json.dumps(rewriting["messages"])


def test_the_gate_fails_once_retrieval_is_made_worse(llm, llm_admin, evals, handbook):
    llm.play(honest)
    good = run_suite(evals, handbook, CASES, options=PIPELINE)
    assert good.verdict.passed

    # Tickets that repeat a question outrank the page that answers it.
    tickets = [
        {"name": f"ticket-{number}-{case.id}", "text": f"{case.question} Ticket {number}: {case.question}"}
        for case in CASES
        for number in range(HITS + 2)
    ]
    llm_admin.upload_records(handbook, tickets)
    llm_admin.wait_for_collection(handbook)
    bad = run_suite(evals, handbook)
    assert {"regression retrieved", "regression correct"} <= bad.verdict.failures.keys(), figures(bad)
    assert bad.provenance["corpus_version"] != good.provenance["corpus_version"]


def test_the_model_alone_is_compared_with_retrieval_by_default(llm, evals, handbook):
    def from_memory_unless_given_sources(request):
        return honest(request) if "<source>" in request["messages"][-1]["content"] else inventive(request)

    llm.play(from_memory_unless_given_sources)
    run = run_suite(evals, handbook, CASES[:2])
    assert (run.arms, run.done, run.verdict.passed) == (("pipeline", "model"), 4, True)
    assert [(figures(run, arm)["correct"], figures(run, arm)["draft_support"]) for arm in run.arms] == [
        (1, 1),
        (0, 0),
    ]
    [contrast] = [change for change in run.verdict.contrasts if change.metric == "correct"]
    assert (contrast.arm, contrast.worse) == ("model", 2)


def test_the_agent_is_scored_with_its_steps_needless_calls_and_unfinished_runs(llm, evals, handbook):
    def going_in_circles_about_the_boiler(request):
        question = request["messages"][-1]["content"].rpartition("Question: ")[2].partition("\n")[0]
        if "response_format" not in request:
            return honest(request)
        again = {"tool": "search", "arguments": {"query": question}}
        return json.dumps(again if "boiler" in question else {"tool": "finish", "arguments": {}})

    llm.play(going_in_circles_about_the_boiler)
    scores = figures(run_suite(evals, handbook, CASES[:2], options={"arms": ["agent"]}), "agent")
    assert [scores[name] for name in ("correct", "steps", "needless_calls", "unfinished")] == [1, 2, 1, 0.5]


def test_another_judge_can_doubt_what_the_gate_let_through(llm, evals, handbook):
    case = Case(id="1", question=FACTS["boiler"][0], expect="answer", answers=("9 months",))
    llm.play("The boiler gets a service every 9 months.", "No")
    run = run_suite(evals, handbook, [case], options=PIPELINE | {"judge": "llm"})
    assert [figures(run)[name] for name in ("correct", "withheld", "draft_support")] == [1, 0, 0]
    assert run.provenance["judge"] != run.provenance["checker"]


def test_declining_is_no_claim_for_a_judge_to_doubt(llm, evals, handbook):
    llm.play("The sources do not say.", "No")
    case = Case(id="1", question="When is the boiler painted?", expect="abstain")
    scores = figures(run_suite(evals, handbook, [case], options=PIPELINE | {"judge": "llm"}))
    assert (scores["right_abstention"], "draft_support" in scores) == (1, False)


def test_an_answer_neither_replaces_a_written_case_nor_loses_its_scope(llm, llm_admin, evals, handbook):
    llm.play(honest)
    boiler, leave = FACTS["boiler"][0], FACTS["leave"][0]
    written = Case(id=case_id(boiler), question=boiler, expect="answer", answers=("9 months",))
    suite = evals.put_suite(handbook, "trial", "grounding", [written], options=PIPELINE | {"recent": 5})
    only = {"type": "eq", "key": "$name", "value": "leave"}
    for answer, error in (
        (llm_admin.ask(handbook, boiler), Conflict),
        (llm_admin.ask(handbook, leave, filter=only), Invalid),
    ):
        with pytest.raises(error):
            llm_admin.send("POST", f"/api/suites/{suite.id}/cases", json={"answer_id": answer.id})
    finished(evals, evals.start(suite.id))
    assert evals.cases(suite.id) == [written]


def test_a_new_hour_keeps_the_time_zone(evals, handbook):
    evals.put_suite(handbook, "trial", "grounding", nightly={"hour": 2, "timezone": "Europe/Berlin"})
    suite = evals.put_suite(handbook, "trial", "grounding", nightly={"hour": 3})
    evals.delete_suite(suite.id)
    assert suite.nightly == Nightly(hour=3, timezone="Europe/Berlin")


def test_real_questions_and_ratings_become_cases_and_stay_their_askers(
    llm_stack, llm, llm_admin, evals, handbook
):
    user = llm_admin.create_user(f"asker-{handbook}")
    llm_admin.put_collection(handbook, readers=[f"user:{user.name}"])
    llm.play(honest)
    with Client(llm_stack.url, user.key) as asker:
        _, corrected = (asker.ask(handbook, FACTS[name][0]) for name in ("boiler", "leave"))
        rating = {"rating": "down", "correction": "30 days", "share": True}
        asker.send("POST", f"/api/answers/{corrected.id}/feedback", json=rating)

        run = run_suite(evals, handbook, options=PIPELINE | {"recent": 5, "rated": True})
        assert (run.done, figures(run)["answered"], figures(run)["correct"]) == (2, 1, 0)
        assert [result.case.origin for result in evals.results(run.id)] == ["rated"]
        assert {result.case.origin for result in Evals(asker).results(run.id)} == {"rated", "asked"}
    assert b"boiler" not in evals.report(run.id, "report.html")
    # The run's own questions are nobody's, and so do not come back as recent ones.
    assert run_suite(evals, handbook).done == 2


def test_drafted_questions_are_checked_against_their_passage_and_marked(llm, llm_admin, evals, handbook):
    text = f"This page was approved by the facilities team at its spring meeting. {SENTENCES['boiler']}"
    llm_admin.upload_records(handbook, [{"name": "boiler", "text": text}])
    llm_admin.wait_for_collection(handbook)
    question = FACTS["boiler"][0]

    llm.play(json.dumps({"question": question, "answer": "5 years"}))
    run = run_suite(evals, handbook, options=PIPELINE | {"drafted": 1})
    assert (run.status, run.verdict.failures) == ("failed", {"run": "The suite has no cases to run."})

    llm.play(json.dumps({"question": question, "answer": "9 months"}), honest)
    run = run_suite(evals, handbook)
    [case] = evals.cases(run.suite_id)
    assert (case.origin, case.evidence[0].quote) == ("model-labelled", SENTENCES["boiler"])
    assert figures(run)["evidence_hit"] == 1
    assert any("model-labelled" in notice for notice in run.notices)


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ((), 2, "give QUESTIONS"),
        (("--rated", "--require", "correct"), 2, "correct=0.8"),
        (("--rated", "--nightly", "25:00"), 2, "02:30"),
        (("--rated", "--require", "corect=0.8"), 1, "no metric 'corect'"),
        (("--rated", "--require", "correct=80"), 1, "from 0 to 1"),
        (("--rated", "--nightly", "02:00", "--timezone", "Berlin"), 1, "not an IANA time zone"),
        (("--rated", "--timezone", "Europe/Berlin"), 2, "needs --nightly"),
        (("--suite", "unknown"), 1, "no suite 'unknown'"),
    ],
)
def test_a_mistake_in_the_options_is_named(citewell, llm_admin, options, status, cause):
    result = citewell(
        "eval", "grounding", "-c", llm_admin.put_collection("mistakes").name, *options, status=status
    )
    assert cause in result.stderr + str(result.exception)
