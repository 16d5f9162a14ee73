"""A Confluence space, Cloud or Data Center: pages, blog posts and attachments, with their restrictions."""

import base64
import html
import json
import re
from collections.abc import Generator, Iterator
from datetime import datetime
from io import BytesIO
from typing import Any, BinaryIO
from urllib.parse import quote, unquote, urlencode

from citewell.errors import Invalid
from ingest.sources.http import Http, body_of
from ingest.sources.origin import Item, Place, bad_item, outage

Json = dict[str, Any]

PAGE_SIZE = 100
MAX_RESTRICTION_PAGES = 100
_EXAMPLE = "https://example.atlassian.net/wiki/spaces/KEY"
_SPACE = re.compile(r"(.*?)/(?:spaces|display)/([\w~.:@-]+)(?:/.*)?")
_RESTRICTIONS = "restrictions.read.restrictions.user,restrictions.read.restrictions.group"
# The parts of the storage format that an HTML reader would lose, or take for text.
_CDATA = re.compile(r"<!\[CDATA\[((?:[^\]]|\](?!\]>))*+)(?:\]\]>)?")
_TO_HTML = [
    (re.compile(r"<ac:(parameter|task-id|task-uuid|task-status)\b[^<>]*>[^<]*</ac:\1>"), ""),
    (re.compile(r"<(/?)ac:plain-text-body>"), r"<\1pre>"),
    (re.compile(r"<(/?)ac:(?:task|rich-text-body|layout-cell)>"), r"<\1div>"),
    (re.compile(r'<ri:page [^<>]*?ri:content-title="([^"<>]*)"[^<>]*>(?=\s*</ac:link>)'), r"\1"),
    (re.compile(r'<time datetime="([^"<>]*)"\s*/>'), r"\1"),
]


class Confluence:
    def __init__(self, place: Place) -> None:
        self._place = place
        url = place.url(("https", "http"), _EXAMPLE)
        if not (found := _SPACE.fullmatch(unquote(url.path))):
            raise Invalid(f"location: it must be a space's, such as {_EXAMPLE}.", code="invalid_location")
        place.check_credentials(("email", "token"))
        place.guard.check_host(url.hostname)
        self._base, self._space = f"{url.scheme}://{url.netloc}{quote(found[1])}", found[2]
        self._readers: dict[str, list[str] | None] = {}
        email, token = place.credentials.get("email"), place.credentials.get("token", "").strip()
        if not (token.isascii() and token.isprintable()):
            raise Invalid("credentials: the token holds characters that no token has.")
        login = (
            f"Basic {base64.b64encode(f'{email}:{token}'.encode()).decode()}" if email else f"Bearer {token}"
        )
        self._http = Http(place.guard, {"Authorization": login} if token else {})

    def items(self) -> Generator[Item, None, None]:
        self._readers.clear()
        pages: dict[str, tuple[str, list[list[str]]]] = {}
        for page in self._search("type in (page, blogpost)", f"version,ancestors,{_RESTRICTIONS}"):
            title = page["title"].replace("/", "-").lstrip(".")
            # Only a page's own title is unique in its space.
            name = title if title == page["title"] else f"{title} ({page['id']})"
            name = name if page["type"] == "page" else f"Blog/{title} ({page['id']})"
            pages[page["id"]] = name, self._restrictions(page)
            key = f"/rest/api/content/{quote(page['id'])}?expand=body.storage"
            yield from self._listed(page, f"{name}.html", key, pages[page["id"]][1])
        for file in self._search("type = attachment", "version,container"):
            if file["container"]["id"] in pages:
                folder, restrictions = pages[file["container"]["id"]]
                name = f"{folder}/{file['title'].replace('/', '-')}"
                # Cloud refuses API tokens at the link that it gives, and Data Center has that link alone.
                by_api = f"/rest/api/content/{file['container']['id']}/child/attachment/{file['id']}/download"
                key = f"{file['_links']['download']}\n{quote(by_api)}"
                yield from self._listed(file, name, key, restrictions)

    def fetch(self, key: str, into: BinaryIO) -> None:
        if key.endswith("?expand=body.storage"):
            # A rendered body would hold the pages that macros include, whoever may read those.
            page = self._json(key)
            try:
                markup = _as_html(page["title"], page["body"]["storage"]["value"])
            except (KeyError, TypeError):
                raise bad_item("Confluence gave the page without its text.") from None
            into.write(markup.encode(errors="replace"))
            return
        link, _, by_api = key.partition("\n")
        with self._http.get(self._url(link)) as reply:
            if reply.status_code != 401:
                self._place.copy(body_of(reply), into)
                return
        self._download(by_api, into)

    def close(self) -> None:
        self._http.close()

    def _listed(self, content: Json, name: str, key: str, restrictions: list[list[str]]) -> Iterator[Item]:
        if self._place.wants(name):
            yield Item(
                name=name,
                key=key,
                mark=f"{content['id']}:{content['version']['number']}",
                url=self._base + content["_links"]["webui"],
                changed_at=datetime.fromisoformat(content["version"]["when"]),
                restrictions=restrictions,
            )

    def _search(self, condition: str, expand: str) -> Iterator[Json]:
        cql = f'space = "{self._space}" and {condition} order by created'
        path = "/rest/api/content/search?" + urlencode({"cql": cql, "expand": expand, "limit": PAGE_SIZE})
        asked, count = set(), 0
        while path:
            asked.add(path)
            reply = self._json(path)
            yield from reply["results"]
            path, count = reply["_links"].get("next"), count + len(reply["results"])
            ends_early = not path and len(reply["results"]) == reply.get("limit")
            if path in asked or (ends_early and count < reply.get("totalSize", 0)):
                raise outage(f"Confluence's listing broke off after {count:,} entries.")

    def _restrictions(self, page: Json) -> list[list[str]]:
        """Confluence gives a page's own restrictions alone, though those of each ancestor hold too."""
        if "ancestors" not in page:
            return [[]]
        given = page.get("restrictions", {}).get("read", {}).get("restrictions", {})
        if _is_whole(given):
            self._readers[page["id"]] = _principals([given])
        levels = (self._readers_of(content["id"]) for content in (*page["ancestors"], page))
        return [readers for readers in levels if readers is not None]

    def _readers_of(self, content_id: str) -> list[str] | None:
        """None where it has no restriction, and no one where its restriction cannot be read."""
        if content_id not in self._readers:
            self._readers[content_id] = []
            path = f"/rest/api/content/{quote(content_id)}/restriction/byOperation/read"
            parts: list[Json] = []
            start = 0
            try:
                while len(parts) < MAX_RESTRICTION_PAGES and not (parts and _is_whole(parts[-1])):
                    query = f"expand=restrictions.user,restrictions.group&start={start}&limit={PAGE_SIZE}"
                    parts.append(self._json(f"{path}?{query}")["restrictions"])
                    start += max(len(parts[-1][kind]["results"]) for kind in ("user", "group"))
                self._readers[content_id] = _principals(parts)
            except (Invalid, KeyError):
                return []
        return self._readers[content_id]

    def _json(self, path: str) -> Json:
        self._download(path, body := BytesIO())
        try:
            reply: Json = json.loads(body.getvalue())
        except ValueError:
            raise bad_item("Confluence did not answer in JSON. Is the location a space's address?") from None
        return reply

    def _download(self, path: str, into: BinaryIO) -> None:
        with self._http.get(self._url(path)) as reply:
            self._place.copy(body_of(reply), into)

    def _url(self, path: str) -> str:
        """Links in replies are taken as paths, so that the credentials go to no other host."""
        return f"{self._base}/{path.lstrip('/')}"


def _is_whole(restrictions: Json) -> bool:
    lists = [restrictions.get(kind, {}) for kind in ("user", "group")]
    return all(
        "results" in each and len(each["results"]) < (each.get("limit") or PAGE_SIZE) for each in lists
    )


def _principals(parts: list[Json]) -> list[str] | None:
    users, groups = ([each for part in parts for each in part[kind]["results"]] for kind in ("user", "group"))
    if not users and not groups:
        return None
    # Never a display name, which its bearer can change to anyone's.
    names = [f"user:{user[field]}" for user in users for field in ("email", "username") if user.get(field)]
    return sorted({*names, *(f"group:{group['name']}" for group in groups if group.get("name"))})


def _as_html(title: str, storage: str) -> str:
    body = _CDATA.sub(lambda found: html.escape(found[1]), storage)
    for pattern, replacement in _TO_HTML:
        body = pattern.sub(replacement, body)
    return f'<meta charset="utf-8"><title>{html.escape(title)}</title><h1>{html.escape(title)}</h1>{body}'
