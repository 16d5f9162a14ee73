import json
import uuid


def test_settings_are_set_shown_overridden_and_reset(citewell, admin):
    name = admin.put_collection(f"cli-{uuid.uuid4().hex[:12]}").name
    admin.wait(admin.upload(name, b"Dogs are welcome in the office.", name="pets.txt"))
    shown = citewell("collections", "settings", name, "--mode", "keyword", "--strict", "--passages", 2).stdout
    assert {"mode: keyword", "strict: true", "rerank: the server's default"} <= set(shown.splitlines())
    assert "Nothing matches" in citewell("search", "puppy", "-c", name).stdout
    asked = citewell("ask", "puppy", "-c", name, "--mode", "vector", "--no-llm", "--json")
    assert json.loads(asked.stdout)["backend"] != "tantivy"
    left = json.loads(citewell("collections", "settings", name, "--reset", "mode", "--json").stdout)
    assert (left["mode"], left["passages"]) == ("hybrid", 2)
    citewell("collections", "settings", name, "--reset", "colour", status=2)
