"""Prints an answer, and at a terminal asks what to do with each call that it proposes."""

import json
import sys
from collections.abc import Iterable
from typing import Annotated

import typer
from rich.prompt import Prompt

from citewell import Answer, Client, Invalid, Sentence, Step, Unavailable
from citewell.text.exact import exact_json
from cli.citing import AnswerPrinter
from cli.output import complain, err, out, plain

ActionsOption = Annotated[
    bool, typer.Option("--actions", help="Let the agent propose calls to outside tools, for you to approve.")
]


def print_and_decide(client: Client, events: Iterable[Step | Sentence | Answer], *, across: bool) -> Answer:
    """Gives the answer as it ends. Only a terminal is asked, so piped text approves nothing."""
    answer = AnswerPrinter(across=across).print(events)
    if answer is None:
        raise Unavailable("The server broke off its answer.")
    if answer.status != "awaiting_approval":
        return answer
    if sys.stdin.isatty() and (decided := _ask(client, answer)):
        return print_and_decide(client, since(answer, decided), across=across)
    which = f"{answer.id} --action {answer.actions[-1].id}" if answer.actions[1:] else answer.id
    err.print(f"To decide: citewell actions approve {which} (or reject)", soft_wrap=True)
    return answer


def since(paused: Answer, decided: Answer) -> list[Step | Sentence | Answer]:
    """What is new, from the step that was proposed on."""
    return [*decided.steps[len(paused.steps) - 1 :], *decided.sentences, decided]


def _ask(client: Client, answer: Answer) -> Answer | None:
    """None if it is left for later, which Enter alone chooses."""
    arguments = None
    while True:
        choice = Prompt.ask(
            "Decide", choices=["approve", "edit", "reject", "later"], default="later", console=err
        )
        try:
            if choice == "later":
                return None
            if choice != "edit":
                return (
                    client.approve(answer, arguments=arguments)
                    if choice == "approve"
                    else client.reject(answer)
                )
            edited = json.loads(err.input("All of the arguments, as JSON on one line: "))
            if not isinstance(edited, dict):
                raise Invalid("The arguments must be a JSON object.")
            out.print(plain(exact_json(arguments := edited)), soft_wrap=True)
        except json.JSONDecodeError as error:
            complain(f"That is not JSON ({error}).")
        except Invalid as error:
            complain(error.message)
