"""`citewell actions`."""

from typing import Annotated, Any

import typer

from citewell import Answer
from citewell.transport import segment
from cli.approving import print_and_decide, since
from cli.options import JsonOption, json_object, open_client
from cli.output import print_json

group = typer.Typer(name="actions", help="Decide on a call that the agent proposed.", no_args_is_help=True)

AnswerId = Annotated[str, typer.Argument(metavar="ANSWER", help="The id of the answer that is waiting.")]
ActionId = Annotated[str | None, typer.Option(help="The action's id. An answer's first needs none.")]


@group.command()
def show(answer_id: AnswerId, as_json: JsonOption = False) -> None:
    """Print an answer, with the exact call that it waits for or what came of it."""
    with open_client() as client:
        answer = client.answer(answer_id)
        if as_json:
            print_json(answer)
        else:
            print_and_decide(client, [*answer.steps, *answer.sentences, answer], across=False)


@group.command()
def approve(
    answer_id: AnswerId,
    arguments: Annotated[str | None, typer.Option(help="A JSON object, in place of those proposed.")] = None,
    action: ActionId = None,
    as_json: JsonOption = False,
) -> None:
    """Make the call, and finish the answer. Running this again makes no second call."""
    decision = {"approve": True, "arguments": json_object(arguments, "--arguments"), "action": action}
    _decide(answer_id, decision, as_json=as_json)


@group.command()
def reject(answer_id: AnswerId, action: ActionId = None, as_json: JsonOption = False) -> None:
    """Send nothing, and answer from what was found without it."""
    _decide(answer_id, {"approve": False, "action": action}, as_json=as_json)


def _decide(answer_id: str, decision: dict[str, Any], *, as_json: bool) -> None:
    """The exit status is 1 if the call failed, or its outcome is unknown."""
    with open_client() as client:
        paused = client.answer(answer_id)
        answer = client.request("POST", f"/api/answers/{segment(answer_id)}/approval", Answer, json=decision)
        if as_json:
            print_json(answer)
        else:
            print_and_decide(client, since(paused, answer), across=False)
    decided = next(each for each in answer.actions if decision["action"] in (None, each.id))
    if decided.state in ("failed", "unknown"):
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.add_typer(group)
