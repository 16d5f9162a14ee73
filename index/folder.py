"""Where one API process keeps its indexes: a folder that no other running process uses."""

import fcntl
import threading
import uuid
from pathlib import Path
from typing import IO

LOCK = "lock"


class IndexFolder:
    """A restart takes over a folder that no one holds, and so starts from its snapshots."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._guard = threading.Lock()
        self._path, self._lock = self._claim()

    def path(self) -> Path:
        """The folder. If it was deleted, another is claimed."""
        with self._guard:
            if not (self._path / LOCK).exists():
                self._lock.close()
                self._path, self._lock = self._claim()
            return self._path

    def close(self) -> None:
        self._lock.close()

    def _claim(self) -> tuple[Path, IO[bytes]]:
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        left = sorted(path for path in self._root.iterdir() if path.is_dir())
        while True:
            path = left.pop() if left else self._root / uuid.uuid4().hex[:12]
            path.mkdir(mode=0o700, exist_ok=True)
            lock = (path / LOCK).open("ab")
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.close()
            else:
                return path, lock
