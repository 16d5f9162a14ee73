import re
import subprocess
import sys

import pytest

from cli.stack.environment import CODE_ROOT

DOCS = CODE_ROOT / "docs"
MANUAL = sorted(DOCS.rglob("*.md"))
PAGES = [*sorted(CODE_ROOT.glob("*.md")), *MANUAL]


def test_the_settings_page_is_what_the_settings_say():
    written = subprocess.check_output([sys.executable, CODE_ROOT / ".ci/settings.py"], text=True)
    assert (DOCS / "reference/settings.md").read_text() == written


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CODE_ROOT)))
def test_every_link_leads_to_a_file_and_heading(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_index_lists_every_page():
    listed = set(re.findall(r"\]\(([\w/-]+\.md)", (DOCS / "README.md").read_text()))
    assert listed | {"README.md"} == {str(page.relative_to(DOCS)) for page in MANUAL}
