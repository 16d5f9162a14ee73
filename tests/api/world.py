"""A collection with one of everything that a route can name, and the people who might ask for it."""

import json
import random
import string
import tempfile
from contextlib import ExitStack

import httpx2
import psycopg

from citewell import Client
from citewell.records.suites import Case, Gold
from evals.pdfs import Text, write_pdf
from evals.remote import Evals
from serving.writing.prompt import NO_ANSWER
from tests.local_stack import eventually
from tests.tool_server import Shop

QUESTION = "With whom does the merger close?"


def word():
    return "".join(random.SystemRandom().choices(string.ascii_lowercase, k=10))


class World:
    """On `llm_stack`. `world["run_id"]` is what the method of that name made when it was first needed.

    The reader may read the collection through a group, and the outsider may not. `shared` are words that
    occur only in its documents and their names, and `private` only in the one that is the owner's alone.
    Answers, surveys and the like are made by the `asker`.
    """

    def __init__(self, stack, admin, asker="owner"):
        self.stack, self.admin, self._opened, self._made = stack, admin, ExitStack(), {}
        self.group, self.party, self.file, self.salary, self.payroll = (word() for _ in range(5))
        self.shared, self.private = {self.party, self.file}, {self.salary, self.payroll}
        self.fact = f"The merger with {self.party} closes on 4 May."
        self.remark = word()
        self.proposals = []
        self.users = {
            role: admin.create_user(f"{role}-{word()}", groups=[self.group] * (role == "reader"))
            for role in ("owner", "reader", "outsider")
        }
        self.keys = {role: user.key for role, user in self.users.items()} | {"admin": stack.key}
        self.owner, self.outsider, self.asker = (
            self._opened.enter_context(Client(stack.url, self.keys[role]))
            for role in ("owner", "outsider", asker)
        )
        self._http = self._opened.enter_context(httpx2.Client(base_url=stack.url, timeout=120))
        revoked = self.owner.send("POST", "/api/keys", json={"label": "revoked"}).json()
        self.owner.send("DELETE", f"/api/keys/{revoked['id']}")
        self.keys["revoked key"] = revoked["key"]
        stack.llm.play(self._reply)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """No job is left to take another test's scripted replies."""
        with self._opened, psycopg.connect(self.stack.database_url, autocommit=True) as connection:
            for client in (self.owner, self.outsider):
                for collection in client.collections(unlisted=True):
                    if collection.role == "owner":
                        client.delete_collection(collection.name)
            eventually(
                lambda: not connection.execute("SELECT FROM jobs WHERE kind IN ('eval', 'survey')").rowcount
            )

    def __getitem__(self, name):
        if name not in self._made:
            made = getattr(self, name)
            self._made[name] = made() if callable(made) else made
        return self._made[name]

    def another(self, name):
        """One more beside `self[name]`, which is made first."""
        return self[name] and getattr(self, name)()

    def fill(self, value):
        """The value with each `{name}` in its strings replaced."""
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.fill, value))
        return value.format_map(self) if isinstance(value, str) else value

    def send(self, who, method, path, **options):
        self._http.cookies.clear()
        key = {"Authorization": f"Bearer {self.keys[who]}"} if who in self.keys else {}
        return self._http.request(method, path, headers=key | options.pop("headers", {}), **options)

    def _reply(self, request):
        """The agent's next proposal, or else the fact, if the sources hold it."""
        if "response_format" in request:
            return json.dumps(self.proposals.pop(0) if self.proposals else {"tool": "finish"})
        return self.fact if self.party in json.dumps(request["messages"]) else NO_ANSWER

    def _upload(self, content, name, **fields):
        return self.owner.wait(self.owner.upload(self["name"], content, name=name, **fields)).id

    def _post(self, path, **body):
        return self.asker.send("POST", self.fill(path), json=body).json()

    # One method for each parameter that a path can have.

    def name(self):
        return self.owner.put_collection(word(), readers=[f"group:{self.group}"]).name

    def document_id(self):
        """A PDF in its second version."""
        name = f"{self.file}-{word()}.pdf"
        for text in (f"Talks with {self.party} have begun.", self.fact):
            document_id = self._upload(write_pdf([[Text(72, 72, text)]]), name)
        return document_id

    def sheet_id(self):
        return self._upload(f"merger party,fee\n{self.party},100\nnobody,200\n".encode(), f"{self.file}.csv")

    def folder(self):
        """An empty one that sources may use."""
        return tempfile.mkdtemp(dir=self.stack.env["CITEWELL_SOURCES_ALLOW"].partition(",")[0])

    def source(self):
        return self.admin.put_source(self["name"], word(), kind="folder", location=self["folder"]).name

    def generation(self):
        """The active one's id."""
        path = self.fill("/api/collections/{name}/reindex/trials")
        return str(self.owner.send("POST", path, json={}).json()["id"])

    def database_url(self):
        """Of an empty SQLite database."""
        return f"sqlite:///{tempfile.mkstemp(dir=self['folder'])[1]}"

    def database(self):
        return self.admin.put_database(self["name"], word(), url=self["database_url"]).name

    def shop(self):
        return self._opened.enter_context(Shop())

    def tool_server(self):
        return self.admin.put_tool_server(word(), url=self["shop"].url).name

    def fingerprint(self):
        """That of the tool `echo`."""
        return self.admin.tool_server(self["tool_server"]).tools[0].fingerprint

    def menu_id(self):
        return self._upload(b"Broth.", "supper.txt")

    def private_id(self):
        content = f"merger adviser,fee\n{self.salary},900\nnobody,800\n".encode()
        return self._upload(content, f"{self.payroll}.csv", readers=[])

    def outsiders_collection(self):
        name = self.outsider.put_collection(word()).name
        self.outsider.wait(self.outsider.upload(name, b"dish,price\nsoup,4\npie,6\n", name="menu.csv"))
        return name

    def answer_id(self):
        answer = self._post(
            "/api/collections/{name}/ask", question=QUESTION, document_ids=[self["document_id"]]
        )
        self._post(f"/api/answers/{answer['id']}/feedback", rating="up", comment=self.remark)
        return answer["id"]

    def whole_answer_id(self):
        """Asked of the whole collection, as a suite's cases are."""
        return self["document_id"] and self._post("/api/collections/{name}/ask", question=QUESTION)["id"]

    def conversation_id(self):
        fields = {"question": QUESTION, "document_ids": [self["document_id"]], "conversation_id": "new"}
        return self._post("/api/collections/{name}/ask", **fields)["conversation_id"]

    def survey_id(self):
        self.owner.edit(self["document_id"], metadata={"year": 2026})
        only = {"type": "eq", "key": "year", "value": 2026}
        survey = self._post("/api/collections/{name}/surveys", question=QUESTION, filter=only)
        eventually(lambda: self.asker.send("GET", f"/api/surveys/{survey['id']}").json()["status"] == "done")
        return survey["id"]

    def suite_id(self):
        """Its one case has a wrong gold answer, so that reports list it among the weakest."""
        gold = Gold(document=self.owner.document(self["document_id"]).name, quote=self.party)
        case = Case(id="1", question=QUESTION, answers=("a wrong answer",), evidence=(gold,))
        options = {"arms": ["pipeline"]}
        return Evals(self.owner).put_suite(self["name"], word(), "grounding", [case], options=options).id

    def case_id(self):
        evals, case = Evals(self.owner), Case(id=word(), question="Soup?")
        [suite] = (each for each in evals.suites(self["name"]) if each.id == self["suite_id"])
        evals.put_suite(self["name"], suite.name, "grounding", [*evals.cases(suite.id), case])
        return case.id

    def run_id(self):
        evals = Evals(self.owner)
        run = evals.start(self["suite_id"])
        return eventually(lambda: evals.run(run.id).finished_at and run.id)

    def other_id(self):
        return self["run_id"]

    def term(self):
        return self.owner.put_term(self["name"], word(), word()).term

    def store_id(self):
        return self.owner.send("GET", self.fill("/v1/vector_stores/{name}")).json()["id"]

    def file_id(self):
        """The PDF's. Once that has been asked for, this makes another document."""
        document_id = self.document_id() if "file_id" in self._made else self["document_id"]
        search = self.fill("/v1/vector_stores/{name}/search")
        only = {"type": "eq", "key": "$name", "value": self.owner.document(document_id).name}
        return self.owner.send("POST", search, json={"query": "merger", "filters": only}).json()["data"][0][
            "file_id"
        ]

    def loose_file_id(self):
        form = {"files": {"file": ("drinks.txt", b"Tea is free.")}, "data": {"purpose": "assistants"}}
        return self.owner.send("POST", "/v1/files", **form).json()["id"]

    def batch_id(self):
        """One that has finished."""
        path = self.fill("/v1/vector_stores/{name}/file_batches")
        batch = self.owner.send("POST", path, json={"file_ids": [self["loose_file_id"]]}).json()
        self.owner.wait_for_collection(self["name"])
        return batch["id"]

    def response_id(self):
        return self._post("/v1/responses", model=self["name"], input=QUESTION)["id"]

    def key_id(self):
        return self._post("/api/keys", label="spare")["id"]

    def user(self):
        return self.admin.create_user(word()).name

    suite = staticmethod(word)
    page = 1
    path = "index.html"
