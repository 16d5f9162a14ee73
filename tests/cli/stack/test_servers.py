import os
import stat

import psycopg
import pytest

from citewell.errors import Invalid, Unavailable
from citewell.settings import Settings
from citewell.settings.stack import StackSettings
from cli.commands.fetch import fetch
from cli.stack.postgres import prepare_postgres
from cli.stack.scratch import scratch_settings
from cli.stack.valkey import check_broker


def test_postgres_has_pgvector(database_url):
    with psycopg.connect(database_url) as connection:
        connection.execute("CREATE EXTENSION vector")
        assert connection.execute("SELECT '[0,0]'::vector <-> '[3,4]'").fetchone() == (5,)


def test_postgres_admits_only_the_password_and_only_on_loopback(postgres):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(postgres.url(), password="wrong")
    with psycopg.connect(postgres.url()) as connection:
        assert connection.execute("SHOW listen_addresses").fetchone() == ("127.0.0.1",)
        assert connection.execute("SHOW unix_socket_directories").fetchone() == ("",)
    assert stat.S_IMODE(postgres.data.stat().st_mode) == 0o700


def test_valkey_admits_only_the_password(broker_url):
    check_broker(broker_url)
    with pytest.raises(Unavailable, match=r"(?i)authenticat"):
        check_broker("redis://" + broker_url.partition("@")[2])


def test_root_is_told_of_a_home_that_postgres_cannot_reach(home, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    (home / "inner").mkdir()
    with pytest.raises(Invalid, match="cannot enter"):
        prepare_postgres(StackSettings(home=home / "inner"))
    assert stat.S_IMODE(home.stat().st_mode) == 0o700


def test_a_benchmark_run_by_root_shares_the_programs_only_once_fetch_has_opened_their_home(home, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr("citewell.programs.Program._install", lambda *_: None)
    monkeypatch.setattr("cli.stack.lifecycle.download_models", lambda _: None)
    monkeypatch.delenv("CITEWELL_PROGRAMS_DIR")
    monkeypatch.setenv("CITEWELL_HOME", str(home))
    (home / "programs").mkdir()
    with scratch_settings(Settings()) as apart:
        assert apart.programs_dir == apart.home / "programs"
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    fetch()
    assert stat.S_IMODE(home.stat().st_mode) == 0o711
    with scratch_settings(Settings()) as apart:
        assert apart.programs_dir == home / "programs"
