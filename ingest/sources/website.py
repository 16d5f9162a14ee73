"""A website, crawled from a start page or a sitemap, within that address's folder."""

import gzip
import hashlib
import json
import shutil
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

import httpx2
from lxml import etree
from protego import Protego

from citewell.errors import CitewellError, Invalid, TooLarge
from ingest.boilerplate import content_of
from ingest.decoding import decode
from ingest.parsers import format_of
from ingest.readers.html import parse_html
from ingest.sources.http import AGENT, LONGEST_WAIT_SECONDS, Http, body_of, http_date
from ingest.sources.origin import Item, Place, bad_item, outage

MAX_PAGE_MB = 16
# RFC 9309 asks a crawler to read at least this much of robots.txt.
ROBOTS_BYTES = 500 * 1024
MAX_REDIRECTS = 10
_HTML = ("text/html", "application/xhtml+xml")
_SITEMAPS = (".xml", ".xml.gz")
_SUFFIXES = {"application/pdf": ".pdf", "text/plain": ".txt", "text/markdown": ".md"}
# Linked files that are a site's own parts or decoration, and not its documents.
_NOT_DOCUMENTS = ("image", "code", "zip", "json", "xml")


@dataclass(frozen=True)
class Page:
    """What an address gave. It is cached, so that a page which has not changed still leads to the others."""

    links: list[str] = field(default_factory=list)
    moved_to: str | None = None
    name: str | None = None
    mark: str = ""
    etag: str | None = None
    modified: str | None = None


class Website:
    def __init__(self, place: Place) -> None:
        self._place = place
        url = place.url(("https", "http"), "https://example.com/docs/")
        place.check_credentials(())
        place.guard.check_host(url.hostname)
        self._start = _joined(place.location, "") or place.location
        self._prefix = _folder_of(self._start)
        self._robots: dict[str, Protego] = {}
        self._http = Http(place.guard)

    def items(self) -> Generator[Item, None, None]:
        self._robots.clear()
        start, page = self._first_page()
        seen = {start}
        waiting = deque(self._unseen(page.links, seen))
        yield from self._listed(start, page)
        has_failed = False
        while waiting:
            url = waiting.popleft()
            try:
                page = self._visit(url)
            except (Invalid, TooLarge) as error:
                name = self._cached(url).name or self._name(url, "") or self._name(url, _HTML[0]) or url
                yield Item(name=name, key=url, mark="", problem=error.message)
                # The pages that only this one led to must not be taken for gone.
                page, has_failed = Page(links=[] if has_failed else list(self._place.known_keys())), True
            yield from self._listed(url, page)
            waiting += self._unseen([*page.links, *filter(None, [page.moved_to])], seen)
        kept = {self._file(url).name for url in seen}
        for file in self._place.cache.glob("*"):
            if file.stem not in kept:
                file.unlink()

    def fetch(self, key: str, into: BinaryIO) -> None:
        if not self._file(key).exists() and self._visit(key).name is None:
            raise bad_item("The page is no longer there.")
        with self._file(key).open("rb") as body:
            shutil.copyfileobj(body, into)

    def close(self) -> None:
        self._http.close()

    def _first_page(self) -> tuple[str, Page]:
        """Where the start page has moved on its own site, the crawl's folder moves with it."""
        url = self._start
        for _ in range(MAX_REDIRECTS):
            if not self._rules(url).can_fetch(url, AGENT):
                raise outage(f"The site's robots.txt forbids {url}.")
            if (page := self._visit(url)).moved_to is None:
                return url, page
            url = page.moved_to
            self._place.guard.check_host(httpx2.URL(url).host)
            if _site(url) != _site(self._start):
                raise outage(f"The start page has moved to {url}. If that is meant, make it the location.")
            self._prefix = _folder_of(url) if _is_same_page(url, self._start) else self._prefix
            if not url.startswith(self._prefix):
                raise outage(f"The start page leads to {url}, outside {self._prefix}. Does it need a login?")
        raise outage("The start page redirects in a circle.")

    def _unseen(self, links: Iterable[str], seen: set[str]) -> Iterator[str]:
        for url in links:
            if url in seen or not url.startswith(self._prefix) or not self._rules(url).can_fetch(url, AGENT):
                continue
            path = unquote(url.removeprefix(self._prefix))
            if ".." in path.split("/") or self._place.patterns.excludes(path):
                continue
            if len(seen) >= (most := self._place.settings.max_source_pages):
                raise outage(f"The site has more than the {most:,} pages of CITEWELL_MAX_SOURCE_PAGES.")
            seen.add(url)
            yield url

    def _listed(self, url: str, page: Page) -> Iterator[Item]:
        if page.name and self._place.wants(page.name):
            yield Item(name=page.name, key=url, mark=page.mark, url=url, changed_at=http_date(page.modified))

    def _visit(self, url: str) -> Page:
        time.sleep(min(self._rules(url).crawl_delay(AGENT) or 0, LONGEST_WAIT_SECONDS))
        before = self._cached(url)
        asked = {"If-None-Match": before.etag, "If-Modified-Since": before.modified}
        headers = {name: value for name, value in asked.items() if value and value.isascii()}
        with self._http.get(url, headers, follow=False) as reply:
            if reply.status_code == 304:
                return before
            if reply.has_redirect_location:
                return Page(moved_to=_joined(url, reply.headers["Location"]))
            # A sitemap that has gone, and is still named, leaves the listing cut short.
            was_sitemap = url.endswith(_SITEMAPS) and before.links and not before.name
            if reply.status_code in (404, 410) and url != self._start and not was_sitemap:
                self._forget(url)
                return Page()
            page = self._read(url, reply)
        page = replace(page, etag=reply.headers.get("ETag"), modified=reply.headers.get("Last-Modified"))
        self._file(url).with_suffix(".json").write_text(json.dumps(asdict(page)))
        return page

    def _read(self, url: str, reply: httpx2.Response) -> Page:
        media = reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        is_sitemap = media not in _HTML and (media.endswith("/xml") or url.endswith(_SITEMAPS))
        name = None if is_sitemap else self._name(url, media)
        self._place.cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        if reply.is_success and not (name or is_sitemap):
            return Page()
        parts = body_of(reply)
        self._forget(url)
        with self._file(url).open("w+b") as body:
            self._place.copy(parts, body)
            body.seek(0)
            if not is_sitemap and media not in _HTML:
                return Page(name=name, mark=hashlib.file_digest(body, "sha256").hexdigest())
            content = _at_most_a_page(body)
        if is_sitemap:
            return Page(links=_sitemap_links(url, content))
        page = _html_page(url, decode(content, reply.charset_encoding), reply.headers.get("X-Robots-Tag", ""))
        return replace(page, name=name if page.mark else None)

    def _name(self, url: str, media: str) -> str | None:
        path, _, query = url.removeprefix(self._prefix).partition("?")
        name = unquote(path) + ("index" if path.endswith("/") or not path else "")
        found = format_of(name)
        if media in _HTML:
            suffix = Path(name).suffix if found and found.reader == "html" else ".html"
        elif found and found.reader not in _NOT_DOCUMENTS:
            suffix = Path(name).suffix
        elif media == "application/pdf" or (media in _SUFFIXES and not Path(name).suffix):
            suffix = _SUFFIXES[media]
        else:
            return None
        return name.removesuffix(suffix) + (f" ({unquote(query)})" if query else "") + suffix

    def _rules(self, url: str) -> Protego:
        """By RFC 9309, a missing robots.txt allows everything, and one that fails allows nothing."""
        address = str(httpx2.URL(url).join("/robots.txt"))
        if address not in self._robots:
            text = b""
            try:
                with self._http.get(address) as reply:
                    for part in () if reply.is_client_error else body_of(reply):
                        if len(text := text + part) > ROBOTS_BYTES:
                            break
            except Invalid as error:
                raise CitewellError(f"robots.txt cannot be read. {error.message}", code=error.code) from None
            self._robots[address] = Protego.parse(text.decode("utf-8-sig", errors="replace"))
        return self._robots[address]

    def _cached(self, url: str) -> Page:
        with suppress(OSError, ValueError):
            return Page(**json.loads(self._file(url).with_suffix(".json").read_text()))
        return Page()

    def _forget(self, url: str) -> None:
        for suffix in (".json", ""):
            self._file(url).with_suffix(suffix).unlink(missing_ok=True)

    def _file(self, url: str) -> Path:
        return self._place.cache / hashlib.sha256(f"{self._start} {url}".encode()).hexdigest()


def _html_page(url: str, markup: str, robots: str) -> Page:
    """The mark is of the page's own text, so a new token or menu makes no version. `noindex` gives none."""
    root = parse_html(markup)
    for meta in root.iter("meta"):
        if meta.get("name", "").lower() in ("robots", AGENT.lower()):
            robots += f",{meta.get('content', '')}"
    said = set(robots.lower().replace(",", " ").split())
    base = _joined(url, next((each.get("href", "") for each in root.iter("base")), "")) or url
    targets = (_joined(base, link.get("href", "")) for link in root.iter("a") if link.get("href"))
    links = [] if said & {"nofollow", "none"} else list(dict.fromkeys(filter(None, targets)))
    etree.strip_elements(root, "script", "style", "nav", with_tail=False)
    text = b"".join(etree.tostring(part, method="text", encoding="utf-8") for part in content_of(root))
    return Page(links=links, mark="" if said & {"noindex", "none"} else hashlib.sha256(text).hexdigest())


def _sitemap_links(url: str, content: bytes) -> list[str]:
    try:
        if content.startswith(b"\x1f\x8b"):
            content = _at_most_a_page(gzip.GzipFile(fileobj=BytesIO(content)))
        root = etree.fromstring(content.strip(), etree.XMLParser(resolve_entities=False))
    except (etree.XMLSyntaxError, OSError, EOFError) as error:
        raise bad_item(f"The sitemap {url} is damaged: {error}") from None
    return list(filter(None, (_joined(url, loc.text or "") for loc in root.findall("*/{*}loc"))))


def _at_most_a_page(file: BinaryIO | gzip.GzipFile) -> bytes:
    if len(content := file.read(MAX_PAGE_MB * 2**20 + 1)) > MAX_PAGE_MB * 2**20:
        raise TooLarge(f"A page or sitemap may have {MAX_PAGE_MB} MB.")
    return content


def _joined(base: str, target: str) -> str | None:
    """One spelling for each address, without its fragment."""
    try:
        url = httpx2.URL(base).join(target.strip())
        return str(url.copy_with(fragment=None, raw_path=url.raw_path))
    except (httpx2.InvalidURL, ValueError):
        return None


def _folder_of(url: str) -> str:
    """`/docs/intro.html` is in `/docs/`, and `/docs` is taken for a folder itself."""
    folder, _, last = url.partition("?")[0].rpartition("/")
    return f"{folder}/" if "." in last or not last else f"{folder}/{last}/"


def _site(url: str) -> tuple[str, int | None]:
    return httpx2.URL(url).host.removeprefix("www."), httpx2.URL(url).port


def _is_same_page(first: str, second: str) -> bool:
    return httpx2.URL(first).path.rstrip("/") == httpx2.URL(second).path.rstrip("/")
