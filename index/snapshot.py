"""How a replica's catalog and FAISS segments are kept on disk, so that a restart needn't rebuild them."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from index.selection import Catalog, Ids

if TYPE_CHECKING:
    from index.vectors.segments import Segment

log = logging.getLogger(__name__)

# Raise it when the files or the cutting of text into terms change, and old folders are rebuilt.
FORMAT = 2
# A zip file, so each array in it has a checksum.
STATE = "state.npz"


@dataclass(frozen=True)
class Snapshot:
    change: int
    catalog: Catalog
    segments: dict[Path, Ids]


def save(folder: Path, change: int, catalog: Catalog, segments: Sequence["Segment"]) -> None:
    """A segment is written once, under a name that holds its checksum. Renaming the state commits."""
    written = {path.stem: path for path in folder.glob("*.*") if path.suffix.startswith(".crc")}
    arrays: dict[str, Any] = {"header": [FORMAT, change], "ids": catalog.ids, "documents": catalog.documents}
    draft = folder / "draft"
    for segment in segments:
        if (path := written.pop(segment.name, None)) is None:
            segment.write(draft)
            path = draft.rename(folder / f"{segment.name}{_checksum(draft)}")
        arrays[path.name] = segment.ids
    with draft.open("wb") as file:
        np.savez(file, **arrays)
    draft.rename(folder / STATE)
    for path in written.values():
        path.unlink()


def load(folder: Path) -> Snapshot:
    """Raises if the state is damaged. A damaged segment is only left out, to be fetched again."""
    with (folder / STATE).open("rb") as file:
        arrays = dict(np.load(file))
    version, change = arrays.pop("header").tolist()
    if version != FORMAT:
        raise ValueError(f"its format is {version}, not {FORMAT}")
    catalog = Catalog(arrays.pop("ids"), arrays.pop("documents"))
    segments = {}
    for name, ids in arrays.items():
        path = folder / name
        if path.exists() and _checksum(path) == path.suffix:
            segments[path] = ids
        else:
            log.warning(
                "The vectors in %s are missing or damaged, and will be read from Postgres again", path
            )
    return Snapshot(change, catalog, segments)


def _checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return f".crc{crc:08x}"
