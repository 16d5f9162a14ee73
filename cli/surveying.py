"""`ask --each`: start a survey, wait for it, and show or save its table."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from citewell import CitewellError, Client
from citewell.client import collection_path
from citewell.export import as_csv, cells
from citewell.records.surveys import Survey, SurveyRow
from cli.evaluating import follow, print_table
from cli.output import err, print_json
from evals.reports.blocks import Table


def ask_each(
    client: Client, collection: str, fields: Mapping[str, Any], *, as_json: bool, csv: Path | None
) -> None:
    started = client.request("POST", collection_path(collection, "/surveys"), Survey, json=fields)
    path = f"/api/surveys/{started.id}"

    def poll() -> tuple[int, int] | None:
        now = client.request("GET", path, Survey)
        return (now.done, now.total) if now.status == "running" else None

    follow("Asking", poll)
    survey, rows = client.request("GET", path, Survey), client.request("GET", f"{path}/rows", list[SurveyRow])
    if csv:
        csv.write_bytes(as_csv(rows))
    if as_json:
        print_json({"survey": survey, "rows": rows})
    elif not csv:
        shown = [(name, text, places) for name, _, text, _, places, *_ in map(cells, rows)]
        print_table(Table(survey.question, ["Document", "Answer", "Where"], shown))
    tally = Counter(cells(row)[1] for row in rows)
    err.print(f"Documents: {', '.join(f'{count} {status}' for status, count in tally.items())}.", style="dim")
    if survey.error:
        raise CitewellError(f"{survey.error} Run the same command again to carry on.")
