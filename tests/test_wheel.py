"""The wheel, installed apart from the checkout. Its libraries are this environment's, which saves minutes."""

import json
import subprocess
import sys
import tomllib

import pytest

from cli.stack.environment import CODE_ROOT
from tests.local_stack import Stack

PACKAGES = tomllib.loads((CODE_ROOT / "pyproject.toml").read_text())["tool"]["mypy"]["packages"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = ["hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run([sys.executable, "-m", *build], cwd=CODE_ROOT, check=True)
    install = ["pip", "install", "--no-deps", "--no-index", f"--target={folder}/site", *folder.glob("*.whl")]
    subprocess.run([sys.executable, "-m", *install], check=True)
    return folder / "site"


def files(root):
    found = (path for package in PACKAGES for path in (root / package).rglob("*"))
    return {path.relative_to(root) for path in found if path.is_file() and "__pycache__" not in path.parts}


def test_it_holds_every_file_of_every_package(site):
    assert files(site) == files(CODE_ROOT)


def test_it_answers_from_a_folder_that_has_packages_of_the_same_names(site, tmp_path):
    for package in PACKAGES:
        (tmp_path / f"{package}.py").write_text("raise SystemExit('shadowed')")
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "lease.md").write_text("The notice period is three months.")
    with Stack() as idle:
        result = subprocess.run(
            [site / "bin" / "citewell", "ask", "How long is the notice period?", "--docs", "docs", "--json"],
            cwd=tmp_path,
            env=idle.env | {"PYTHONPATH": str(site)},
            stdout=subprocess.PIPE,
            check=True,
        )
        assert idle.processes() == []
    assert "three months" in json.loads(result.stdout)["sentences"][0]["citations"][0]["quote"]
