"""Real Chromium, from PATH or CITEWELL_TEST_CHROMIUM, watched for what the web app promises never to do."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

# Or Chromium calls its maker's servers as it starts.
QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)
PATIENCE_MS = 120_000


@contextmanager
def chromium():
    """Playwright holds the thread's event loop, so this must end before a test that runs one of its own."""
    program = os.environ.get("CITEWELL_TEST_CHROMIUM") or shutil.which("chromium")
    assert program, "Put chromium on PATH, or give its path in CITEWELL_TEST_CHROMIUM."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as driver, driver.chromium.launch(executable_path=program, args=QUIET) as browser:
        yield browser


@contextmanager
def watched_page(browser, url):
    """A page with no cookies. It fails if a script throws, breaks the policy, or asks another host."""
    problems = []

    def on_request(request):
        if not request.url.startswith((f"{url}/", "data:")):
            problems.append(request.url)

    def on_console(message):
        # Chromium logs each refusal by the API too, and those are for the page to show.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            problems.append(message.text)

    with browser.new_context(base_url=url, permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("request", on_request)
        page.on("console", on_console)
        page.on("pageerror", lambda error: problems.append(error.stack))
        yield page
    assert problems == []


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def ask(page, question):
    """Type a question, and give the turn that it starts."""
    box = page.get_by_label("Question", exact=True)
    box.fill(question)
    earlier = page.get_by_role("article").count()
    box.press("Enter")
    return page.get_by_role("article").nth(earlier)
