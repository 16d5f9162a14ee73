import os

import pytest

from citewell.errors import Invalid
from cli.folders import list_files
from cli.manifest import read_manifest
from ingest.patterns import Patterns


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("text")


def test_names_are_paths_from_the_folder_without_hidden_or_unreadable_files(tmp_path):
    make(tmp_path, "a.md", "sub/B.TXT", "cafe\u0301.txt", ".git/c.txt", "~$open.docx", "film.mp4")
    os.mkfifo(tmp_path / "pipe.txt")
    listing = list_files([tmp_path], Patterns())
    assert [file.name for file in listing.files] == ["a.md", "caf\xe9.txt", "sub/B.TXT"]
    assert listing.unsupported == ("film.mp4",)


def test_patterns_work_as_in_gitignore(tmp_path):
    make(tmp_path, "a.md", "b.txt", "deep/c.md", "drafts/d.md")
    listing = list_files([tmp_path], Patterns(include=["*.md"], exclude=["drafts/"]))
    assert [file.name for file in listing.files] == ["a.md", "deep/c.md"]


def test_two_files_never_silently_become_one_document(tmp_path):
    make(tmp_path, "2025/lease.md", "2026/lease.md")
    with pytest.raises(Invalid, match="would both be"):
        list_files([tmp_path / "2025", tmp_path / "2026"], Patterns())
    assert len(list_files([tmp_path / "2025", tmp_path / "2025/lease.md"], Patterns()).files) == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_manifest_saved_on_windows_reads_the_same(tmp_path, encoding):
    path = tmp_path / "manifest.json"
    path.write_text('{\r\n"sub\\\\é.md": {"readers": null}}', encoding=encoding)
    assert read_manifest(path) == {"sub/é.md": {"readers": None}}


def test_a_misspelt_manifest_field_is_named(tmp_path):
    (tmp_path / "manifest.json").write_text('{"a.md": {"reader": []}}')
    with pytest.raises(Invalid, match=r"a\.md\.reader"):
        read_manifest(tmp_path / "manifest.json")


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    make(tmp_path, "docs/a.md", "legal/b.md")
    (tmp_path / "docs/law").symlink_to(tmp_path / "legal")
    (tmp_path / "legal/back").symlink_to(tmp_path / "docs")
    assert [file.name for file in list_files([tmp_path / "docs"], Patterns()).files] == ["a.md", "law/b.md"]


@pytest.mark.parametrize(("target", "cause"), [("unmounted", "is not there"), (".", "itself")])
def test_a_link_that_cannot_be_followed_does_not_look_like_an_empty_folder(tmp_path, target, cause):
    make(tmp_path, "docs/a.md")
    (tmp_path / "docs/law").symlink_to(tmp_path / target)
    with pytest.raises(Invalid, match=cause):
        list_files([tmp_path / "docs"], Patterns())
    assert len(list_files([tmp_path / "docs"], Patterns(exclude=["law/"])).files) == 1


def test_what_systems_and_editors_leave_in_a_folder_is_passed_over(tmp_path):
    for name in (
        "lease.txt",
        "~$lease.docx",
        "Thumbs.db",
        "desktop.ini",
        "~WRL0001.tmp",
        "__MACOSX/lease.txt",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("Text.")
    listing = list_files([tmp_path], Patterns())
    assert ([file.name for file in listing.files], listing.unsupported) == (["lease.txt"], ())
