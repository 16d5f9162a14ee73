"""Has the LLM draft an answer from passages."""

import threading
from collections.abc import Container, Iterator, Sequence
from collections.abc import Generator as Stream
from contextlib import closing

from citewell.passages import Passage
from citewell.settings.answering import AnsweringSettings
from serving.llm import LLM, Completion, Overflow
from serving.llm.escaping import printable
from serving.method import Draft
from serving.writing import prompt
from serving.writing.sentences import Drafted, SentenceBuffer

# A model with a small context keeps most of it for the sources, whatever reply length is allowed.
REPLY_SHARE = 0.25
CUT_OFF = "The reply reached its limit of {} tokens, so the answer may be incomplete."
TOO_LONG = "The question and one passage don't fit the generator's context of {} tokens. Ask a shorter one."

Parts = Stream[Drafted | Draft, None, None]


class Writer:
    """It selects up to `depth` passages, and none of the `barred` collections."""

    def __init__(
        self,
        llm: LLM,
        settings: AnsweringSettings,
        *,
        depth: int | None = None,
        instructions: str = "",
        barred: Container[str] = (),
    ) -> None:
        self.llm, self.barred, self._instructions = llm, barred, instructions
        self.depth = depth or settings.llm_sources
        self._reply_limit = settings.llm_reply_tokens

    @property
    def name(self) -> str:
        return f"llm:{self.llm.served().model}"

    def select(self, question: str, passages: Sequence[Passage]) -> list[Passage]:
        """The best passages that leave room for the reply. None is ever cut short."""
        context = self.llm.served().context_tokens
        room = context - self._reply_tokens()
        kept = [each for each in passages if each.collection not in self.barred][: self.depth]
        while kept and self.llm.count(prompt.build_prompt(question, kept, self._instructions)) > room:
            if len(kept) == 1:
                raise Overflow(TOO_LONG.format(context))
            kept.pop()
        return kept

    def draft(
        self, question: str, passages: Sequence[Passage], *, user: str, cancelled: threading.Event
    ) -> Parts:
        """Yield each sentence as soon as it is whole, and last the `Draft`."""
        try:
            yield from self._draft(question, passages, user, cancelled)
        except Overflow:
            # Only a server that cannot count tokens gets here, and before it has written anything.
            if len(passages) == 1:
                raise
            yield from self.draft(question, passages[: len(passages) // 2], user=user, cancelled=cancelled)

    def _draft(
        self, question: str, passages: Sequence[Passage], user: str, cancelled: threading.Event
    ) -> Parts:
        messages = prompt.build_prompt(question, passages, self._instructions)
        buffer = SentenceBuffer(len(passages))
        limit = self._reply_tokens()
        with closing(self.llm.stream(messages, max_tokens=limit, user=user, cancelled=cancelled)) as reply:
            for piece in reply:
                if isinstance(piece, Completion):
                    yield from _answers(buffer.end(cut_off=piece.cut_off), passages)
                    yield Draft(
                        text=printable(piece.text),
                        declined=prompt.NO_ANSWER.rstrip(".").casefold() in piece.text.casefold(),
                        prompt=tuple(messages),
                        prompt_version=prompt.VERSION,
                        prompt_tokens=piece.prompt_tokens,
                        completion_tokens=piece.completion_tokens,
                        notices=(CUT_OFF.format(limit),) if piece.cut_off else (),
                    )
                else:
                    yield from _answers(buffer.add(piece), passages)

    def _reply_tokens(self) -> int:
        return min(self._reply_limit, int(self.llm.served().context_tokens * REPLY_SHARE))


def _answers(sentences: Iterator[Drafted], passages: Sequence[Passage]) -> Iterator[Drafted]:
    return (s for s in sentences if not (prompt.declines(s.text) or prompt.is_echo(s.text, passages)))
