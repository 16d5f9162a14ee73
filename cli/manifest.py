"""The file that gives a synced folder's documents their metadata and readers."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from citewell.errors import Invalid
from citewell.validation import exact_float
from ingest.patterns import document_name
from ingest.syncing import Manifest


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    metadata: dict[str, Any] = {}
    readers: list[str] | None = None


def read_manifest(path: Path) -> Manifest:
    """Read `{"path/in/folder.pdf": {"metadata": {...}, "readers": [...]}}`."""
    try:
        entries = TypeAdapter(dict[str, _Entry]).validate_python(
            json.loads(path.read_bytes(), parse_float=exact_float)
        )
    except ValidationError as error:
        problem = error.errors()[0]
        raise Invalid(
            f"{path}: {'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg']}"
        ) from None
    except ValueError as error:
        raise Invalid(f"{path} is not JSON: {error}") from None
    return {
        document_name(name.replace("\\", "/").removeprefix("./")): entry.model_dump(exclude_unset=True)
        for name, entry in entries.items()
    }
