from playwright.sync_api import expect

from tests.browser import press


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
