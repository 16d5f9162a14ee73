from playwright.sync_api import expect

from tests.api.test_review import DOCUMENTS
from tests.browser import ask, press, watched_page

RENT, NOTICE = "How much is the rent?", "How much notice must Bluebird give?"


def test_a_thumbs_down_leads_to_a_fix_a_rerun_and_a_better_score(
    browser, stack, page, owner, shelf, new_user
):
    asker = new_user()
    owner.put_collection(shelf, readers=[asker.principal])
    for name in ("acme.md", "globex.md"):
        owner.upload(shelf, DOCUMENTS[name].encode(), name=name)
    owner.upload(shelf, b"The rent is 900 euros a month.", name="lease.txt")
    owner.wait_for_collection(shelf)

    with watched_page(browser, stack.url) as theirs:
        assert theirs.request.post("/api/session", data={"key": asker.key}).ok
        theirs.goto(f"/#/ask?collection={shelf}")
        press(turn := ask(theirs, RENT), "Bad answer")
        theirs.get_by_label("Comment").fill("It went up <b>in May</b>.")
        theirs.get_by_label("The right answer").fill("950 euros")
        theirs.get_by_label("Send this to the owner").check()
        press(theirs.get_by_role("dialog"), "Send")
        expect(turn).to_contain_text(f"Sent to the owner of {shelf}")
        theirs.goto(f"/#/ask?collection={shelf}")
        expect(theirs.get_by_role("article")).to_have_count(0)
        press(turn := ask(theirs, NOTICE), "Send this to the owner")
        press(theirs.get_by_role("dialog"), "Send")
        expect(turn).to_contain_text("Sent to the owner")

    def act(view, question, action):
        page.get_by_role("radio", name=view).check()
        press(item := page.locator(".review-item").filter(has_text=question), action)
        return item

    page.goto("/#/quality")
    page.get_by_role("link", name="2 questions to review").click()
    expect(page.locator(".review-item")).to_contain_text(["900 euros a month"])
    rent = act("Ratings", RENT, "Make an eval case")
    expect(rent).to_contain_text("It went up <b>in May</b>.")
    expect(page.get_by_label("The right answer")).to_have_value("950 euros")
    press(page, "Add")
    expect(rent).to_contain_text("Its suite")
    notice = act("Declined", NOTICE, "Make an eval case")
    page.get_by_label("The right answer").fill("30 days")
    press(page, "Add")
    notice.get_by_role("link", name="Its suite").click()
    press(page, "Run now")
    expect(
        page.get_by_role("row").filter(has_text="Baseline").get_by_text("0.0%", exact=True)
    ).to_be_visible()

    page.go_back()
    act("Declined", NOTICE, "Add a term")
    page.get_by_label("People say").fill("Bluebird")
    page.get_by_label("The documents say").fill("Acme Ltd")
    press(page, "Save")
    expect(page.get_by_role("radio", name="Glossary 1")).to_be_visible()
    act("Ratings", RENT, "Write an answer")
    page.get_by_role("textbox", name="quoted word for word").fill("The rent is 950 euros a month.")
    press(page, "Approve")
    expect(rent).to_contain_text("Its approved answer")
    owner.wait_for_collection(shelf)
    rent.get_by_role("link", name="Its suite").click()
    press(page, "Run now")
    expect(page.get_by_role("row").filter(has_text="100.0%")).to_be_visible()

    page.go_back()
    act("Ratings", RENT, "Done")
    expect(page.get_by_text("No ratings to review")).to_be_visible()
    page.get_by_role("radio", name="Cited").check()
    expect(page.get_by_role("table").first.get_by_role("row").last).to_have_text("lease.txt1")
