"""How a collection is brought into line with files on disk: make a plan, then carry it out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from rich.progress import track

from citewell import Client, Document
from citewell.errors import Conflict, Invalid, TooLarge
from cli.folders import File, Listing
from cli.manifest import Manifest
from cli.output import err

Action = Literal["add", "update", "edit", "retry", "delete", "keep"]

# More files than this go as a bulk upload, which lets other people's single files pass.
BULK_FILES = 10


@dataclass(frozen=True)
class Change:
    """What is to happen to one name. `fields` are its metadata and readers, where a manifest gives them."""

    action: Action
    name: str
    file: File | None = None
    document: Document | None = None
    fields: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Applied:
    """The documents that the files now are, and why each file that isn't one was refused."""

    documents: list[Document]
    refused: dict[str, str]


def plan(
    listing: Listing,
    stored: Iterable[Document],
    *,
    manifest: Manifest | None = None,
    retry: bool = False,
    deletable: Callable[[str], bool] | None = None,
) -> list[Change]:
    """Compare by hash. Only a document whose file is gone and whose name is `deletable` is deleted."""
    documents = {document.name: document for document in stored}
    changes = []
    for file in listing.files:
        document = documents.pop(file.name, None)
        fields = (manifest or {}).get(file.name, {})
        changes.append(Change(_action(file, document, fields, retry), file.name, file, document, fields))
    if deletable is not None:
        gone = (documents[name] for name in documents.keys() - set(listing.unsupported) if deletable(name))
        changes += sorted(
            (Change("delete", d.name, document=d) for d in gone), key=lambda change: change.name
        )
    return changes


def apply(client: Client, collection: str, changes: list[Change]) -> Applied:
    """A file that is refused doesn't stop the others."""
    applied = Applied([c.document for c in changes if c.action == "keep" and c.document], {})
    todo = [change for change in changes if change.action != "keep"]
    quiet = not todo or not err.is_terminal
    for change in track(todo, "Uploading", console=err, transient=True, disable=quiet):
        try:
            if document := _apply(client, collection, change, bulk=len(todo) > BULK_FILES):
                applied.documents.append(document)
        except (Conflict, Invalid, TooLarge) as error:
            applied.refused[change.name] = error.message
        except OSError as error:
            applied.refused[change.name] = f"It cannot be read: {error.strerror}."
    return applied


def _action(file: File, document: Document | None, fields: dict[str, Any], retry: bool) -> Action:
    if document is None:
        return "add"
    try:
        if file.sha256() != document.sha256:
            return "update"
    except OSError:
        return "update"  # The upload meets the same error, and reports it beside the file's name.
    readers = None if document.readers is None else list(document.readers)
    if any(
        value != {"metadata": document.metadata, "readers": readers}[name] for name, value in fields.items()
    ):
        return "edit"
    return "retry" if retry and document.status == "failed" else "keep"


def _apply(client: Client, collection: str, change: Change, *, bulk: bool) -> Document | None:
    match change:
        case Change("add" | "update", name, File(path=path)):
            return client.upload(collection, path, name=name, bulk=bulk, **change.fields)
        case Change("edit", document=Document(id=document_id)):
            return client.edit(document_id, **change.fields)
        case Change("retry", document=Document(id=document_id)):
            return client.retry(document_id)
        case Change("delete", document=Document(id=document_id)):
            client.delete(document_id)
    return None
