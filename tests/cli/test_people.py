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
    made = json.loads(citewell("keys", "add", "reports", "--scopes", "read", "--days", "7", "--json").stdout)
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
