"""`citewell rate`."""

from typing import Annotated, Literal

import typer

from cli.options import open_client
from cli.output import err, plain


def rate(
    answer_id: Annotated[str, typer.Argument(metavar="ID", help="The answer's id, from `ask --json`.")],
    rating: Annotated[Literal["up", "down", "none"], typer.Argument(help="`none` takes a rating back.")],
    comment: Annotated[str, typer.Option(help="What was wrong.")] = "",
    correction: Annotated[str, typer.Option(help="The right answer, in a few words.")] = "",
    share: Annotated[
        bool,
        typer.Option("--share", help="Send it, with the question and answer, to the collection's owner."),
    ] = False,
    to: Annotated[
        list[str] | None, typer.Option(help="Send it to this collection's owner. Repeat it for several.")
    ] = None,
) -> None:
    """Rate one of your answers, and send it to the owner if you wish."""
    share = share or bool(to)
    if rating == "none" and (comment or correction or share):
        raise typer.BadParameter("`none` takes no options.", param_hint="RATING")
    with open_client() as client:
        if rating == "none":
            client.delete_rating(answer_id)
            err.print("Taken back.")
            return
        given = client.rate(
            answer_id, rating, comment=comment, correction=correction, share=share, collections=to or ()
        )
    if given.collections:
        err.print(plain(f"Sent to the owner of {', '.join(given.collections)}."))
    else:
        err.print("Rated, but sent to no one: name a collection with --to." if share else "Rated.")


def register(app: typer.Typer) -> None:
    app.command()(rate)
