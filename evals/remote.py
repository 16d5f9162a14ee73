"""The routes for suites and runs, as a command calls them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from citewell import Client
from citewell.client import collection_path
from citewell.records.reindexing import TrialGeneration
from citewell.records.runs import Result, Run, SideBySide
from citewell.records.suites import Case, KindName, Suite
from citewell.transport import segment


@dataclass(frozen=True)
class Evals:
    client: Client

    def put_suite(
        self, collection: str, name: str, kind: KindName, cases: Sequence[Case] | None = None, **fields: Any
    ) -> Suite:
        """`fields` are any of `options`, `thresholds`, `nightly` and `readers`. What is left out is kept."""
        if cases is not None:
            fields["cases"] = [asdict(case) for case in cases]
        path = collection_path(collection, f"/suites/{segment(name)}")
        return self.client.request("PUT", path, Suite, json={"kind": kind, **fields})

    def suites(self, collection: str | None = None) -> list[Suite]:
        params = {} if collection is None else {"collection": collection}
        return self.client.request("GET", "/api/suites", list[Suite], params=params)

    def cases(self, suite_id: str) -> list[Case]:
        return self.client.request("GET", f"/api/suites/{segment(suite_id)}/cases", list[Case])

    def put_case(self, suite_id: str, case: Case) -> Case:
        """Add a case, or edit the one with its id."""
        return self.client.request("PUT", _case_path(suite_id, case.id), Case, json=asdict(case))

    def remove_case(self, suite_id: str, case_id: str) -> None:
        self.client.send("DELETE", _case_path(suite_id, case_id))

    def delete_suite(self, suite_id: str) -> None:
        self.client.send("DELETE", f"/api/suites/{segment(suite_id)}")

    def take_over(self, suite_id: str) -> Suite:
        return self.client.request("POST", f"/api/suites/{segment(suite_id)}/owner", Suite)

    def start(
        self,
        suite_id: str,
        *,
        options: Mapping[str, Any] | None = None,
        variants: Sequence[Mapping[str, Any]] = (),
    ) -> Run:
        """With `options`, or `variants` as `{name?, settings?, model?}`, the run is a trial."""
        body = {"options": options or {}, "variants": list(variants)}
        return self.client.request("POST", f"/api/suites/{segment(suite_id)}/runs", Run, json=body)

    def apply(self, run_id: str, variant: str) -> Run:
        """Make the collection what it was in this variant of a trial."""
        return self.client.request(
            "POST", f"/api/runs/{segment(run_id)}/apply", Run, json={"variant": variant}
        )

    def runs(self, suite_id: str, *, trials: bool = False) -> list[Run]:
        path = f"/api/suites/{segment(suite_id)}/runs"
        return self.client.request("GET", path, list[Run], params={"trials": trials})

    def embedding(self, run: Run) -> list[TrialGeneration]:
        """The generations that a trial is waiting for."""
        tried = {variant.generation for variant in run.variants if variant.generation}
        path = collection_path(run.collection, "/reindex/trials")
        found = self.client.request("GET", path, list[TrialGeneration]) if tried else []
        return [each for each in found if each.id in tried and not (each.ready or each.error)]

    def delete_run(self, run_id: str) -> None:
        self.client.send("DELETE", f"/api/runs/{segment(run_id)}")

    def run(self, run_id: str) -> Run:
        return self.client.request("GET", f"/api/runs/{segment(run_id)}", Run)

    def results(self, run_id: str) -> list[Result]:
        return self.client.request("GET", f"/api/runs/{segment(run_id)}/results", list[Result])

    def pin(self, run: Run) -> Suite:
        return self.client.request(
            "PUT", f"/api/suites/{run.suite_id}/baseline", Suite, json={"run_id": run.id}
        )

    def side_by_side(self, before_id: str, after_id: str) -> SideBySide:
        path = f"/api/runs/{segment(after_id)}/against/{segment(before_id)}"
        return self.client.request("GET", path, SideBySide)

    def report(self, run_id: str, name: str) -> bytes:
        """`name` is `report.html` or `junit.xml`."""
        return self.client.send("GET", f"/api/runs/{segment(run_id)}/{name}").content


def _case_path(suite_id: str, case_id: str) -> str:
    return f"/api/suites/{segment(suite_id)}/cases/{segment(case_id)}"
