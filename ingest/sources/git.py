"""A branch of a git repository. Its last commit is fetched into a bare one, and nothing is checked out."""

import base64
import os
import re
from collections.abc import Generator
from contextlib import closing
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, unquote

from citewell import programs
from citewell.errors import Invalid
from ingest.parsers import format_of
from ingest.patterns import document_name
from ingest.sources.origin import Item, Place, bad_item, outage
from ingest.sources.program import Program, records
from ingest.sources.proxy import Proxy

_BRANCH = re.compile(r"(?!.*\.\.)\w[\w./+@#-]*")
_TIP = "refs/heads/tip"
# Forges show these as pages, and by line only when asked for the plain file.
_RENDERED = ("markdown", "rst", "csv")
# Another user's repository may be fetched from. The program that serves it reads this from a file alone.
_CONFIG = "[safe]\n\tdirectory = *\n"


class Git:
    def __init__(self, place: Place) -> None:
        self._place = place
        if place.location.startswith(("ssh://", "git@")):
            raise Invalid("location: SSH is not supported. Give the HTTPS URL.", code="invalid_location")
        self._url = place.url(("https", "http", "file"), "https://example.com/team/handbook.git")
        place.check_credentials(("username", "password", "token"))
        if place.branch and not _BRANCH.fullmatch(place.branch):
            raise Invalid(f"branch: {place.branch!r} is not the name of a branch.")
        if self._url.scheme != "file":
            place.guard.check_host(self._url.hostname)
        elif self._url.netloc or not self._url.path.startswith("/"):
            raise Invalid("location: a local repository is file:///FULL/PATH.", code="invalid_location")
        else:
            place.guard.path(Path(unquote(self._url.path)))
        self._proxy = Proxy(place.guard)

    def items(self) -> Generator[Item, None, None]:
        self._update()
        changed_at = datetime.fromtimestamp(int(self._run("log", "-1", "--format=%ct", _TIP)), UTC)
        with closing(self._git.output(["ls-tree", "-r", "-z", _TIP], outage)) as listing:
            for line in records(listing, b"\0"):
                facts, _, path = line.partition(b"\t")
                mode, _, blob = facts.decode().split()
                name = document_name(os.fsdecode(path))
                if mode.startswith("100") and self._place.wants(name):  # Neither a link nor a submodule.
                    url = self._link(os.fsdecode(path))
                    yield Item(
                        name=name, key=blob, mark=blob, url=url, links_lines=bool(url), changed_at=changed_at
                    )

    def fetch(self, key: str, into: BinaryIO) -> None:
        if not (self._place.cache / "repository/FETCH_HEAD").exists():
            self._update()
        with closing(self._git.output(["cat-file", "blob", key], bad_item)) as parts:
            self._place.copy(parts, into)

    def close(self) -> None:
        self._proxy.close()

    def _update(self) -> None:
        address = self._local() if self._url.scheme == "file" else self._url.geturl()
        self._run("init", "--quiet", "--bare", "--template=")
        for left_by_a_crash in self._place.cache.glob("repository/**/*.lock"):
            left_by_a_crash.unlink()
        wanted = f"refs/heads/{self._place.branch}" if self._place.branch else "HEAD"
        options = ["--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules"]
        self._run("fetch", *options, "--", address, f"+{wanted}:{_TIP}")

    def _local(self) -> str:
        """A repository can point at others in several ways, each of which could lead past the guard."""
        folder = self._place.guard.path(Path(unquote(self._url.path)))
        folder = self._place.guard.path(folder / ".git") if (folder / ".git").exists() else folder
        for part in ("objects", "objects/pack", "refs"):
            self._place.guard.path(folder / part)
        if not (folder / "HEAD").is_file() or not all((folder / p).is_dir() for p in ("objects", "refs")):
            raise outage(f"{self._place.location} is not a git repository, or is a linked worktree.")
        if any((folder / part).exists() for part in (".git", "commondir", "objects/info/alternates")):
            raise outage(f"{self._place.location} borrows from another repository. Name that one.")
        return folder.as_uri()

    def _link(self, path: str) -> str | None:
        url = self._place.linked(path)
        if url is None and self._url.scheme != "file":
            project = f"{self._url.scheme}://{self._url.netloc}{self._url.path.rstrip('/')}"
            blob = "-/blob" if "gitlab" in self._url.netloc else "blob"
            rest = quote(f"{self._place.branch or 'HEAD'}/{path}", errors="replace")
            url = f"{project.removesuffix('.git')}/{blob}/{rest}"
        is_rendered = (found := format_of(path)) is not None and found.reader in _RENDERED
        return url and url + "?plain=1" * is_rendered

    def _run(self, *arguments: str) -> bytes:
        return b"".join(self._git.output(arguments, outage))

    @cached_property
    def _git(self) -> Program:
        cache, given = self._place.cache, self._place.credentials
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        (cache / "config").write_text(_CONFIG)
        password = given.get("token") or given.get("password") or ""
        login = base64.b64encode(f"{given.get('username', 'git')}:{password}".encode()).decode()
        config = {
            "http.proxy": self._proxy.url,
            # Git would send the credentials on to wherever a redirect points.
            "http.followRedirects": "false" if password else "initial",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
            "gc.autoDetach": "false",
            "gc.pruneExpire": "now",
        } | ({"http.extraHeader": f"Authorization: Basic {login}"} if password else {})
        env = {
            "GIT_DIR": str(cache / "repository"),
            "GIT_CONFIG_GLOBAL": str(cache / "config"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ALLOW_PROTOCOL": "file" if self._url.scheme == "file" else "http:https",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_NO_LAZY_FETCH": "1",
            "GIT_CONFIG_COUNT": str(len(config)),
        }
        for number, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return Program(programs.git(self._place.settings), env, (password, login), self._proxy)
