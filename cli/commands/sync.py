"""`citewell sync`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from citewell import CitewellError, Client, Invalid, NotFound
from citewell.client import DEFAULT_COLLECTION
from cli import mirror
from cli.folders import Listing, Patterns, list_files
from cli.ingesting import carry_out
from cli.manifest import read_manifest
from cli.options import CollectionOption, open_client
from cli.output import complain, err, out, plain

# While watching, a pass also runs this often with no event: it makes up for one that failed.
RESCAN_SECONDS = 300


@dataclass(frozen=True)
class Sync:
    folder: Path
    collection: str
    patterns: Patterns
    manifest: Path | None
    delete: bool

    def plan(self, client: Client) -> tuple[Listing, list[mirror.Change]]:
        listing = list_files([self.folder], self.patterns)
        entries = {}
        if self.manifest is not None:
            entries = read_manifest(self.manifest)
            listing = replace(
                listing, files=tuple(f for f in listing.files if not f.path.samefile(self.manifest))
            )
            # A misspelt name would leave the file that it meant open to all of the collection's readers.
            stray = entries.keys() - {file.name for file in listing.files}
            for name in sorted(filter(self.patterns.admits, stray)):
                err.print(plain(f"Warning: the manifest names {name}, which is not in the folder.", "yellow"))
        try:
            stored = list(client.documents(self.collection))
        except NotFound:
            stored = []
        if self.delete and stored and not any(self.folder.iterdir()):
            raise Invalid(
                f"{self.folder} is empty, as an unmounted drive would be, so nothing was deleted. "
                "To empty the collection, use `citewell collections delete`."
            )
        deletable = self.patterns.admits if self.delete else None
        return listing, mirror.plan(listing, stored, manifest=entries, deletable=deletable)

    def run(self, client: Client) -> bool:
        listing, changes = self.plan(client)
        client.put_collection(self.collection)
        return carry_out(client, self.collection, listing, changes)

    def watch(self, client: Client) -> None:
        import watchfiles

        watched = [self.folder, *([self.manifest] if self.manifest else [])]
        err.print(plain(f"Watching {self.folder}. Ctrl-C stops.", "dim"))
        # The first pass runs once the watcher has started, so that an edit made during it is not missed.
        idle_seconds = RESCAN_SECONDS
        for events in watchfiles.watch(*watched, rust_timeout=1000, yield_on_timeout=True):
            idle_seconds += 1
            if events or idle_seconds > RESCAN_SECONDS:
                idle_seconds = 0
                try:
                    self.run(client)
                except (CitewellError, OSError) as error:
                    complain(str(error))


def sync(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="The folder to mirror.")],
    collection: CollectionOption = DEFAULT_COLLECTION,
    delete: Annotated[bool, typer.Option("--delete", help="Delete documents whose file is gone.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the changes, and make none.")] = False,
    include: Annotated[
        list[str] | None, typer.Option(help="Only names that match, as in .gitignore.")
    ] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Leave alone the names that match.")] = None,
    manifest: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="JSON: each file's metadata and readers.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep going, and follow every change.")] = False,
) -> None:
    """Make a collection match a folder. Unchanged files are not uploaded."""
    if dry_run and watch:
        raise typer.BadParameter("it cannot be combined with --watch.", param_hint="--dry-run")
    job = Sync(folder, collection, Patterns(include or (), exclude or ()), manifest, delete)
    with open_client() as client:
        if dry_run:
            _, changes = job.plan(client)
            for change in changes:
                if change.action != "keep":
                    out.print(plain(f"{change.action:<6} {change.name}"), soft_wrap=True)
            err.print("This was a dry run: nothing was changed.", style="dim")
        elif watch:
            job.watch(client)
        elif not job.run(client):
            raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command()(sync)
