"""Real origins for sources, on loopback. Each serves the files that are written to its `root`."""

import hashlib
import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from cryptography.hazmat.primitives import serialization as keys
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from citewell import programs
from citewell.settings import Settings

PASSWORD = "-pass word, key=1"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def commit(root):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q", "-b", "main"], ["add", "-A"], [*who, "commit", "-qm", "Edit"]):
        subprocess.run(["git", *command], cwd=root, check=True)


@contextmanager
def http_server(answer):
    """`answer(path, headers)` gives a status, headers and body. `.log` holds each path and status."""
    log = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
            status, headers, body = answer(self.path, self.headers, *[sent] * (self.command == "POST"))
            body = body.encode() if isinstance(body, str) else body
            log.append((self.path, status))
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_PROPFIND = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", port=server.server_port, log=log)
        server.shutdown()


def files_under(root):
    return sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())


@contextmanager
def website(root):
    """Serves `root` at /docs/, with a sitemap. `.replies` overrides what a path gives."""
    replies = {}

    def answer(path, headers):
        if path in replies:
            return replies[path]
        if path == "/docs/sitemap.xml" and root.exists():
            urls = "".join(f"<url><loc>{site.url}/docs/{quote(n)}</loc></url>" for n in files_under(root))
            return 200, {}, f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'
        file = root / (unquote(path).removeprefix("/docs/").lstrip("/") or "index.html")
        if not file.is_file():
            return 404, {}, ""
        tag = f'"{hashlib.sha256(file.read_bytes()).hexdigest()}"'
        if headers["If-None-Match"] == tag:
            return 304, {}, ""
        media = "text/html" if file.suffix in (".html", "") else "text/plain"
        return 200, {"ETag": tag, "Content-Type": media}, file.read_bytes()

    with http_server(answer) as site:
        site.replies = replies
        yield site


@contextmanager
def rclone_server(protocol, root):
    """Gives a source's location and credentials."""
    credentials, options = {"user": "ann", "pass": PASSWORD}, ["--user=ann", f"--pass={PASSWORD}"]
    if protocol == "s3":
        credentials = {"access_key_id": "ann", "secret_access_key": "not-so-secret"}
        options = ["--auth-key=ann,not-so-secret"]
    if protocol == "sftp":
        key, file = Ed25519PrivateKey.generate(), root.parent / "host.key"
        file.write_bytes(
            key.private_bytes(keys.Encoding.PEM, keys.PrivateFormat.OpenSSH, keys.NoEncryption())
        )
        public = key.public_key().public_bytes(keys.Encoding.OpenSSH, keys.PublicFormat.OpenSSH)
        credentials["host_key"] = public.decode()
        options += [f"--key={file}", "--authorized-keys="]
    rclone = programs.RCLONE.bin(Settings()) / "rclone"
    command = [
        rclone,
        "serve",
        protocol,
        root.parent,
        "--addr=127.0.0.1:0",
        "--dir-cache-time=0s",
        "--config=",
    ]
    env = {"HOME": str(root.parent), "PATH": os.environ["PATH"]}
    with subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            host = next(m[0] for line in server.stderr if (m := re.search(r"127\.0\.0\.1:\d+", line)))
            if protocol == "s3":
                yield f"s3://{root.name}", credentials | {"endpoint": f"http://{host}"}
            else:
                yield f"{protocol.replace('webdav', 'webdav+http')}://{host}/{root.name}", credentials
        finally:
            server.kill()


class Space:
    """The part of Confluence's REST API that a source uses. It pages by twos, and refuses at first with 429.

    `pages` maps an id to its `title`, `body`, `parent`, `readers` and `files`.
    """

    def __init__(self, pages, *, is_cloud=False):
        self.pages, self.is_cloud, self.refusals, self.broken = pages, is_cloud, 1, None

    def __call__(self, path, headers):
        if headers["Authorization"] != "Bearer wiki-token":
            return 401, {}, "{}"
        if self.refusals:
            self.refusals -= 1
            return 429, {"Retry-After": "0"}, "{}"
        if self.broken and self.broken in path:
            return 500, {}, "{}"
        url = urlsplit(path)
        query = dict(parse_qsl(url.query))
        match unquote(url.path).split("/")[2:]:
            case ["rest", "api", "content", "search"]:
                reply = self._search(query)
            case ["rest", "api", "content", id, "restriction", "byOperation", "read"]:
                reply = self._restriction(id, int(query["start"]))
            case ["rest", "api", "content", id]:
                page = self.pages[id]
                reply = {"title": page["title"], "body": {"storage": {"value": page["body"]}}}
            case ["download", "attachments", id, name]:
                return (401, {}, "") if self.is_cloud else (200, {}, self.pages[id]["files"][name])
            case ["rest", "api", "content", id, "child", "attachment", file, "download"] if self.is_cloud:
                return 200, {}, list(self.pages[id]["files"].values())[int(file.partition("-")[2])]
        return 200, {"Content-Type": "application/json"}, json.dumps(reply)

    def _search(self, query):
        found = list(self._attachments() if "attachment" in query["cql"] else self._pages())
        start, links = int(query.get("cursor", 0)), {}
        if found[start + 2 :]:
            links["next"] = "/rest/api/content/search?" + urlencode(query | {"cursor": start + 2})
        return {"results": found[start : start + 2], "limit": 2, "totalSize": len(found), "_links": links}

    def _pages(self):
        for id, page in self.pages.items():
            ancestors, above = [], page
            while parent := above.get("parent"):
                ancestors.insert(0, {"id": parent})
                above = self.pages[parent]
            if page.get("type") != "folder":
                more = {"ancestors": ancestors, "restrictions": {"read": self._restriction(id, 0)}}
                yield self._content(id, "page", page["title"], page["body"]) | more

    def _attachments(self):
        for id, page in self.pages.items():
            for number, (name, text) in enumerate(page.get("files", {}).items()):
                content = self._content(f"att{id}-{number}", "attachment", name, text)
                content["_links"]["download"] = f"/download/attachments/{id}/{quote(name)}?api=v2"
                yield content | {"container": {"id": id}}

    def _content(self, id, type, title, text):
        version = {"number": sum(text.encode()), "when": "2026-03-04T05:06:07.000Z"}
        links = {"webui": f"/spaces/HR/pages/{id}"}
        return {"id": id, "type": type, "title": title, "version": version, "_links": links}

    def _restriction(self, id, start):
        named = [each.split(":") for each in self.pages[id].get("readers", ())]
        users = [{"accountId": "1", "email": name} for kind, name in named if kind == "user"]
        groups = [{"type": "group", "name": name} for kind, name in named if kind == "group"]
        lists = {"user": users[start : start + 2], "group": groups[start : start + 2]}
        return {"restrictions": {k: {"results": v, "size": len(v), "limit": 2} for k, v in lists.items()}}
