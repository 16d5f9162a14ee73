"""`citewell review`."""

from collections.abc import Sequence
from typing import Annotated

import typer
from rich.padding import Padding

from citewell.client import DEFAULT_COLLECTION
from citewell.errors import Unreadable
from citewell.records.documents import KEEP, Keep
from citewell.records.review import CitedDocument, Review, ReviewItem
from cli.options import CollectionOption, JsonOption, comma_separated, open_client
from cli.output import err, out, plain, print_json

group = typer.Typer(
    name="review", help="See what went wrong in a collection of yours, and fix it.", no_args_is_help=True
)

ItemId = Annotated[str, typer.Argument(metavar="ID", help="The item's id, from `review show`.")]


@group.command()
def show(
    collection: CollectionOption = DEFAULT_COLLECTION,
    done: Annotated[bool, typer.Option("--done", help="Show the items that were marked done.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Print the ratings, the declined questions by subject, and the most and least cited documents."""
    with open_client() as client:
        review = client.review(collection, done=done)
    if as_json:
        print_json(review)
    else:
        _print_review(review)


@group.command()
def case(
    item: ItemId,
    collection: CollectionOption = DEFAULT_COLLECTION,
    suite: Annotated[str, typer.Option(help="A new name makes a suite.")] = "review",
    question: Annotated[str, typer.Option(help="In place of the question as it was typed.")] = "",
    correction: Annotated[str, typer.Option(help="The right answer. By default, the asker's.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Make an eval case of an item."""
    with open_client() as client:
        made = client.make_case(collection, item, suite=suite, question=question, correction=correction)
    if as_json:
        print_json(made)
    else:
        err.print(plain(f"Added to the suite “{suite}”."))


@group.command()
def approve(
    question: Annotated[str, typer.Argument(help="The document's title, which its readers see.")],
    answer: Annotated[str, typer.Argument(help="In full sentences, since it is quoted.")],
    collection: CollectionOption = DEFAULT_COLLECTION,
    item: Annotated[str | None, typer.Option(metavar="ID", help="The item that this answers.")] = None,
    readers: Annotated[
        str | None,
        typer.Option(help="Such as group:hr, or `inherit`.", show_default="those of what it draws on"),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Store an approved answer as a document, and wait until it can be cited."""
    audience: list[str] | Keep | None = (
        KEEP if readers is None else None if readers == "inherit" else comma_separated(readers)
    )
    with open_client() as client:
        stored = client.approve_answer(collection, question, answer, answer_id=item, readers=audience)
        for warning in stored.warnings:
            err.print(plain(f"Warning: {warning}", "yellow"))
        document = client.wait(stored)
    if document.error:
        raise Unreadable(document.error.message, code=document.error.code)
    if as_json:
        print_json(document)
    else:
        err.print(plain(f"Stored as “{document.name}”."))


@group.command("done")
def mark_done(
    item: ItemId,
    collection: CollectionOption = DEFAULT_COLLECTION,
    undo: Annotated[bool, typer.Option("--undo", help="Put it back.")] = False,
) -> None:
    """Take an item off the list."""
    with open_client() as client:
        client.mark_reviewed(collection, item, done=not undo)
    err.print("Put back." if undo else "Done.")


def _print_review(review: Review) -> None:
    out.print(f"Ratings: {len(review.ratings)}", style="bold")
    for item in review.ratings:
        _print_item(item)
    out.print(f"\nDeclined: {sum(len(subject.items) for subject in review.declined)}", style="bold")
    for subject in review.declined:
        out.print(plain(f"\n{subject.label} ({len(subject.items)})", "underline"))
        for item in subject.items:
            _print_item(item)
    if review.more:
        out.print("\nOlder items come as these are marked done.", style="dim")
    _print_documents("Most cited", review.most_cited)
    _print_documents("Least cited", review.least_cited)


def _print_item(item: ReviewItem) -> None:
    about = [item.id, item.asker, f"{item.asked_at:%Y-%m-%d}", item.rating and f"rated {item.rating}"]
    about += [item.suite_id and "in a suite", item.approved_id and "answer approved"]
    out.print(Padding.indent(plain(f"\n{item.question}"), 2))
    out.print(Padding.indent(plain(" · ".join(filter(None, about)), "dim"), 2))
    said = " ".join(sentence.text for sentence in item.sentences)
    for label, text in (("Answer", said), ("Comment", item.comment), ("Correction", item.correction)):
        if text:
            out.print(Padding.indent(plain(f"{label}: {text}"), 4))


def _print_documents(title: str, documents: Sequence[CitedDocument]) -> None:
    if documents:
        out.print(f"\n{title}", style="bold")
    for document in documents:
        out.print(plain(f"{document.answers:>6,}  {document.name}"))


def register(app: typer.Typer) -> None:
    app.add_typer(group)
