"""`./run`, in a small checkout whose lock files name packages that are made here."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cli.stack.environment import CODE_ROOT

MAIN = """
import json, os, sys
from importlib.metadata import distributions

packages = sorted(f"{d.name} {d.version}" for d in distributions() if d.name not in ("pip", "setuptools"))
print(json.dumps({"arguments": sys.argv[1:], "cwd": os.getcwd(), "path": sys.path, "packages": packages}))
"""


def make_wheel(folder, name, version):
    stem = f"{name.replace('-', '_')}-{version}"
    with zipfile.ZipFile(folder / f"{stem}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(
            f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"
        )
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{stem}.dist-info/RECORD", "")


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "a checkout"
    (root / "cli").mkdir(parents=True)
    (root / "cli" / "__init__.py").touch()
    (root / "cli" / "__main__.py").write_text(MAIN)
    shutil.copy(CODE_ROOT / "run", root)
    (root / "requirements.lock").write_text("faiss-cpu==1\ntorch==2\n")
    (root / "requirements-gpu.lock").write_text("faiss-gpu==1\ntorch===2\n")
    for package in ["faiss-cpu 1", "faiss-cpu 2", "faiss-gpu 1", "torch 2", "torch 2+cpu"]:
        make_wheel(tmp_path, *package.split())
    return root


def launch(checkout, *arguments, gpu=False):
    here = checkout.parent
    (here / "nvidia-smi").write_text("#!/bin/sh\n" + ("echo 'GPU 0: a card'" if gpu else "exit 9"))
    (here / "nvidia-smi").chmod(0o755)
    env = {
        "PATH": f"{here}{os.pathsep}{os.environ['PATH']}",
        "CITEWELL_PYTHON": sys.executable,
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(here),
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([checkout / "run", *arguments], cwd=here, env=env, **pipes)


def finish(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return json.loads(output), errors


def test_it_builds_once_follows_the_lock_and_never_holds_both_builds(checkout):
    at_once = [finish(process) for process in [launch(checkout, "a b", ""), launch(checkout, "a b", "")]]
    assert sorted("This happens once" in errors for _, errors in at_once) == [False, True]
    cpu_torch = "torch 2+cpu"
    for seen, _ in at_once:
        assert seen["arguments"] == ["a b", ""]
        assert seen["packages"] == ["faiss-cpu 1", cpu_torch]
        assert seen["cwd"] == str(checkout.parent)
        assert not {"", ".", seen["cwd"]} & set(seen["path"])
    assert finish(launch(checkout))[1] == ""

    (checkout / "requirements.lock").write_text("faiss-cpu==3\ntorch==2\n")
    with launch(checkout) as failed:
        assert failed.communicate()[0] == ""
        assert failed.returncode != 0
    (checkout / "requirements.lock").write_text("faiss-cpu==2\ntorch==2\n")
    assert finish(launch(checkout))[0]["packages"] == ["faiss-cpu 2", cpu_torch]

    assert finish(launch(checkout, gpu=True))[0]["packages"] == ["faiss-gpu 1", "torch 2"]


def test_a_linked_environment_is_used_as_it_is(checkout):
    (checkout / ".venv").symlink_to(sys.prefix)
    seen, errors = finish(launch(checkout, "x"))
    assert (seen["arguments"], errors) == (["x"], "")
    assert not (checkout / ".venv.lock").exists()


def pins(name, **machine):
    lines = (CODE_ROOT / name).read_text().splitlines()
    listed = [Requirement(line) for line in lines if not line.startswith("#")]
    return {
        canonicalize_name(pin.name): re.sub("^=+", "", str(pin.specifier))
        for pin in listed
        if not pin.marker or pin.marker.evaluate(machine)
    }


def test_the_locks_satisfy_pyproject_and_agree():
    project = tomllib.loads((CODE_ROOT / "pyproject.toml").read_text())
    cpu, gpu, dev, peers = (pins(f"requirements{part}.lock") for part in ("", "-gpu", "-dev", "-peers"))
    groups = project["dependency-groups"]
    locked = cpu | dev | peers
    for requirement in map(Requirement, project["project"]["dependencies"] + groups["dev"] + groups["peers"]):
        assert locked[canonicalize_name(requirement.name)] in requirement.specifier, "run .ci/lock"
    for lock in (cpu, gpu, dev, peers):
        assert [name for name, version in lock.items() if locked.get(name, version) != version] == []
    assert not (cpu | gpu).keys() & (dev | peers).keys()


@pytest.mark.parametrize(("machine", "faiss"), [("x86_64", "faiss-gpu"), ("aarch64", "faiss-cpu")])
def test_each_lock_has_one_faiss_and_only_the_gpu_lock_has_cuda(machine, faiss):
    linux = {"sys_platform": "linux", "platform_machine": machine}
    special = re.compile("faiss|nvidia|cuda|triton")
    assert list(filter(special.match, pins("requirements.lock", **linux))) == ["faiss-cpu"]
    assert [name for name in pins("requirements-gpu.lock", **linux) if "faiss" in name] == [faiss]
