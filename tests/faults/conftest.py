"""One stack for all the faults, with leases short enough that recovery takes seconds."""

import random
import uuid

import pytest

from citewell.settings import Settings
from cli.stack.scratch import scratch_settings
from cli.stack.victim import Victim
from evals.soak import witness
from evals.soak.ledger import Ledger
from tests.faults.holding import install_gates


@pytest.fixture(scope="package")
def victim():
    with (
        scratch_settings(Settings(lease_seconds=5, parse_memory_mb=250)) as settings,
        Victim(settings) as victim,
    ):
        witness.install(victim.database_url())
        install_gates(victim)
        yield victim


@pytest.fixture
def ledger(victim):
    """A new collection."""
    return Ledger(victim, f"faults-{uuid.uuid4().hex[:12]}")


@pytest.fixture
def chance(request):
    return random.Random(request.node.name)
