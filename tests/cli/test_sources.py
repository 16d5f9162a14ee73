import json
import uuid

from tests.origins import website, write


def test_a_website_is_added_asked_synced_and_deleted(citewell, tmp_path):
    collection = "-c", f"cli-{uuid.uuid4().hex[:12]}"
    everyone = "--readers", "everyone"
    write(tmp_path, {"index.html": "<p>The ferry leaves at nine.</p>"})
    with website(tmp_path) as site:
        added = citewell("sources", "add", "ferry", "website", f"{site.url}/docs/", *collection)
        assert "Documents: 1." in added.stdout and "Only administrators" in added.stderr
        assert (
            f"{site.url}/docs/ (changed 20"
            in citewell("ask", "When does the ferry leave?", *collection).stdout
        )
        opened = citewell("sources", "add", "ferry", "website", f"{site.url}/docs/", *collection, *everyone)
        assert "see nothing until" in opened.stderr
        assert citewell("sources", "test", "ferry", *collection).stdout == "index.html\n"
    assert "cannot be reached" in citewell("sources", "sync", "ferry", *collection, status=1).stderr
    [source] = [s for s in json.loads(citewell("sources", "list", "--json").stdout) if s["name"] == "ferry"]
    assert (source["status"], source["counts"]["documents"]) == ("failed", 1)
    citewell("sources", "delete", "ferry", *collection)
    assert "ferry" not in citewell("sources", "list").stdout
