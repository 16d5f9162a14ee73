"""A bucket, drive or file server, through rclone."""

import json
import re
import tempfile
from collections.abc import Callable, Generator
from configparser import ConfigParser
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, unquote

from citewell import programs
from citewell.errors import CitewellError, Invalid
from ingest.patterns import document_name
from ingest.sources.origin import Item, Place, bad_item, outage
from ingest.sources.program import Program, records
from ingest.sources.proxy import Proxy

_OAUTH = "token client_id client_secret"
_WEBDAV = "user pass bearer_token vendor"
# All the options that may be given, by scheme. Among the rest are those that read files and run commands.
OPTIONS = {
    "s3": "access_key_id secret_access_key session_token region endpoint provider",
    "drive": f"{_OAUTH} service_account_credentials impersonate team_drive root_folder_id",
    "onedrive": f"{_OAUTH} client_credentials tenant drive_id drive_type",
    "dropbox": _OAUTH,
    "box": f"{_OAUTH} access_token client_credentials root_folder_id",
    "webdav+https": _WEBDAV,
    "webdav+http": _WEBDAV,
    "sftp": "user pass key_pem key_file_pass host_key",
}
_OBSCURED = ("pass", "key_file_pass")
_PUBLIC = ("user", "vendor", "region", "endpoint", "provider", "drive_type", "client_credentials")
_HOST_KEY = re.compile(r"(?:\S+ )?((ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+) [A-Za-z0-9+/=]+)(?: .*)?")
_FLAGS = ("--ask-password=false", "--low-level-retries=4", "--retries=1", "--timeout=2m")


class Remote:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._url = url = place.url(OPTIONS, "s3://bucket/folder, sftp://host/folder or drive://folder")
        self._backend, _, self._transport = url.scheme.partition("+")
        place.check_credentials(OPTIONS[url.scheme].split())
        if self._backend in ("sftp", "webdav"):
            place.guard.check_host(url.hostname)
        if self._backend == "sftp" and not _HOST_KEY.fullmatch(place.credentials.get("host_key", "").strip()):
            raise Invalid("credentials: host_key must be the server's public key, as ssh-keyscan prints it.")
        # An SFTP path starts at the user's home, or with a second slash at the root. WebDAV's is in its URL.
        paths = {"sftp": unquote(url.path[1:]), "webdav": ""}
        self._root = paths.get(self._backend, place.location.partition(":")[2].strip("/"))
        self._proxy = Proxy(place.guard)
        self._folder = tempfile.TemporaryDirectory(prefix="citewell-rclone-")
        self._config = Path(self._folder.name, "rclone.conf")

    def items(self) -> Generator[Item, None, None]:
        options = ["--recursive", "--files-only", "--no-mimetype", "--use-server-modtime", "--hash"]
        command = ["lsjson", *_FLAGS, *options, "--", f"origin:{self._root}"]
        with closing(self._output(command, outage)) as listing:
            for line in records(listing, b"\n"):  # It prints its array with one entry to a line.
                if not line.startswith(b"{"):
                    continue
                entry = json.loads(line.rstrip(b","))
                if self._place.wants(name := document_name(entry["Path"])):
                    yield Item(
                        name=name,
                        key=entry["Path"],
                        mark=json.dumps([entry["Size"], entry["ModTime"], entry.get("Hashes")]),
                        url=self._place.linked(entry["Path"]) or self._link(entry),
                        changed_at=datetime.fromisoformat(entry["ModTime"]) if entry["ModTime"] else None,
                    )

    def fetch(self, key: str, into: BinaryIO) -> None:
        # A bucket takes a missing file for an empty folder, which would pass for an empty file.
        command = ["cat", *_FLAGS, "--error-on-no-transfer", "--", f"origin:{self._path(key)}"]
        with closing(self._output(command, bad_item)) as parts:
            self._place.copy(parts, into)

    def close(self) -> None:
        self._proxy.close()
        self._folder.cleanup()

    def _output(
        self, command: list[str], failure: Callable[[str], CitewellError]
    ) -> Generator[bytes, None, None]:
        try:
            yield from self._rclone.output(command, failure)
        finally:
            self._keep_token()

    def _keep_token(self) -> None:
        """rclone saves a refreshed token as its config. Box and OneDrive may accept the old one no more."""
        saved = ConfigParser(interpolation=None)
        saved.read(self._config, encoding="utf-8")
        self._config.unlink(missing_ok=True)
        if token := saved.get("origin", "token", fallback=None):
            self._place = replace(self._place, credentials={**self._place.credentials, "token": token})
            self._place.keep_credentials(self._place.credentials)
            del self._rclone

    def _path(self, key: str) -> str:
        return f"{self._root.rstrip('/')}/{key}" if self._root else key

    def _link(self, entry: dict[str, Any]) -> str | None:
        path, given = quote(self._path(entry["Path"])), self._place.credentials
        folder, _, name = path.rpartition("/")
        bucket, _, key = path.partition("/")
        # A shortcut's id is its target's and its own, with a tab between.
        file_id = quote(entry.get("ID", "").partition("\t")[0])
        in_console = f"https://console.aws.amazon.com/s3/object/{bucket}?prefix={key}"
        return {
            "s3": None if "endpoint" in given else in_console,
            "drive": f"https://drive.google.com/open?id={file_id}",
            "dropbox": f"https://www.dropbox.com/home/{folder}?preview={name}",
            "box": f"https://app.box.com/file/{file_id}",
            "webdav": f"{self._webdav_url()}/{path}",
        }.get(self._backend)

    def _webdav_url(self) -> str:
        return f"{self._transport}://{self._url.netloc}{quote(unquote(self._url.path)).rstrip('/')}"

    @cached_property
    def _rclone(self) -> Program:
        """Each option is a variable of its own, so no value can add another."""
        path, given = programs.RCLONE.bin(self._place.settings) / "rclone", dict(self._place.credentials)
        env = {"HOME": self._folder.name, "RCLONE_CONFIG": str(self._config)}
        env |= {"RCLONE_LOG_FORMAT": "nolevel", "RCLONE_HTTP_PROXY": self._proxy.url}
        # For any client within rclone that is not built on its shared transport.
        env |= {"HTTP_PROXY": self._proxy.url, "HTTPS_PROXY": self._proxy.url}
        secrets = [value for name, value in given.items() if name not in _PUBLIC]
        plain = Program(path, env, secrets, self._proxy)
        for name in given.keys() & _OBSCURED:
            obscured = b"".join(plain.output(["obscure", "-"], outage, f"{given[name]}\n".encode()))
            given[name] = obscured.decode().strip()
            secrets.append(given[name])
        if self._backend == "sftp":
            given |= self._sftp_options(given.pop("host_key"), given.pop("key_pem", ""))
        elif self._backend == "webdav":
            given["url"] = self._webdav_url()
        elif self._backend == "s3":
            given.setdefault("provider", "Other" if "endpoint" in given else "AWS")
        options = {f"RCLONE_CONFIG_ORIGIN_{name.upper()}": value for name, value in given.items()}
        return Program(
            path, env | options | {"RCLONE_CONFIG_ORIGIN_TYPE": self._backend}, secrets, self._proxy
        )

    def _sftp_options(self, host_key: str, key_pem: str) -> dict[str, str]:
        found = _HOST_KEY.fullmatch(host_key.strip())
        assert found
        known_hosts, port = Path(self._folder.name, "known_hosts"), self._url.port or 22
        known_hosts.write_text(f"[*]:{port} {found[1]}\n")
        return {
            "host": self._url.netloc.removesuffix(f":{port}"),
            "port": str(port),
            "key_pem": key_pem.strip().replace("\n", "\\n"),
            "known_hosts_file": str(known_hosts),
            "host_key_algorithms": "rsa-sha2-512 rsa-sha2-256" if found[2] == "ssh-rsa" else found[2],
            "http_proxy": self._proxy.url,
            "shell_type": "none",
            "disable_hashcheck": "true",
            "skip_links": "true",
        }
