import json
import uuid

from playwright.sync_api import expect

from tests.browser import ask, press

MARKUP = '<img src="x" onerror="alert(1)">'


def row(page, name):
    return page.get_by_role("row").filter(has_text=name)


def test_a_folder_is_uploaded_and_a_failure_says_why(page, owner, tmp_path):
    (folder := tmp_path / "papers").mkdir()
    (folder / "lease.md").write_text("The rent is 900 euros a month.")
    (folder / "torn.pdf").write_text("%PDF-1.4 and no more")
    for clutter in (".DS_Store", "~$lease.docx", "Thumbs.db"):
        (folder / clutter).write_text("clutter")
    name = f"Lease papers {uuid.uuid4().hex[:8]}"

    page.goto("/#/library")
    press(page, "New collection")
    page.get_by_label("Name").fill("HR / Legal")
    press(page, "Create")
    expect(page.get_by_role("dialog")).to_contain_text("'HR / Legal' cannot name a collection")
    page.get_by_label("Name").fill(name)
    press(page, "Create")
    page.locator("input[webkitdirectory]").set_input_files(folder)
    expect(row(page, "papers/lease.md")).to_contain_text("Ready")
    expect(row(page, "papers/torn.pdf")).to_contain_text("Failed")
    lease, torn = owner.documents(name)
    expect(row(page, "papers/torn.pdf")).to_contain_text(torn.error.message)

    with page.expect_response("**/retry") as retried:
        press(page, "Retry papers/torn.pdf")
    assert retried.value.status == 202
    press(page, "Delete papers/torn.pdf")
    press(page.get_by_role("dialog"), "Delete")
    expect(row(page, "papers/torn.pdf")).to_have_count(0)
    assert list(owner.documents(name)) == [lease]


def test_a_dropped_file_is_shared_replaced_and_edited(page, owner, shelf):
    page.goto(f"/#/library/{shelf}")
    press(page, "Share")
    page.get_by_label("Readers: name").fill(owner.me().name[2:])
    expect(page.locator("datalist option").first).to_have_attribute("value", owner.principal)
    page.get_by_label("Readers: name").fill("group:no such team")
    press(page, "Save")
    expect(page.get_by_text("Shared with no such team")).to_be_visible()
    expect(page.get_by_text("no group of that name is known")).to_be_visible()

    drop = page.evaluate_handle("new DataTransfer()")
    drop.evaluate("drop => drop.items.add(new File(['The rent is 900 euros.'], 'lease.txt'))")
    page.get_by_text("Drop files or a folder here").dispatch_event("drop", {"dataTransfer": drop})
    page.get_by_role("link", name="lease.txt").click()
    text = page.get_by_role("region", name="Text")
    expect(text).to_contain_text("900 euros")
    newer = {"name": "other.txt", "mimeType": "text/plain", "buffer": b"The rent is 950 euros."}
    page.locator("input[type=file]").set_input_files(newer)
    expect(text).to_contain_text("950 euros")
    page.get_by_role("link", name="Version 1").click()
    expect(text).to_contain_text("900 euros")
    press(page, "Restore")
    press(page.get_by_role("dialog"), "Restore")
    expect(page.get_by_role("link", name="Version 3")).to_contain_text("Current")
    expect(text).to_contain_text("900 euros")

    press(page, "Edit metadata and readers")
    page.get_by_role("textbox", name="Metadata").fill('{"year": 2026')
    page.get_by_label("Only some").check()
    press(page, "Save")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("not JSON")
    page.get_by_role("textbox", name="Metadata").fill(json.dumps(metadata := {"account": 10**19 + 1}))
    press(page, "Save")
    expect(page.get_by_role("definition").last).to_have_text("10000000000000000001")
    [lease] = owner.documents(shelf)
    assert (lease.name, lease.version, lease.metadata, lease.readers) == ("lease.txt", 3, metadata, ())


def test_an_upload_asks_before_it_replaces_and_accounts_for_every_file(page, owner, shelf):
    def choose(*names):
        files = [{"name": name, "mimeType": "text/plain", "buffer": b"New text."} for name in names]
        page.locator("input[multiple]").set_input_files(files)

    def versions():
        return {document.name: document.version for document in owner.documents(shelf)}

    owner.upload(shelf, b"Old text.", name="a.txt")
    page.goto(f"/#/library/{shelf}")
    choose("a.txt")
    press(page, "Keep both")
    expect(page.get_by_text("Kept under a new name (1): a (2).txt")).to_be_visible()
    assert versions() == {"a.txt": 1, "a (2).txt": 1}
    choose("a.txt")
    press(page, "Replace")
    expect(page.get_by_text("Replaced (1): a.txt")).to_be_visible()
    assert versions() == {"a.txt": 2, "a (2).txt": 1}

    held = []
    page.route("**/documents?*replace=*", lambda route: held.append(route))
    choose(*(f"{number}.txt" for number in range(8)))
    press(page, "Cancel the rest")
    expect(page.get_by_text("Cancelled (5)")).to_be_visible()
    for route in held:
        route.continue_()
    expect(page.get_by_text("Uploaded 3 of 8 files")).to_be_visible()

    press(page, "Upload the rest")
    page.once("dialog", lambda warning: warning.accept())
    page.reload()
    expect(page.get_by_text("reloaded with 5 files not yet stored")).to_be_visible()


def test_an_older_tab_undoes_no_one_elses_change(page, owner, shelf):
    def is_refused():
        press(page, "Save")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("has changed")
        press(page, "Cancel")

    owner.put_collection(shelf, readers=["user:leaver"])
    lease = owner.wait(owner.upload(shelf, b"The rent is 900 euros.", name="lease.txt"))
    page.goto(f"/#/library/{shelf}")
    press(page, "Share")
    owner.put_collection(shelf, readers=[])
    is_refused()

    page.goto(f"/#/documents/{lease.id}")
    press(page, "Rename")
    page.get_by_role("dialog").get_by_role("textbox").fill("rent.txt")
    press(page, "Save")
    expect(page.get_by_role("heading", name="rent.txt")).to_be_visible()
    press(page, "Edit metadata and readers")
    owner.edit(lease.id, readers=[])
    page.get_by_role("textbox", name="Metadata").fill('{"year": 2026}')
    is_refused()
    assert (owner.collection(shelf).readers, owner.document(lease.id).readers) == ((), ())

    owner.delete(lease.id)
    page.locator("input[type=file]").set_input_files(
        {"name": "a.txt", "mimeType": "text/plain", "buffer": b"New."}
    )
    expect(page.get_by_text("There is no such document").first).to_be_visible()
    assert list(owner.documents(shelf)) == []


def test_the_delete_dialog_counts_hidden_documents(page, owner, shelf, new_user):
    writer = new_user()
    owner.put_collection(shelf, writers=[writer.principal])
    for name, readers in (("a.txt", None), ("b.txt", []), ("c.txt", [])):
        writer.upload(shelf, b"Text.", name=name, readers=readers)
    page.goto(f"/#/library/{shelf}")
    press(page, "Delete the collection")
    expect(page.get_by_role("dialog")).to_contain_text("3 documents (2 hidden from you)")


def test_a_long_list_comes_a_page_at_a_time(page, owner, shelf):
    owner.upload_records(shelf, [{"name": f"note-{n:02}", "text": "A note."} for n in range(52)])
    page.goto(f"/#/library/{shelf}")
    names = page.get_by_role("link", name="note-")
    expect(names).to_have_count(50)
    press(page, "Next")
    expect(names).to_have_text(["note-50", "note-51"])
    for go_back in (page.go_back, page.get_by_role("link", name=shelf).click):
        names.last.click()
        expect(page.get_by_role("heading", name="note-51")).to_be_visible()
        go_back()
        expect(names).to_have_text(["note-50", "note-51"])
    page.get_by_label("Find by name").fill("-07")
    expect(names).to_have_text(["note-07"])


def test_markup_in_a_name_and_in_text_stays_text_on_every_page(page, owner, shelf):
    name, sentence = "<img src=x onerror=alert(1)>.txt", f"The gate code is 4711 {MARKUP} <script>1</script>."
    owner.wait(owner.upload(shelf, sentence.encode(), name=name, metadata={MARKUP: MARKUP}))

    def shows(*texts):
        for text in texts:
            expect(page.get_by_role("main")).to_contain_text(text)
        assert page.locator("main :is(img, script)").count() == 0

    page.goto(f"/#/library/{shelf}")
    shows(name)
    page.get_by_role("link", name=name).click()
    shows(name, sentence)
    page.goto(f"/#/search?collection={shelf}&q=gate")
    shows("1 passage", name, sentence)
    page.goto(f"/#/ask?collection={shelf}")
    ask(page, "What is the gate code?").get_by_role("button", name="Source 1").click()
    shows("Characters", name, sentence)
    page.get_by_role("link", name="Why this answer").click()
    shows("Retrieved", name, sentence)
