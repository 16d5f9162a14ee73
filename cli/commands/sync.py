"""`citewell sync`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from citewell import CitewellError, Client, Invalid, NotFound
from citewell.client import DEFAULT_COLLECTION
from citewell.records.review import is_approved_answer
from cli import mirror
from cli.destination import DestinationOption, open_destination
from cli.folders import Listing, list_files
from cli.ingesting import carry_out
from cli.manifest import read_manifest
from cli.options import open_client
from cli.output import complain, err, out, plain
from ingest.patterns import Patterns
from ingest.syncing import Plan

# While watching, a pass also runs this often with no event: it makes up for one that failed.
RESCAN_SECONDS = 300


@dataclass(frozen=True)
class Sync:
    folder: Path
    collection: str | None
    patterns: Patterns
    manifest: Path | None
    delete: bool
    allow_mass_delete: bool

    def plan(self, client: Client) -> tuple[Listing, Plan]:
        listing = list_files([self.folder], self.patterns)
        entries = None
        if self.manifest is not None:
            entries = read_manifest(self.manifest)
            listing = replace(
                listing, files=tuple(f for f in listing.files if not f.path.samefile(self.manifest))
            )
        try:
            listed = client.documents(self.collection or DEFAULT_COLLECTION)
            stored = [each for each in listed if not is_approved_answer(each)]  # They never had a file.
        except NotFound:
            stored = []
        covers = self.patterns.admits
        return listing, mirror.plan(listing, stored, covers=covers, manifest=entries, delete=self.delete)

    def run(self, client: Client) -> bool:
        listing, plan = self.plan(client)
        self._refuse_mass_delete(plan)
        return carry_out(client, open_destination(client, self.collection), listing, plan)

    def rehearse(self, client: Client) -> None:
        _, plan = self.plan(client)
        for change in plan.changes:
            if change.action == "rename" and change.document:
                out.print(plain(f"rename {change.document.name} -> {change.name}"), soft_wrap=True)
            elif change.action != "keep":
                out.print(plain(f"{change.action:<6} {change.name}"), soft_wrap=True)
        for warning in (*plan.warnings, *(f"{name}: {why}" for name, why in plan.held.items())):
            err.print(plain(f"Warning: {warning}", "yellow"))
        self._refuse_mass_delete(plan)
        err.print("This was a dry run: nothing was changed.", style="dim")

    def _refuse_mass_delete(self, plan: Plan) -> None:
        if plan.stop and not self.allow_mass_delete:
            raise Invalid(
                f"{plan.stop} Nothing was changed. If the files are meant to be gone, sync once with "
                "--allow-mass-delete.",
                code="mass_delete",
            )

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
    collection: DestinationOption = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete documents whose file is gone.")] = False,
    allow_mass_delete: Annotated[
        bool, typer.Option("--allow-mass-delete", help="Even a large share of the collection or a subfolder.")
    ] = False,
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
    """Make a collection match a folder. Unchanged files are not uploaded, and moved ones are renamed."""
    if watch and (dry_run or allow_mass_delete):
        option = "--dry-run" if dry_run else "--allow-mass-delete"
        raise typer.BadParameter("it cannot be combined with --watch.", param_hint=option)
    job = Sync(
        folder, collection, Patterns(include or (), exclude or ()), manifest, delete, allow_mass_delete
    )
    with open_client() as client:
        if dry_run:
            job.rehearse(client)
        elif watch:
            job.watch(client)
        elif not job.run(client):
            raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command()(sync)
