import stat
from contextlib import closing, contextmanager

import psycopg
import pytest
from typer.testing import CliRunner

from citewell import Client, credentials, programs
from citewell.errors import Conflict, Invalid, NotFound
from citewell.settings import Settings
from citewell.store import users
from citewell.store.database import Database
from cli.main import create_app
from cli.stack import backups
from cli.stack.home import Home
from cli.stack.postgres import check_database, prepare_postgres
from cli.stack.supervisor import Supervisor
from tests.local_stack import Stack

TOWNS = ["Arden", "Brill", "Corve", "Dunmow", "Elham", "Frome", "Goole", "Hythe", "Ilam", "Jarrow", "Kelso"]

WAITING_ACTION = """
WITH paused AS (INSERT INTO answers (id, asker_id, answer)
                SELECT gen_random_uuid(), min(id), '{}' FROM users RETURNING id)
INSERT INTO actions (answer_id, step, tool, description, fingerprint, read_only, asked, expires_at)
SELECT id, 2, 'shop.refund', '', '', false, '{}', now() + '1 hour' FROM paused RETURNING id"""


def query(url, sql):
    with psycopg.connect(url) as connection:
        return connection.execute(sql).fetchall()


def add_users(url, *names):
    with closing(Database(url)) as database:
        for name in names:
            users.create(database, name)


def add_first_admin(url):
    with closing(Database(url)) as database:
        users.ensure_first_admin(database, "the configured key")


@pytest.fixture(scope="module")
def small(new_database, tmp_path_factory):
    """A backup with two users, and the database that it was taken from."""
    url, file = new_database(), tmp_path_factory.mktemp("backup") / "small.dump"
    add_users(url, "ada", "ben")
    query(url, WAITING_ACTION)
    backups.back_up(Settings(database_url=url), file)
    return file, url


def test_a_backup_taken_while_serving_gives_the_same_service_in_a_new_home(stack, admin, tmp_path):
    owner, outsider = (admin.create_user(f"backup-{role}").key for role in ("owner", "outsider"))

    def observe(client):
        hits = client.search("markets", "When is the market in Frome?").hits
        return (
            [(document, client.original(document.id)) for document in client.documents("markets")],
            [(hit.document_id, hit.quote) for hit in hits],
            client.answer(answer.id),
        )

    with Client(stack.url, owner) as client:
        client.put_collection("markets")
        for day, town in enumerate(TOWNS, 1):
            client.upload("markets", f"The market in {town} is on May {day}.".encode(), name=f"{town}.txt")
        assert client.wait_for_collection("markets").counts.ready == len(TOWNS)
        answer = client.ask("markets", "When is the market in Frome?")
        before = observe(client)
    file = tmp_path / "all.dump"
    assert stack.run("backup", file).returncode == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    with Stack() as copy:
        assert copy.run("restore", file).returncode == 0
        copy.start()
        with Client(copy.url, owner) as client:
            assert observe(client) == before
        with Client(copy.url, outsider) as client, pytest.raises(NotFound):
            client.collection("markets")
        with Client(copy.url, copy.key) as client:
            assert client.me().admin
        assert "already being served" in copy.run("restore", file).stderr


def test_a_restore_replaces_the_epoch_and_needs_no_superuser(small, postgres, database_url):
    file, source = small
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute("CREATE EXTENSION vector")
        connection.execute("CREATE ROLE restorer LOGIN PASSWORD 'restorer' IN ROLE citewell_caller")
        connection.execute(f"ALTER DATABASE {connection.info.dbname} OWNER TO restorer")
    url = database_url.replace(f"citewell:{postgres.password}", "restorer:restorer")
    assert backups.restore(Settings(database_url=url), file) == (0, 2)
    epoch = "SELECT epoch FROM installation"
    assert query(url, epoch) != query(source, epoch)
    policies = "SELECT tablename, qual FROM pg_policies ORDER BY 1, 2"
    assert query(url, policies) == query(source, policies) != []
    add_users(url, "cleo")
    # It may have been approved and made since the backup, so it cannot be approved again.
    assert query(source, "SELECT state FROM actions") == [("awaiting",)]
    assert query(url, "SELECT state FROM actions") == [("unknown",)]


def test_a_backup_names_its_key_which_opens_credentials_after_a_restore(small, database_url, tmp_path):
    old, new, file = tmp_path / "old", tmp_path / "new", tmp_path / "all.dump"
    sealed = credentials.encrypt(Settings(home=old), {"token": "hunter2"})
    variables = {"CITEWELL_HOME": str(old), "CITEWELL_DATABASE_URL": small[1]}
    assert f"{file}.key" in CliRunner().invoke(create_app(), ["backup", str(file)], env=variables).stdout
    backups.restore(Settings(home=new, database_url=database_url), file)
    assert credentials.decrypt(Settings(home=new), sealed) == {"token": "hunter2"}


@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_a_backup_that_was_cut_short_changes_nothing(small, database_url, tmp_path, share):
    whole = small[0].read_bytes()
    (tmp_path / "cut").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(Invalid, match="nothing changed"):
        backups.restore(Settings(database_url=database_url), tmp_path / "cut")
    assert query(database_url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []


def test_a_backup_from_a_newer_release_is_refused(new_database, database_url, tmp_path):
    add_users(newer := new_database())
    query(newer, "INSERT INTO migrations VALUES (9999) RETURNING number")
    backups.back_up(Settings(database_url=newer), tmp_path / "newer")
    with pytest.raises(Invalid, match="newer release"):
        backups.restore(Settings(database_url=database_url), tmp_path / "newer")


def test_neither_a_file_nor_a_database_is_ever_replaced(small):
    file, url = small
    with pytest.raises(Conflict, match="already exists"):
        backups.back_up(Settings(database_url=url), file)
    with pytest.raises(Conflict, match="not empty"):
        backups.restore(Settings(database_url=url), file)


def test_there_is_no_backup_of_the_wrong_database_or_of_none(home, tmp_path):
    with pytest.raises(Invalid, match="no database"):
        backups.back_up(Settings(home=home), tmp_path / "none")
    with pytest.raises(Invalid, match="CITEWELL_DATABASE_URL"):
        backups.back_up(Settings(home=home, url="http://127.0.0.1:1"), tmp_path / "none")
    assert list(tmp_path.iterdir()) == []


@contextmanager
def postgres_of(home):
    Home(home).create()
    with Supervisor(Home(home)) as supervisor:
        server = prepare_postgres(Settings(home=home))
        supervisor.start(server.service())
        yield server.url()


def test_a_home_that_was_only_started_counts_as_empty(small, home):
    with postgres_of(home) as url:
        add_first_admin(url)
    assert backups.restore(Settings(home=home), small[0]) == (0, 2)
    with pytest.raises(Conflict, match="not empty"):
        backups.restore(Settings(home=home), small[0])


def test_a_home_with_only_a_file_a_collection_or_a_key_is_not_empty(small, home):
    add = {
        "files": "(owner_id, name, purpose, sha256, size) VALUES (1, 'a.txt', 'assistants', '', 0)",
        "collections": "(name, owner_id) VALUES ('empty', 1)",
        "api_keys": "(user_id, sha256, label, scopes) VALUES (1, '', 'import', '{read}')",
    }
    with postgres_of(home) as url:
        add_first_admin(url)
        for table, row in add.items():
            [(made,)] = query(url, f"INSERT INTO {table} {row} RETURNING id")
            assert not backups._is_unused(url), table
            query(url, f"DELETE FROM {table} WHERE id = '{made}' RETURNING id")
        assert backups._is_unused(url)
        query(url, f"INSERT INTO files {add['files']} RETURNING id")
    with pytest.raises(Conflict, match="not empty"):
        backups.restore(Settings(home=home), small[0])


def test_a_home_keeps_its_postgres_major_until_a_restore_moves_it_on(home, tmp_path, monkeypatch):
    older = programs.POSTGRES_MAJOR - 1
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(programs, "POSTGRES_MAJOR", older)
        with postgres_of(home) as url:
            add_users(url, "ada", "ben")
    with postgres_of(home) as url:
        assert check_database(url).startswith(f"PostgreSQL {older} ")

    backups.back_up(Settings(home=home), tmp_path / "old")
    (home / "postgres").rename(home / "postgres.old")
    backups.restore(Settings(home=home), tmp_path / "old")
    with postgres_of(home) as url:
        assert check_database(url).startswith(f"PostgreSQL {older + 1} ")
        assert query(url, "SELECT name FROM users ORDER BY 1") == [("ada",), ("ben",)]
