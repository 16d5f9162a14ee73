from playwright.sync_api import expect

from tests.browser import press
from tests.local_stack import eventually


def test_a_key_signs_in_by_keyboard_and_is_kept_from_scripts(visitor, owner, shelf):
    visitor.goto(f"/#/library/{shelf}")
    expect(visitor.get_by_label("Your key")).to_be_focused()
    expect(visitor.get_by_role("link", name="Sign in with your organisation")).to_have_count(0)
    visitor.keyboard.type("cw_wrong\n")
    expect(visitor.get_by_role("alert")).to_contain_text("unknown, expired or revoked")

    visitor.keyboard.type(f"{owner.key}\n")
    expect(visitor.get_by_role("heading", name=shelf)).to_be_visible()
    assert visitor.evaluate("[document.cookie, localStorage.length, sessionStorage.length]") == ["", 0, 0]
    expect(visitor.get_by_role("link", name="Admin")).to_have_count(0)

    press(visitor, "Sign out")
    expect(visitor.get_by_label("Your key")).to_be_visible()


def test_a_link_signs_in_once(visitor, owner):
    link = owner.http.post("/api/session/links").json()["path"]
    visitor.goto(link)
    expect(visitor.get_by_role("heading", name="No documents yet")).to_be_visible()
    assert "link=" not in visitor.url

    press(visitor, "Sign out")
    expect(visitor.get_by_label("Your key")).to_be_visible()
    visitor.goto(link)
    expect(visitor.get_by_role("alert")).to_contain_text("used already")


def test_the_api_reference_is_drawn_without_another_host(visitor):
    visitor.goto("/docs")
    visitor.get_by_role("link", name="health", exact=True).click()
    visitor.get_by_text("/healthz", exact=True).click()
    press(visitor, "Try it out")
    press(visitor, "Execute")
    expect(visitor.locator(".live-responses-table")).to_contain_text('"alive"')


def test_a_chat_applications_link_opens_the_cited_words_of_the_cited_version(visitor, owner, shelf):
    document = owner.upload(shelf, "📄 Notice is two months. Rent is £900.".encode(), name="lease.txt")
    eventually(lambda: owner.document(document.id).finished)
    owner.upload(shelf, b"Notice is one week.", name="lease.txt")
    eventually(lambda: owner.document(document.id).serving_version == 2)
    visitor.goto(f"/#/documents/{document.id}?version=1&start=2&end=23")
    visitor.get_by_label("Your key").fill(owner.key)
    press(visitor, "Sign in")
    expect(visitor.locator("mark.cited")).to_have_text("Notice is two months.")
    visitor.get_by_role("link", name="Open version 2").click()
    expect(visitor.locator(".source-text")).to_have_text("Notice is one week.")


def test_the_page_that_was_wanted_opens_when_the_provider_sends_the_browser_back(visitor, owner, shelf):
    def provider(route):
        visitor.request.post("/api/session", data={"key": owner.key})
        route.fulfill(status=303, headers={"Location": "/"})

    visitor.route("**/api/oidc", lambda route: route.fulfill(json={"enabled": True}))
    visitor.route("**/api/oidc/login", provider)
    visitor.goto(f"/#/library/{shelf}")
    visitor.get_by_role("link", name="Sign in with your organisation").click()
    expect(visitor.get_by_role("heading", name=shelf)).to_be_visible()


def test_a_tab_goes_on_after_a_second_sign_in_and_follows_a_change_of_person(page, owner, shelf, new_user):
    page.goto(f"/#/library/{shelf}")
    press(page, "Share")
    page.get_by_label("Readers: name").fill("everyone")
    assert page.request.post("/api/session", data={"key": owner.key}).ok
    press(page, "Save")
    expect(page.get_by_text("Shared with everyone")).to_be_visible()
    owner.put_collection(shelf, readers=[])

    other = new_user()
    page.context.new_page().goto(other.http.post("/api/session/links").json()["path"])
    expect(page.get_by_role("link", name=other.me().name)).to_be_visible()
