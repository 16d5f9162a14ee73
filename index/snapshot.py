"""How a replica's catalog and FAISS segments are kept on disk, so that a restart needn't rebuild them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from index import checksums
from index.selection import Catalog, Ids, spelt_out

if TYPE_CHECKING:
    from index.vectors.segments import Segment

log = logging.getLogger(__name__)

# Raise it when the files or the cutting of text into terms change, and old folders are rebuilt.
FORMAT = 3
# A zip file, so each array in it has a checksum.
STATE = "state.npz"


@dataclass(frozen=True)
class Snapshot:
    change: int
    catalog: Catalog
    segments: dict[Path, Ids]


def save(folder: Path, change: int, catalog: Catalog, segments: Sequence["Segment"]) -> None:
    """A segment is written once, under a name that holds its checksum. Renaming the state commits."""
    written = {path.stem: path for path in folder.glob(f"*{checksums.PREFIX}*")}
    arrays: dict[str, Any] = {"header": [FORMAT, change], "catalog": catalog.runs}
    for segment in segments:
        path = written.pop(segment.name, None) or segment.save(folder)
        # As runs, which keeps the state small enough to be written often.
        arrays[path.name] = Catalog.of(segment.ids, np.zeros_like(segment.ids)).everything.edges
    draft = folder / f"state{checksums.DRAFT}"
    with draft.open("wb") as file:
        np.savez(file, **arrays)
    draft.rename(folder / STATE)
    for path in written.values():
        path.unlink()


def load(folder: Path) -> Snapshot | None:
    """None if there is no state of this format, and raises if it is damaged.

    A damaged segment is only left out, to be fetched again.
    """
    if not (folder / STATE).exists():
        return None
    with (folder / STATE).open("rb") as file:
        arrays = dict(np.load(file))
    version, change = arrays.pop("header").tolist()
    if version != FORMAT:
        log.info("The indexes in %s are another release's, and will be built again", folder)
        return None
    for path in folder.glob(f"*{checksums.DRAFT}"):
        path.unlink(missing_ok=True)
    catalog = Catalog(*arrays.pop("catalog"))
    segments = {}
    for name, edges in arrays.items():
        path = folder / name
        if path.exists() and checksums.suffix(path) == path.suffix:
            segments[path] = spelt_out(edges[::2], edges[1::2])
        else:
            log.warning(
                "The vectors in %s are missing or damaged, and will be read from Postgres again", path
            )
    return Snapshot(change, catalog, segments)
