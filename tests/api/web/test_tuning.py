from playwright.sync_api import expect
from typer.testing import CliRunner

from cli.main import create_app
from tests.browser import press


def test_the_page_and_the_command_say_why_a_small_collection_is_not_tuned(
    stack, page, owner, shelf, tmp_path
):
    def tune(*arguments):
        environment = {"CITEWELL_URL": stack.url, "CITEWELL_API_KEY": owner.key}
        return CliRunner().invoke(create_app(), ["tune", "-c", shelf, *arguments], env=environment)

    owner.wait(owner.upload(shelf, b"Rent is due on Monday.", name="lease.txt"))
    page.goto(f"/#/library/{shelf}/review?show=tuning")
    press(page, "Tune search")
    press(page, "Start")
    expect(page.get_by_text("There is too little to learn from")).to_be_visible()
    assert owner.wait_for_tuning(shelf).status == "no_gain"

    (queries := tmp_path / "judged.jsonl").write_text('{"query": "rent", "relevant": ["lease.txt"]}')
    assert "Passages: 1. Judged queries: 1." in tune("--queries", str(queries)).stdout
    assert tune("--rollback").exit_code == 1
