"""Everything that the routes depend on, built once per process."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial

from api.oidc import Provider
from api.rates import RateLimit
from citewell import programs
from citewell.metering import metering
from citewell.nudges import Nudger
from citewell.records.documents import Document
from citewell.settings import Settings
from citewell.settings.server import required
from citewell.store import users
from citewell.store.access import Caller
from citewell.store.database import Database
from citewell.turns import Slots, Turns
from index.embedder import load_embedder
from index.search import Searcher
from ingest.sandbox import Parser
from serving.answering import Answerer, load_answerer
from serving.checking import Checker, load_checker
from serving.loading import fetch_in_background
from serving.tables.catalog import Tables
from serving.tools import Toolbox

# Of any kind, in hand in one process. Each may have a thread.
MAX_REQUESTS = 512


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    nudger: Nudger
    parser: Parser
    searcher: Searcher
    checker: Checker
    answerer: Answerer
    toolbox: Toolbox
    request_slots: Slots
    search_slots: Slots
    question_slots: Slots
    """For questions, and for texts to verify."""
    verifying: Turns
    rendering: Turns
    rate_limit: RateLimit
    provider: Provider | None

    def metering(self, caller: Caller) -> AbstractContextManager[None]:
        return metering(self.database, caller, self.settings.daily_tokens)

    def nudge_for(self, documents: Iterable[Document]) -> None:
        """Tell the workers of the steps that these documents wait for."""
        statuses = {document.status for document in documents}
        for status, kind in (("queued", "parse"), ("embedding", "embed")):
            if status in statuses:
                self.nudger.nudge(kind)


@contextmanager
def open_services(settings: Settings) -> Iterator[Services]:
    """Migrate the database and load the models, so that a bad setting stops the start, not a request."""
    with ExitStack() as stack:
        url = required(settings.database_url, "CITEWELL_DATABASE_URL")
        database = stack.enter_context(closing(Database(url, statement_seconds=settings.statement_seconds)))
        if settings.admin_key is not None:
            users.ensure_first_admin(database, settings.admin_key.get_secret_value())
        nudger = stack.enter_context(closing(Nudger(required(settings.broker_url, "CITEWELL_BROKER_URL"))))
        parser = stack.enter_context(closing(Parser(settings, partial(programs.tesseract, settings))))
        searcher = stack.enter_context(closing(Searcher(settings, database)))
        load_embedder(settings.embedding_model, settings)
        checker = load_checker(settings)
        fetch_in_background(settings)
        toolbox = Toolbox(database, searcher, Tables(settings, database))
        yield Services(
            settings=settings,
            database=database,
            nudger=nudger,
            parser=parser,
            searcher=searcher,
            checker=checker,
            answerer=load_answerer(settings, toolbox, checker),
            toolbox=toolbox,
            request_slots=Slots(MAX_REQUESTS, "Too many requests are under way."),
            search_slots=Slots(settings.max_searches, "Too many searches are waiting."),
            question_slots=Slots(settings.max_questions, "Too many questions are being answered."),
            verifying=Turns.at_cores(os.cpu_count() or 1),
            rendering=Turns.at_cores(os.cpu_count() or 1),
            rate_limit=RateLimit(settings.requests_per_minute),
            provider=Provider(settings, settings.oidc_issuer) if settings.oidc_issuer else None,
        )
