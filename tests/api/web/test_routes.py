import re

import httpx2


def test_the_page_needs_no_key_and_may_load_only_from_its_own_host(stack):
    response = httpx2.get(stack.url, timeout=120)
    assert "<title>Citewell</title>" in response.text
    directives = dict(each.split(" ", 1) for each in response.headers["Content-Security-Policy"].split("; "))
    assert directives["default-src"] == "'none'"
    assert {value for name, value in directives.items() if name.endswith("-src")} == {"'none'", "'self'"}


def test_every_file_that_the_page_names_is_served(stack):
    with httpx2.Client(base_url=stack.url, timeout=120) as browser:
        paths = re.findall(r'(?:src|href)="(.*?)"', browser.get("/").text)
        assert {browser.get(path).status_code for path in paths} == {200}
        assert browser.get("/static/%2e%2e/app.py").status_code == 404


def test_an_excerpt_counts_code_points_and_is_only_for_readers(owner, new_user, shelf):
    document = owner.wait(owner.upload(shelf, b"\xf0\x9f\x90\x9d Bees need water.", name="bees.txt"))
    path = f"/api/documents/{document.id}/excerpt"
    found = owner.http.get(path, params={"start": 2, "count": 4}).json()
    plain = {"last_page": None, "tables": []}
    assert found == {"version": 1, "start": 2, "end": 6, "text": "Bees", "length": 18, **plain}
    beyond = owner.http.get(path, params={"start": 99}).json()
    assert (beyond["start"], beyond["end"], beyond["text"]) == (18, 18, "")
    assert new_user().http.get(path).status_code == 404


def test_an_excerpt_from_the_middle_of_a_sheet_has_whole_rows_and_their_columns(owner, shelf):
    sheet = "part,note,price\n" + "".join(f"bolt {n},,{n}.50\n" for n in range(30))
    document = owner.wait(owner.upload(shelf, sheet.encode(), name="parts.csv"))
    text = owner.text(document.id)
    window = {"start": text.index("lt 20"), "count": 25, "tables": True}
    found = owner.http.get(f"/api/documents/{document.id}/excerpt", params=window).json()
    [table] = found["tables"]
    assert table["columns"] == ["part", "note", "price"]
    assert [(row["number"], [text[a:b] for a, b in row["cells"]]) for row in table["rows"]] == [
        (22, ["bolt 20", "", "20.50"]),
        (23, ["bolt 21", "", "21.50"]),
    ]
    assert found["text"] == text[table["rows"][0]["start"] : table["rows"][1]["end"]]
