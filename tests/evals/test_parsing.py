import json
from dataclasses import replace

from typer.testing import CliRunner

from cli.main import create_app
from evals.parsing import Measurement, missed_targets
from evals.pdfs import report

SMALL = Measurement("a.pdf", pages=100, chunks=300, seconds=2, pages_a_second=60, peak_mb=150)


def test_the_benchmark_measures_a_given_file(tmp_path):
    (file := tmp_path / "own.pdf").write_bytes(report(9))
    result = CliRunner().invoke(create_app(), ["bench", "parse", str(file), "--json"])
    (measured,) = json.loads(result.stdout)["measurements"]
    assert (result.exit_code, measured["name"], measured["pages"]) == (0, "own.pdf", 9)
    assert measured["chunks"] > 9
    assert measured["peak_mb"] > 20


def test_each_target_can_be_missed():
    large = replace(SMALL, pages=1000, peak_mb=300)
    assert missed_targets([SMALL, large]) == []
    assert "under 25" in missed_targets([replace(SMALL, pages_a_second=24)])[0]
    assert "over 1,000" in missed_targets([SMALL, replace(large, peak_mb=1100)])[0]
    assert "time per page grew 2.0" in missed_targets([SMALL, replace(large, pages_a_second=30)])[0]
