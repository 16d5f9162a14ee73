import json
import uuid


def test_a_decline_is_sent_reviewed_and_answered_and_sync_spares_the_answer(citewell, tmp_path):
    name = f"review-{uuid.uuid4().hex[:12]}"
    key, within = citewell("users", "add", name).stdout.strip(), ("-c", name)
    citewell("collections", "set", name, "--readers", f"user:{name}")
    offer = citewell("ask", "How long is [probation]?", *within, key=key).stderr
    command = offer[offer.index("citewell rate") :].split()[1:]
    assert f"Sent to the owner of {name}" in citewell(*command, "--comment", "I start soon.", key=key).stderr

    shown, item = citewell("review", "show", *within).stdout, command[1]
    assert all(each in shown for each in ("probation (1)", "[probation]?", "I start soon.", item))
    case = json.loads(
        citewell("review", "case", item, "--correction", "six months", "--json", *within).stdout
    )
    assert case["answers"] == ["six months"]
    citewell("glossary", "add", "n/a", "not applicable", *within)
    assert "not applicable" in citewell("glossary", "list", *within).stdout
    citewell("glossary", "remove", "n/a", *within)
    citewell("review", "approve", "How long is probation?", "It is six months.", "--item", item, *within)
    (tmp_path / "menu.txt").write_text("Soup.")
    assert "Approved" not in citewell("sync", tmp_path, "--delete", "--dry-run", *within).stdout

    citewell("review", "done", item, *within)
    [subject] = json.loads(citewell("review", "show", "--done", "--json", *within).stdout)["declined"]
    assert subject["items"][0]["approved_id"]
    citewell("rate", item, "none", key=key)
    assert json.loads(citewell("review", "show", "--done", "--json", *within).stdout)["declined"] == []
