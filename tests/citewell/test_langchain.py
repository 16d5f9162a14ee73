"""The retriever, with the real LangChain and LangGraph against the real stack."""

import asyncio
import subprocess
import sys
import uuid

import pytest
from langchain_core.language_models import GenericFakeChatModel, ParrotFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tools import create_retriever_tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langsmith import tracing_context

from citewell import Client, Invalid, NotFound
from citewell.langchain import CitewellRetriever

LEASE = "📄 The lease of the Leeds warehouse ends in March 2031."
POLICY = "Staff may work from home on three days a week."


@pytest.fixture(autouse=True)
def untraced():
    with tracing_context(enabled=False):
        yield


@pytest.fixture(scope="module")
def retriever(admin):
    name = admin.put_collection(f"langchain-{uuid.uuid4().hex}").name
    admin.upload(name, LEASE.encode(), name="lease.txt", metadata={"year": 2026, "source": "scanner"})
    admin.upload(name, POLICY.encode(), name="policy.txt", metadata={"year": 2024})
    admin.wait_for_collection(name)
    return CitewellRetriever(client=admin, collection=name, k=1)


def test_a_document_is_an_exact_span_of_its_source(retriever, admin, stack):
    [document] = retriever.invoke("When does the lease end?")
    place = document.metadata
    assert admin.text(place["document_id"])[place["start"] : place["end"]] == document.page_content == LEASE
    assert (place["source"], place["metadata"]["source"]) == ("lease.txt", "scanner")
    assert stack.key not in f"{retriever!r} {retriever.to_json()}"


def test_options_hold_for_one_call_alone_awaited_or_not(retriever):
    old = {"type": "lt", "key": "year", "value": 2025}
    assert len(retriever.invoke("lease", k=2)) == 2
    assert [each.page_content for each in asyncio.run(retriever.ainvoke("lease", filter=old))] == [POLICY]
    assert [each.page_content for [each] in retriever.batch(["lease", "working from home"])] == [
        LEASE,
        POLICY,
    ]


def test_a_misspelt_option_is_refused(retriever, admin):
    with pytest.raises(Invalid, match="filters"):
        retriever.invoke("lease", filters={})
    with pytest.raises(ValueError, match="filters"):
        CitewellRetriever(client=admin, filters={})


def test_it_reads_only_what_its_key_may(retriever, admin, stack):
    with Client(stack.url, admin.create_user(f"user-{uuid.uuid4().hex}").key) as outsider:
        hidden = CitewellRetriever(client=outsider, collection=retriever.collection)
        with pytest.raises(NotFound):
            hidden.invoke("lease")


def test_a_chain_puts_the_passages_before_its_model(retriever):
    prompt = ChatPromptTemplate.from_template("{context}\n\n{question}")
    context = retriever | (
        lambda found: "\n".join(f"{d.metadata['source']}: {d.page_content}" for d in found)
    )
    inputs = {"context": context, "question": RunnablePassthrough()}
    chain = inputs | prompt | ParrotFakeChatModel() | StrOutputParser()
    assert chain.invoke("When does the lease end?") == f"lease.txt: {LEASE}\n\nWhen does the lease end?"


def test_a_graph_calls_it_as_a_tool_and_keeps_the_spans(retriever):
    tool = create_retriever_tool(retriever, "contracts", "Search.", response_format="content_and_artifact")
    call = {"name": "contracts", "args": {"query": "working from home"}, "id": "1"}
    model = GenericFakeChatModel(messages=iter([AIMessage("", tool_calls=[call]), "Done."]))
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
    graph.add_node("tools", ToolNode([tool]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    *_, found, last = graph.compile().invoke({"messages": "May I work from home?"})["messages"]
    assert (found.content, found.artifact[0].metadata["source"], last.content) == (
        POLICY,
        "policy.txt",
        "Done.",
    )


def test_without_langchain_only_this_module_fails_and_says_what_to_install():
    code = "import sys; sys.modules['langchain_core'] = None; import citewell; print('ok'); "
    code += "import citewell.langchain"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ended.stdout == "ok\n"
    assert "pip install langchain-core" in ended.stderr.splitlines()[-1]
