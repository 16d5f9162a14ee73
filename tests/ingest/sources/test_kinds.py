"""What is particular to each kind of source."""

import json
import subprocess
from urllib.parse import parse_qs

import pytest

from citewell.errors import Busy, CitewellError
from ingest.sources import remote
from tests.origins import Space, commit, http_server, rclone_server, website, write


def page(text, *links, head=""):
    return f"<html><head>{head}</head><p>{text}</p>" + "".join(f'<a href="{each}">x</a>' for each in links)


def test_a_crawl_keeps_to_its_prefix_and_to_robots_and_downloads_nothing_twice(opened, root):
    links = ["a#part", "/blog/", "../up", "private/b.html", "gone", "hidden", "logo.png", "mailto:a@b.test"]
    write(root, {"index.html": page("Home", *links), "a": page("A", "deep/c.txt", "./"), "deep/c.txt": "C."})
    write(root, {"private/b.html": page("B"), "robots.txt": "User-agent: *\nDisallow: /docs/private/"})
    write(root, {"hidden": page("H", head='<meta name="robots" content="noindex">'), "logo.png": "PNG"})
    with website(root) as site:
        site.replies["/docs"] = 301, {"Location": "/docs/"}, ""
        origin = opened("website", f"{site.url}/docs")
        first = origin.listed()
        assert {name: item.url.removeprefix(site.url) for name, item in first.items()} == {
            "index.html": "/docs/",
            "a.html": "/docs/a",
            "deep/c.txt": "/docs/deep/c.txt",
        }
        assert not {"/blog/", "/up", "/docs/private/b.html"} & dict(site.log).keys()
        site.log.clear()
        assert origin.listed() == first
        assert [path for path, status in site.log if status == 200] == ["/robots.txt"]

        site.replies["/docs/a"] = 500, {}, ""
        keys = [item.key for item in first.values()]
        found = opened("website", f"{site.url}/docs/", known_keys=lambda: keys).listed()
        assert "500" in found["a.html"].problem and found["deep/c.txt"] == first["deep/c.txt"]

        with pytest.raises(CitewellError, match="MAX_SOURCE_PAGES"):
            opened("website", f"{site.url}/docs/", limits={"max_source_pages": 2}).listed()
        site.replies["/docs/a"] = 429, {"Retry-After": "7200"}, ""
        with pytest.raises(Busy) as busy:
            origin.listed()
        assert busy.value.retry_after == 7200
        site.replies["/robots.txt"] = 500, {}, ""
        with pytest.raises(CitewellError, match=r"robots\.txt"):
            origin.listed()


def test_a_sitemap_that_goes_missing_takes_no_page_with_it(opened, root):
    write(root, {"a.txt": "A."})
    with website(root) as site:
        part = f"<sitemapindex><sitemap><loc>{site.url}/docs/sitemap.xml</loc></sitemap></sitemapindex>"
        site.replies["/docs/all.xml"] = 200, {}, part
        origin = opened("website", f"{site.url}/docs/all.xml", known_keys=lambda: [f"{site.url}/docs/a.txt"])
        [item] = origin.items()
        site.replies["/docs/sitemap.xml"] = 404, {}, ""
        for _ in range(2):
            assert origin.listed()["a.txt"] == item


def test_git_follows_its_branch_and_leaves_out_links(opened, root):
    write(root, {"guide.md": "Main."})
    (root / "link.md").symlink_to("/etc/hostname")
    commit(root)
    subprocess.run(["git", "branch", "release/1"], cwd=root, check=True)
    write(root, {"guide.md": "Newer."})
    commit(root)
    origin = opened("git", root.as_uri(), branch="release/1", link="https://forge.test/a/blob/release/1/")
    [item] = origin.items()
    assert (origin.read(item), item.url) == ("Main.", "https://forge.test/a/blob/release/1/guide.md?plain=1")


def test_git_fetches_over_http_with_a_token(opened, root):
    write(root, {"src/a b.py": "x = 1"})
    commit(root)

    def answer(path, headers, body=b""):
        if headers["Authorization"] != "Basic Z2l0OnRvay0x":
            return 403, {}, ""
        serve = ["git", "upload-pack", "--stateless-rpc", root]
        if "info/refs" in path:
            refs = b"001e# service=git-upload-pack\n0000" + subprocess.check_output(
                [*serve, "--advertise-refs"]
            )
            return 200, {"Content-Type": "application/x-git-upload-pack-advertisement"}, refs
        return 200, {}, subprocess.run(serve, input=body, capture_output=True).stdout

    with http_server(answer) as forge:
        origin = opened("git", f"{forge.url}/team/app.git", credentials={"token": "tok-1"})
        [item] = origin.items()
        assert (origin.read(item), item.url) == ("x = 1", f"{forge.url}/team/app/blob/HEAD/src/a%20b.py")
        with pytest.raises(CitewellError, match="403"):
            opened("git", f"{forge.url}/team/app.git", credentials={"token": "tok-2"}).listed()


def test_a_wrong_password_is_an_error_that_does_not_repeat_it(opened, root):
    with rclone_server("webdav", root) as (location, credentials), pytest.raises(CitewellError) as failure:
        opened("remote", location, credentials=credentials | {"pass": "hunter2"}).listed()
    assert "401" in failure.value.message and "hunter2" not in failure.value.message


def test_a_refreshed_token_is_stored_and_used_next(opened, monkeypatch):
    """Only the token's server is there. The resolver knows no other name, so Box itself is never asked."""
    sent, stored = [], []

    def refresh(path, headers, body):
        sent.extend(parse_qs(body.decode())["refresh_token"])
        token = {"access_token": "a", "refresh_token": f"%r{len(sent)}", "expires_in": 1}
        return 200, {"Content-Type": "application/json"}, json.dumps(token)

    def resolver(host):
        if host != "127.0.0.1":
            raise OSError
        return [host]

    monkeypatch.setitem(remote.OPTIONS, "box", "token token_url")
    monkeypatch.setattr(remote, "_FLAGS", (*remote._FLAGS, "--low-level-retries=1"))
    token = json.dumps({"access_token": "a", "refresh_token": "%r0", "expiry": "2020-01-01T00:00:00Z"})
    with http_server(refresh) as server:
        given = {"token": token, "token_url": server.url}
        origin = opened(
            "remote", "box://", credentials=given, keep_credentials=stored.append, resolver=resolver
        )
        for _ in range(2):
            with pytest.raises(CitewellError, match="does not resolve"):
                origin.listed()
    assert sent == ["%r0", "%r1"]
    assert [json.loads(each["token"])["refresh_token"] for each in stored] == ["%r1", "%r2"]


def test_confluence_gives_each_level_of_restriction_and_closes_what_it_cannot_map(opened):
    code = '<ac:parameter ac:name="language">sh</ac:parameter><ac:plain-text-body><![CDATA[a < b]]>'
    many = ["user:a", "user:b", "user:c"]
    space = Space(
        {
            "1": {"title": "Home", "body": f"{code}</ac:plain-text-body>"},
            "2": {"title": "HR", "type": "folder", "parent": "1", "readers": ["group:hr"]},
            "3": {"title": "Pay", "body": "", "parent": "2", "readers": many, "files": {"pay.csv": "a,b"}},
            "4": {"title": "Board", "body": "", "readers": ["user:"]},
        },
        is_cloud=True,
    )
    with http_server(space) as wiki:
        origin = opened(
            "confluence", f"{wiki.url}/wiki/spaces/HR/overview", credentials={"token": "wiki-token"}
        )
        items = origin.listed()
        assert {name: item.restrictions for name, item in items.items()} == {
            "Home.html": [],
            "Pay.html": [["group:hr"], many],
            "Pay/pay.csv": [["group:hr"], many],
            "Board.html": [[]],
        }
        assert items["Pay.html"].url == f"{wiki.url}/wiki/spaces/HR/pages/3"
        assert origin.read(items["Home.html"]).endswith("<h1>Home</h1><pre>a &lt; b</pre>")
        assert origin.read(items["Pay/pay.csv"]) == "a,b"
        space.broken = "/2/restriction"
        assert origin.listed()["Pay.html"].restrictions == [[], many]
        space.broken = "cursor"
        with pytest.raises(CitewellError, match="500"):
            origin.listed()
