import json
import random

WORDS = "rent notice tenant repair boiler deposit garden key month landlord insurance roof window pet".split()  # noqa: SIM905


def write_set(folder):
    rng = random.Random(0)

    def lines(count, length):
        rows = ({"_id": str(n), "text": " ".join(rng.choices(WORDS, k=length)) + "."} for n in range(count))
        return "\n".join(map(json.dumps, rows))

    (folder / "corpus.jsonl").write_text(lines(30, 20))
    (folder / "queries.jsonl").write_text(lines(4, 3))
    (folder / "qrels").mkdir()
    judged = "".join(f"{n}\t{n}\t1\n" for n in range(4))
    (folder / "qrels/test.tsv").write_text(f"query-id\tcorpus-id\tscore\n{judged}")


def test_it_measures_on_a_stack_of_its_own_and_leaves_the_users_alone(tmp_path, stack, admin):
    write_set(tmp_path)
    before = admin.collections(unlisted=True)
    parts = [
        "--only=bulk",
        "--only=search",
        "--only=answers",
        "--only=narrowed",
        "--only=loading",
        "--only=gpu",
    ]
    done = stack.run("bench", "speed", tmp_path, *parts, "--chunks=500", "--small=30", "--json")
    assert done.returncode == 0, done.stderr

    measured = json.loads(done.stdout)["parts"]
    search = {figure["name"]: figure["value"] for figure in measured["search"]["figures"]}
    assert measured["search"]["title"] == "Hybrid search, 500 chunks"
    assert search["Vector recall@10"] >= 0.95  # Half precision may swap the tenth and the eleventh.
    assert {"embed", "keyword", "vector", "access"} <= measured["search"]["stages"].keys()
    narrowed = {figure["name"]: figure["value"] for figure in measured["narrowed"]["figures"]}
    assert narrowed["Vector recall@10, filter"] == narrowed["Vector recall@10, access rule"] >= 0.95
    assert "catch_up" in measured["loading"]["stages"]
    assert measured["gpu"]["figures"] or "Not measured" in measured["gpu"]["note"]
    assert measured["bulk"]["stages"].keys() == {"upload", "parse", "embed"}
    assert "draft" in measured["answers"]["stages"]
    assert admin.collections(unlisted=True) == before
