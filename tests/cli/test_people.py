import json
import uuid

import pytest

from citewell import Client, Forbidden, Unauthorized


def test_a_user_is_made_given_a_collection_and_disabled(citewell, stack):
    name = f"user-{uuid.uuid4().hex[:12]}"
    with Client(stack.url, citewell("users", "add", name).stdout.strip()) as user:
        citewell("users", "set", name, "--groups", "legal, buyers")
        assert set(user.me().groups) == {"legal", "buyers"}
        citewell("collections", "set", name)
        citewell("collections", "set", name, "--owner", name)
        assert user.collection(name).role == "owner"
        assert "disabled" in citewell("users", "set", name, "--disable").stdout
        with pytest.raises(Unauthorized):
            user.me()
    [listed] = [
        each for each in json.loads(citewell("users", "list", "--json").stdout) if each["name"] == name
    ]
    assert (listed["disabled"], len(listed["groups"])) == (True, 2)


def test_a_key_is_made_rotated_and_revoked(citewell, stack):
    label = "reports, " * 10 + "wider than a terminal"
    made = json.loads(citewell("keys", "add", label, "--scopes", "read", "--days", "7", "--json").stdout)
    rotated = json.loads(citewell("keys", "rotate", made["id"], "--json").stdout)
    assert rotated["expires_at"] == made["expires_at"] is not None
    with Client(stack.url, made["key"]) as old, Client(stack.url, rotated["key"]) as new:
        with pytest.raises(Unauthorized):
            old.me()
        with pytest.raises(Forbidden, match="write"):
            new.put_collection("reports")
        citewell("keys", "revoke", rotated["id"])
        with pytest.raises(Unauthorized):
            new.me()
    [line] = [line for line in citewell("keys", "list").stdout.splitlines() if rotated["id"] in line]
    assert "revoked" in line
    assert label in line


def test_a_budget_is_set_and_usage_is_printed(citewell, stack):
    name = f"user-{uuid.uuid4().hex[:12]}"
    key = citewell("users", "add", name).stdout.strip()
    assert "5,000 tokens a day" in citewell("users", "set", name, "--daily-tokens", "5000").stdout
    with Client(stack.url, key) as user:
        user.ask(user.put_collection(name).name, "What is the rent?")
    printed = citewell("usage", key=key).stdout
    assert [name, name, "1", "1", "0", "0", "0"] in [line.split()[:7] for line in printed.splitlines()]
    assert "has used 0 of 5,000 tokens" in printed
    assert f'"{name}",1,1,0,0,0' in citewell("usage", "--by", "user", "--user", name, "--csv").stdout
    citewell("users", "set", name, "--daily-tokens", "default")
    assert json.loads(citewell("usage", "--json", key=key).stdout)["budgets"] == []
    citewell("usage", "--by", "week", status=2)
