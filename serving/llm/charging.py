"""Works out what a call of an LLM cost, however it ended, and charges the user's meter."""

from collections.abc import Generator
from contextlib import closing

from citewell.errors import Cancelled, CitewellError
from citewell.metering import Cost, current_meter
from serving.llm.replies import Completion, Messages

# With no tokenizer to ask: English runs at over 4 bytes a token, and Chinese at about 3.
BYTES_PER_TOKEN = 3
TOKENS_PER_MESSAGE = 8

Reply = Generator[str | Completion, None, None]


def estimated_tokens(messages: Messages) -> int:
    """More than a tokenizer would count, for most text."""
    return sum(len(each["content"].encode()) // BYTES_PER_TOKEN + TOKENS_PER_MESSAGE for each in messages)


def charged(reply: Reply, messages: Messages, limit: int) -> Reply:
    """Pass on a reply of at most `limit` tokens, which must not have been asked for yet."""
    meter = current_meter()
    if meter is None:
        yield from reply
        return
    held = Cost(estimated_tokens(messages), estimated=True)
    meter.hold(held)
    heard, cost = 0, None
    try:
        with closing(reply):
            for piece in reply:
                if isinstance(piece, str):
                    heard += len(piece.encode())
                elif piece.prompt_tokens is not None and piece.completion_tokens is not None:
                    cost = Cost(piece.prompt_tokens, piece.completion_tokens)
                yield piece
    except CitewellError as error:
        if error.code == "no_reply":  # It spent them all on reasoning.
            cost = Cost(held.prompt, limit, estimated=True)
        elif not heard and not isinstance(error, Cancelled):  # An outage or a refusal costs nothing.
            cost = Cost()
        raise
    finally:
        meter.settle(held, cost or Cost(held.prompt, -(-heard // BYTES_PER_TOKEN), estimated=True))
