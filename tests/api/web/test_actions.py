import re

from playwright.sync_api import expect

from tests.api.actions.desk import open_desk
from tests.browser import ask, press, watched_page
from tests.tool_server import Shop


def test_a_server_is_registered_and_a_call_is_edited_approved_and_cited(browser, llm_stack, llm_admin, llm):
    with (
        Shop() as shop,
        open_desk(llm_stack, llm_admin, shop) as desk,
        watched_page(browser, llm_stack.url) as page,
    ):
        llm_admin.delete_tool_server(desk.name)
        page.request.post("/api/session", data={"key": llm_stack.key})
        page.goto("/#/admin/tools")
        press(page, "New tool server")
        form = page.get_by_role("dialog")
        form.get_by_label(re.compile("^Name")).fill(desk.name)
        form.get_by_label(re.compile("^URL")).fill(shop.url)
        press(form, "Save and list tools")
        server = page.get_by_role("listitem").filter(has_text=desk.name)
        tool = server.get_by_role("listitem").filter(has_text="Refund an order.")
        press(tool, "Review")
        expect(form.get_by_label(re.compile("^Read-only"))).not_to_be_checked()
        form.get_by_label("Users: name").fill(f"group:{desk.group}")
        press(form, "Approve")
        expect(tool).to_contain_text(f"For group:{desk.group}")

        page.context.clear_cookies()
        page.request.post("/api/session", data={"key": desk.key})
        page.goto("/")
        page.get_by_label("Actions").check()
        proposals = (desk.call("refund", number=number, euros=40) for number in ("A17\u202e", "B2"))
        desk.play(*proposals, says="Order A17 was refunded 25 euros. [1]")
        expect(ask(page, "Refund order A17.")).to_contain_text('"number": "A17\\u202e"')
        page.reload()
        turn = page.get_by_role("article")
        press(turn, "Edit")
        form.get_by_role("textbox").fill('{"number": "A17", "euros": "half"}')
        press(form, "Approve as edited")
        expect(form).to_contain_text("is not of type 'integer'")
        form.get_by_role("textbox").fill('{"number": "A17", "euros": 25}')
        press(form, "Approve as edited")
        expect(turn).to_contain_text('"number": "B2"')
        press(turn, "Reject")
        expect(turn).to_contain_text("so nothing was sent")
        turn.get_by_role("button", name=re.compile("^Source 1")).click()
        expect(page.get_by_role("complementary", name="Source").locator("mark")).to_have_text(
            "Order A17 was refunded 25 euros."
        )
        assert shop.calls == [("refund", {"number": "A17", "euros": 25})]
