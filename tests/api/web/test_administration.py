import uuid

import pytest
from playwright.sync_api import expect

from citewell import Client, Unauthorized
from tests.browser import press


def test_an_administrator_sees_health_and_manages_a_user_and_their_keys(visitor, stack):
    page, name = visitor, f"user-{uuid.uuid4().hex[:12]}"
    page.request.post("/api/session", data={"key": stack.key})
    page.goto("/#/admin")
    expect(page.get_by_role("listitem").filter(has_text="Generator")).to_contain_text("Working")
    expect(page.get_by_role("cell", name="Parse", exact=True)).to_be_visible()

    page.get_by_role("link", name="Users").click()
    press(page, "New user")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Groups").fill(f"legal, team-{name}")
    press(page, "Create")
    with Client(stack.url, page.get_by_label("The new key").input_value()) as user:
        press(page, "Done")
        assert user.me().groups == ("legal", f"team-{name}")
        [first] = user.send("GET", "/api/keys").json()
        assert first["scopes"] == ["read", "write"] and first["expires_at"]
        page.get_by_role("link", name="Groups").click()
        expect(page.get_by_role("cell", name=f"team-{name}")).to_be_visible()

        page.goto(f"/#/admin/users?find={name}")
        press(page, f"Edit {name}")
        page.get_by_label("Daily token budget").fill("5000")
        press(page, "Save")
        expect(page.get_by_text("5,000 tokens a day")).to_be_visible()
        user.ask(user.put_collection(name).name, "What is the rent?")
        page.get_by_role("link", name="Usage", exact=True).click()
        page.get_by_role("link", name=name).click()
        expect(page.get_by_text("0 of 5,000 tokens")).to_be_visible()
        expect(page.get_by_role("row", name=name)).to_contain_text(f"{name}110")

        page.goto(f"/#/keys/{name}")
        page.get_by_role("button", name="Revoke").click()
        press(page.get_by_role("dialog"), "Revoke")
        expect(page.get_by_role("cell", name="Revoked")).to_be_visible()
        with pytest.raises(Unauthorized):
            user.me()

    page.goto("/#/admin/audit")
    expect(page.get_by_role("row").filter(has_text="POST /api/users").first).to_contain_text(name)
    expect(page.get_by_text(f"The key “first key” of {name}")).to_be_visible()
    page.get_by_label("Person").fill(name)
    page.get_by_label("Person").press("Enter")
    expect(page.locator("tbody code")).to_have_text([f"PUT /api/collections/{name}"])


def test_anyone_makes_a_key_of_their_own_but_is_kept_out_of_administration(page, stack, owner):
    page.goto("/#/keys")
    press(page, "New key")
    page.get_by_label("Label").fill("reports")
    page.get_by_label("Write").uncheck()
    press(page, "Create")
    with Client(stack.url, page.get_by_label("The new key").input_value()) as reader:
        assert reader.me() == owner.me()
    press(page, "Done")
    expect(page.get_by_role("row").filter(has_text="reports").get_by_role("cell").nth(1)).to_have_text("read")

    page.goto("/#/admin/users")
    expect(page.get_by_role("alert")).to_contain_text("Only an administrator")
