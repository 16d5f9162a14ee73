"""Names a folder's files as documents, and says which of them count."""

import os
import unicodedata
from collections.abc import Sequence

from pathspec import GitIgnoreSpec

# What systems, editors and Office leave in a folder. The web app's lib/uploads.js has the same list.
_NEVER = (
    *(".*", "~$*", "~*.tmp", "[Tt]humbs.db", "ehthumbs.db", "[Dd]esktop.ini"),
    *("__MACOSX/", "$RECYCLE.BIN/", "__pycache__/", "node_modules/"),
)


class Patterns:
    """Which names count, in the pattern language of `.gitignore`."""

    def __init__(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        self._include = GitIgnoreSpec.from_lines(include or ["*"])
        self._exclude = GitIgnoreSpec.from_lines([*_NEVER, *exclude])

    def excludes(self, name: str) -> bool:
        return self._exclude.match_file(name)

    def admits(self, name: str) -> bool:
        return self._include.match_file(name) and not self.excludes(name)


def document_name(relative_path: str) -> str:
    """The same on every system: macOS decomposes accents, and an old name may not be UTF-8 at all."""
    return unicodedata.normalize("NFC", os.fsencode(relative_path).decode(errors="backslashreplace"))
