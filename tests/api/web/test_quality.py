from playwright.sync_api import expect

from citewell.records.suites import Case, Gold
from evals.remote import Evals
from tests.browser import ask, press


def test_an_answer_becomes_a_suite_whose_runs_are_charted_and_compared(page, owner, shelf):
    owner.wait(owner.upload(shelf, b"The rent is 900 euros a month.", name="lease.txt"))
    page.goto("/")
    press(ask(page, "How much is the rent?"), "Add to an eval suite")
    page.get_by_label("The right answer").fill("900 euros")
    press(page, "Add")
    expect(page.get_by_text("Added to “answers”")).to_be_visible()

    page.get_by_role("link", name="Quality").click()
    page.get_by_role("link", name="Never run").click()
    press(page, "Run now")
    expect(page.get_by_role("row").filter(has_text="Baseline")).to_contain_text("100.0%")
    owner.wait(owner.upload(shelf, b"The rent is 950 euros a month.", name="lease.txt"))
    press(page, "Run now")
    expect(page.get_by_role("img", name="Holds the gold answer").locator("circle")).to_have_count(2)

    for tick in page.get_by_role("checkbox").all():
        tick.check()
    press(page, "Compare")
    case = page.get_by_role("listitem").filter(has_text="How much is the rent?")
    expect(case).to_contain_text("Worse: Right, in at most 1,200 characters")
    expect(case.locator(".sides > div")).to_contain_text(["900 euros", "950 euros"])

    page.get_by_role("link", name="After").click()
    press(page, "Make it the baseline")
    expect(page.get_by_role("button", name="Make it the baseline")).to_have_count(0)
    page.get_by_role("link", name="answers").click()
    press(page, "Schedule")
    page.get_by_label("Run every night").check()
    page.get_by_label("Time zone").fill("Europe/Lisbon")
    press(page, "Save")
    expect(page.get_by_text("nightly at 02:00 Europe/Lisbon")).to_be_visible()
    [suite] = owner.http.get("/api/suites", params={"collection": shelf}).json()
    assert suite["baseline_id"] == owner.http.get(f"/api/suites/{suite['id']}/runs").json()[0]["id"]


def test_cases_and_thresholds_are_edited_and_a_variant_is_tried_and_applied(page, owner, shelf):
    owner.wait(owner.upload(shelf, b"Dogs are welcome in the office.", name="pets.txt"))
    cases = [Case(id=text, question=text, evidence=(Gold(document="pets.txt"),)) for text in ("dog", "cat")]
    suite = Evals(owner).put_suite(shelf, "queries", "retrieval", cases)
    page.goto(f"/#/library/{shelf}")
    press(page, "Settings")
    page.get_by_label("Search mode").select_option("keyword")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_have_count(0)

    page.goto(f"/#/quality/{suite.id}/cases")
    press(page.get_by_role("listitem").filter(has_text="cat"), "Remove the case")
    press(page, "Remove")
    expect(page.get_by_text("1 case", exact=True)).to_be_visible()
    press(page, "Edit")
    page.get_by_label("Query").fill("puppy")
    press(page, "Save")
    expect(page.get_by_role("heading", name="puppy")).to_be_visible()

    page.get_by_role("link", name="queries").click()
    press(page, "Thresholds")
    page.get_by_label("Limit").fill("0.8")
    press(page, "Save")
    expect(page.get_by_text("nDCG@10: at least 0.800")).to_be_visible()
    press(page, "Schedule")
    press(page, "Save")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Run every night")
    page.get_by_label("Time", exact=True).fill("03:15")
    press(page, "Save")
    expect(page.get_by_text("nightly at 03:15")).to_be_visible()

    press(page, "Try")
    page.get_by_label("Search mode").select_option("hybrid")
    press(page, "Start the trial")
    expect(page.locator(".sides .badge")).to_have_text(["Not found", "Found at 1"])
    press(page, "Apply")
    expect(page.get_by_text("did not show it to be better")).to_be_visible()
    press(page.get_by_role("dialog"), "Apply")
    expect(page.get_by_text("Applied", exact=True)).to_be_visible()
    assert owner.collection(shelf).settings.mode == "hybrid"
