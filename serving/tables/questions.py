"""Answers a question from a whole sheet, with no LLM: a look-up, ranking, count, total or average."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from citewell.errors import Invalid, TooLarge
from citewell.passages import Passage
from citewell.records.answers import Citation, Sentence, SentenceKind
from citewell.records.tables import Cell, QueryCitation
from citewell.store.access import Caller
from citewell.text.markup import read_row
from citewell.text.words import stem, terms
from serving.tables.catalog import Table, Tables
from serving.tables.intent import FILLERS, Intent
from serving.tables.lexicon import Lexicon, label_of, lexicon_of
from serving.tables.parsing import needs_all_rows, parse
from serving.tables.plans import MOST_ROWS, Plan, Unclear, plans_for, written
from serving.tables.records import now
from serving.tables.synonyms import Synonyms

_HITS = 5
_MOST_TABLES = 4
_MOST_LACKING = 7
_MOST_TURNS = 3
_LONGEST_QUESTION = 300
# Set by hand, not fitted: the confidence, and its factors for a guessed word, a vague column and a doubt.
_SURE, _PER_GUESS, _VAGUE, _DOUBTFUL = 0.97, 0.95, 0.85, 0.5


@dataclass(frozen=True)
class Computed:
    """The sentences are worded by code from what they cite, so they need no check."""

    sentences: tuple[Sentence, ...]
    version_ids: frozenset[int]
    confidence: float
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Uncomputable:
    """The question is for a sheet that cannot answer it. `reason` may name the sheet and its columns."""

    reason: str
    version_ids: frozenset[int]


def compute(
    tables: Tables,
    synonyms: Synonyms,
    caller: Caller,
    question: str,
    passages: Sequence[Passage],
    earlier: Sequence[str],
    cancelled: threading.Event,
) -> Computed | Uncomputable | None:
    """None if the question is not for a sheet among `passages`, search's best hits."""
    if len(question) > _LONGEST_QUESTION:
        return None
    found = []
    in_play, refused = tables.behind(caller, passages[:_HITS], cancelled)
    best_hit = passages[0].text if in_play and in_play[0].file.version_id == passages[0].version_id else None
    for table in in_play[:_MOST_TABLES]:
        lexicon = lexicon_of(table.shape.model_dump_json(), table.values)
        if intent := _understand(question, earlier, table, lexicon, synonyms, best_hit):
            found.append((intent, table, lexicon))
    unqueried = frozenset(each.file.version_id for each in refused)
    # The few rows that search found say nothing of a total or a ranking, and nor does another sheet.
    if refused and (not found or passages[0].version_id in unqueried) and needs_all_rows(question):
        return Uncomputable(
            f"The sheet {refused[0].file.name} could not be queried. {refused[0].cause}", unqueried
        )
    if not found:
        return None
    intent, table, lexicon = max(found, key=lambda each: each[0].matched - each[0].guessed / 2)
    version_ids = frozenset([table.file.version_id])
    try:
        if intent.unknown:
            raise Unclear(f"has no row or column for “{intent.unknown[0]}”")
        sentences = tuple(_Calculation(tables, caller, table, lexicon, cancelled).answer(intent))
    except Unclear as error:
        return Uncomputable(f"The sheet {table.source.document_name} {error}.", version_ids)
    except (Invalid, TooLarge) as error:
        return Uncomputable(
            f"The sheet {table.source.document_name} could not be queried. {error.message}", version_ids
        )
    confidence = (
        _SURE * _PER_GUESS**intent.guessed * _VAGUE**intent.is_vague * _DOUBTFUL ** bool(intent.doubtful)
    )
    notices = [
        f"No column has the word “{word}”, so check the column's name." for word in intent.doubtful[:1]
    ]
    return Computed(
        sentences, version_ids, confidence, (*notices, *(table.shape.notes if intent.operations else ()))
    )


def _understand(
    question: str,
    earlier: Sequence[str],
    table: Table,
    lexicon: Lexicon,
    synonyms: Synonyms,
    best_hit: str | None,
) -> Intent | None:
    """What the question asks of the table, if it is one for it. `best_hit` is None if that is prose."""
    names = PurePosixPath(table.source.document_name).stem, table.shape.sheet, table.shape.title
    title = label_of(" ".join(filter(None, names)).replace("-", " "))
    asked = set(terms(question)) - set(map(stem, FILLERS))
    known = {
        term
        for term in asked
        if term in lexicon.phrases or any(term in each.stems for each in lexicon.fields)
    }
    # Each word that the sheet lacks costs runs of the models, and makes a question for it less likely.
    if len(asked - known) > (_MOST_LACKING if best_hit is not None else 2 * max(len(known), bool(earlier))):
        return None
    intent = parse(question, lexicon, title, synonyms)
    if (
        earlier
        and not intent.is_complete
        and len(" ".join(intent.unknown).split()) <= 2 * (not intent.matched)
    ):
        before = _understand(
            earlier[-1][:_LONGEST_QUESTION], earlier[-_MOST_TURNS:-1], table, lexicon, synonyms, best_hit
        )
        if before:
            measures = [each for group in before.measures for each in group]
            intent = parse(question, lexicon, title, synonyms, measures).after(before)
    if not (intent.operations or intent.conditions):
        intent.unknown += intent.doubtful
    is_about = intent.measures or intent.conditions or (intent.operations and intent.matched) or intent.labels
    if not (is_about and (intent.operations or intent.conditions or intent.unknown)):
        return None
    if best_hit is None:
        return (
            None
            if intent.unknown or intent.doubtful or intent.matched < 2 or not intent.is_complete
            else intent
        )
    unknown = set(terms(" ".join(intent.unknown)))
    # A word that only a long cell holds is for quoting.
    return None if len(unknown) > intent.matched + 1 or unknown & set(terms(best_hit)) - known else intent


@dataclass(frozen=True)
class _Calculation:
    tables: Tables
    caller: Caller
    table: Table
    lexicon: Lexicon
    cancelled: threading.Event

    def answer(self, intent: Intent) -> Iterator[Sentence]:
        plans = plans_for(intent, self.table.source.table, self.lexicon)
        results = ((plan, self.tables.query(plan.sql, [self.table], self.cancelled)) for plan in plans)
        # Where two ways to mean the question give the same rows, the later and simpler one is enough.
        for plan, result in {str(result.rows): (plan, result) for plan, result in results}.values():
            if not result.rows or result.rows == [[None] * len(plan.columns)]:
                raise Unclear(f"has no {'row' if plan.is_lookup else 'figure'}{plan.where}")
            is_cut = result.truncated or len(result.rows) > MOST_ROWS
            if (
                plan.is_lookup
                and is_cut
                and not intent.labels
                and any(g[0].kind == "amount" for g in intent.measures)
            ):
                for operation in ("sum", "avg"):
                    yield from self.answer(replace(intent, operations=[operation]))
                return
            query = QueryCitation(
                sql=plan.sql,
                columns=tuple(result.columns),
                rows=tuple(map(tuple, result.rows)),
                tables=(self.table.source,),
                collection=self.table.source.collection,
                quote="",
                truncated=result.truncated,
                ran_at=now(),
            )
            yield from self._stated(plan, query, result.rows[:MOST_ROWS])
            if is_cut:
                count = f"over {len(result.rows)}" if result.truncated else len(result.rows)
                yield _sentence(f"These are the first {MOST_ROWS} of {count} rows.", query)

    def _stated(self, plan: Plan, query: QueryCitation, rows: Sequence[Sequence[Cell]]) -> Iterator[Sentence]:
        cells = [
            [written(cell, each.unit) for cell, each in zip(row, plan.columns, strict=False)] for row in rows
        ]
        lines = [read_row(row, [each.label for each in plan.columns]) for row in cells]
        lead = (plan.lead + plan.where).strip()
        if plan.is_lookup:
            wanted = [(self.lexicon.row_numbers[int(str(row[-1]))], str(row[0])) for row in rows]
            spans = self.tables.spans(self.caller, self.table, wanted)
            yield from (
                _sentence(line, span or query, "row") for line, span in zip(lines, spans, strict=True)
            )
        elif lines[1:]:
            yield from [_sentence(f"{lead}:", query)] * bool(lead)
            yield from (_sentence(line, query, "row") for line in lines)
        elif plan.lead:
            yield _sentence(f"{lead}: {', '.join(cells[0][:-1])} ({cells[0][-1]}).", query)
        else:
            yield _sentence(f"{lead}{', ' * bool(lead)}{lines[0]}.", query)


def _sentence(text: str, citation: Citation, kind: SentenceKind = "prose") -> Sentence:
    text = text[0].upper() + text[1:] if kind == "prose" else text
    cited = replace(citation, quote=text) if isinstance(citation, QueryCitation) else citation
    return Sentence(text=text, verdict="supported", score=1.0, citations=(cited,), kind=kind)
