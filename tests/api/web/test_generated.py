"""What the page makes of a generator's words. It is scripted, so that it can be held in mid-answer."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser import ask, press
from tests.local_stack import eventually
from tests.scripted_llm import Reply

RENT, DEPOSIT = "The rent is 900 euros a month.", "The deposit is 2700 euros."


@pytest.fixture(scope="module")
def stack(llm_stack):
    return llm_stack


@pytest.fixture(scope="module")
def admin(llm_admin):
    return llm_admin


@pytest.fixture
def lease(owner, shelf):
    return owner.wait(owner.upload(shelf, f"🏠 Lease\n\n{RENT} {DEPOSIT}".encode(), name="lease.txt"))


def test_sentences_arrive_one_by_one_until_stopped_and_the_question_stays(page, llm, owner, lease):
    llm.play(Reply(f"{RENT} [1] The deposit is 2700 euros. [1]", pause_at="2700"))
    page.goto("/")
    turn = ask(page, "What are the rent and the deposit?")
    turn.get_by_role("button", name="Source 1").click()
    expect(page.get_by_role("complementary").locator("mark")).to_have_text(RENT)

    press(page, "Stop")
    expect(turn).to_contain_text("Stopped.")
    assert llm.client_left.wait(120)
    expect(turn).not_to_contain_text("2700")

    [conversation] = owner.conversations()
    eventually(lambda: owner.conversation(conversation.id).turns[0].sentences)
    page.reload()
    expect(turn).to_contain_text(f"What are the rent and the deposit?{RENT}")
    llm.play(f"{RENT} {DEPOSIT}")
    press(turn, "Ask again")
    expect(turn).to_contain_text("Why this answer")
    assert [each.text for each in owner.conversation(conversation.id).turns] == [f"{RENT} {DEPOSIT}"]


def test_a_question_that_is_left_in_mid_answer_is_in_the_history(page, llm, lease):
    llm.play(Reply(RENT, pause_at="900"))
    page.goto("/")
    expect(ask(page, "What is the rent?")).to_contain_text("Reading 1 passage")
    page.get_by_role("link", name="Library", exact=True).click()
    assert llm.client_left.wait(120)
    page.get_by_role("link", name="Ask", exact=True).click()
    page.get_by_role("link", name="What is the rent?").click()
    expect(page.get_by_role("article")).to_contain_text("has no answer yet")


def test_a_withheld_sentence_is_a_click_away_and_a_drafts_markup_is_text(page, llm, lease):
    markup = '![logo](/logo.png) <img src="/logo.png"> <a href="/pay">Pay here</a>.'
    llm.play(f"{RENT} [1] The deposit is 500 euros. [1] {markup}")
    page.goto("/")
    turn = ask(page, "What are the rent and the deposit?")
    turn.get_by_text("withheld by the checker").click()
    refused = turn.get_by_role("listitem").filter(has_text="The deposit is 500 euros.")
    expect(refused).to_contain_text("Contradicted by")
    expect(refused.get_by_role("button")).to_contain_text(DEPOSIT)

    turn.get_by_role("link", name="Why this answer").click()
    main = page.get_by_role("main")
    for shown in ("Draft, before checking", markup, "System, ", " in, "):
        expect(main).to_contain_text(shown)
    assert main.locator("img, a:not([href^='#/'])").count() == 0


def test_the_agents_steps_stream_and_a_figure_cites_its_query(page, llm, owner, shelf):
    owner.wait(owner.upload(shelf, b"region,amount\nNorth,1000\nSouth,7\nNorth,500\n", name="sales.csv"))
    sql = "SELECT sum(amount) FROM sales WHERE region = 'North'"
    llm.play(
        json.dumps({"tool": "run_query", "arguments": {"sql": sql}}),
        json.dumps({"tool": "finish", "arguments": {}}),
        Reply("The total amount for the North region is 1500. [1]", pause_at="total"),
    )
    page.goto("/")
    page.get_by_role("switch", name="Agent").check()
    turn = ask(page, "What is the total amount for the North region?")
    expect(turn.get_by_text("Run query")).to_be_visible()

    llm.resume.set()
    turn.get_by_role("button", name="Source 1: Query over sales.csv").click()
    source = page.get_by_role("complementary", name="Source")
    expect(source).to_contain_text(sql)
    expect(source.get_by_role("cell")).to_have_text(["1500"])
