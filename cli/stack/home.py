"""What lies where in `CITEWELL_HOME`, and who may read it?"""

import os
import secrets
from dataclasses import dataclass
from pathlib import Path

from citewell.errors import Invalid


@dataclass(frozen=True)
class Home:
    path: Path

    @property
    def database(self) -> Path:
        return self.path / "postgres"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def run(self) -> Path:
        """Locks, and what is true only while the stack is up."""
        return self.path / "run"

    @property
    def children(self) -> Path:
        return self.run / "children.json"

    @property
    def admin_key(self) -> Path:
        return self.path / "admin.key"

    @property
    def password(self) -> Path:
        """The password of the local Postgres and Valkey."""
        return self.path / "servers.password"

    def create(self) -> None:
        try:
            for folder in (self.path, self.logs, self.run):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise self._unusable(error.strerror) from error
        if not os.access(self.run, os.W_OK):
            raise self._unusable("Permission denied")

    def _unusable(self, cause: str | None) -> Invalid:
        return Invalid(f"Cannot use {self.path} as CITEWELL_HOME: {cause}.", code="home_unusable")


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step. No one but its owner can ever have read it."""
    draft = path.with_name(f"{path.name}.new")
    with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def secret(path: Path) -> str:
    """The secret in a file, made on first use."""
    if not path.exists():
        write_private(path, secrets.token_hex(24) + "\n")
    return path.read_text().strip()
