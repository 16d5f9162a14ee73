"""A limit of zero on the size of files stands in for a full disk: all writes fail, in this stack alone."""

import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest

from citewell import Unavailable
from cli.stack.supervisor import children
from tests.faults.holding import assert_all_is_well, assert_answers, in_the_middle_of_everything

# Run as the processes' own user, since root in a container may not limit another's.
LIMIT = """
import contextlib, os, resource, sys
size, user, group, *pids = map(int, sys.argv[1:])
os.setgid(group), os.setuid(user)
for pid in pids:
    with contextlib.suppress(ProcessLookupError):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
"""


def limit_files(processes, size):
    owned = defaultdict(list)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            owned[process.uids().real, process.gids().real].append(process.pid)
    for owner, pids in owned.items():
        subprocess.run([sys.executable, "-c", LIMIT, *map(str, (size, *owner, *pids))], check=True)


@contextmanager
def full_disk(victim):
    limit_files(victim.processes(), 0)
    try:
        yield
    finally:
        # Twice, for a process that a limited one started meanwhile.
        limit_files(victim.processes(), -1)
        limit_files(victim.processes(), -1)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit a running process")
def test_a_full_disk_refuses_new_uploads_and_loses_no_accepted_one(victim, ledger, chance):
    with ExitStack() as locks:
        finish = locks.enter_context(in_the_middle_of_everything(victim, ledger, chance))
        # The API's disk fills first, since Postgres may stop at any moment once its own is full.
        limit_files([children(victim.home)["api"]], 0)
        # Too large to be kept in memory until it is stored.
        with pytest.raises(Unavailable) as large:
            victim.client().upload(ledger.collection, b"word " * 2**20, name="large.txt")
        with full_disk(victim):
            locks.close()
            with pytest.raises(Unavailable):
                victim.client().upload(ledger.collection, b"A few words.", name="small.txt")
    finish()
    assert large.value.code == "disk_full"
    assert_all_is_well(ledger)
    assert_answers(ledger, ledger.promises["parsing.pdf"].paper)
