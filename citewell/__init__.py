"""Citewell: answers from your documents, every sentence checked against the span it cites.

What this module exports is the Python interface. The modules beneath it are free to change.
"""

from citewell.client import Client
from citewell.errors import (
    Busy,
    CitewellError,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Stale,
    TooLarge,
    Unauthorized,
    Unavailable,
)
from citewell.records.actions import Action, ToolCall, ToolCitation
from citewell.records.answers import Answer, Sentence, Step, Trace, Value
from citewell.records.checks import Excerpt, Finding, Verification
from citewell.records.collection_settings import CollectionSettings
from citewell.records.conversations import Conversation, ConversationSummary
from citewell.records.documents import Collection, Counts, Document, Failure
from citewell.records.feedback import Feedback
from citewell.records.review import GlossaryEntry, Review, ReviewItem
from citewell.records.search import Hit, Results
from citewell.records.spans import Box, Span
from citewell.records.tables import QueryCitation
from citewell.records.tool_servers import ToolServer
from citewell.records.tuning import Tuning
from citewell.records.users import NewUser, User

__version__ = "0.1.0"

__all__ = [
    "Action",
    "Answer",
    "Box",
    "Busy",
    "CitewellError",
    "Client",
    "Collection",
    "CollectionSettings",
    "Conflict",
    "Conversation",
    "ConversationSummary",
    "Counts",
    "Document",
    "Excerpt",
    "Failure",
    "Feedback",
    "Finding",
    "Forbidden",
    "GlossaryEntry",
    "Hit",
    "Invalid",
    "NewUser",
    "NotFound",
    "QueryCitation",
    "Results",
    "Review",
    "ReviewItem",
    "Sentence",
    "Span",
    "Stale",
    "Step",
    "TooLarge",
    "ToolCall",
    "ToolCitation",
    "ToolServer",
    "Trace",
    "Tuning",
    "Unauthorized",
    "Unavailable",
    "User",
    "Value",
    "Verification",
]
