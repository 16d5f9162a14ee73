"""The tools that treat spreadsheets and databases as tables, since no search can sum a column."""

import re
from collections.abc import Iterable, Sequence

from pydantic import Field

from citewell.errors import Invalid
from citewell.records.tables import Cell, DatabaseTable, QueryCitation, TableSource
from citewell.store.attachments import ANY_TABLE, Attachment
from citewell.store.served import Served
from serving.tables.catalog import SHEET_MARK
from serving.tables.databases.records import Table
from serving.tables.records import ColumnInfo, Figures, Rows, now
from serving.tools.tool import MOST_LISTED, CollectionName, Context, Input, Output, Result, Tool, counted

# Each file that has not been read before costs a process.
FILES_LISTED = 10
MOST_COLUMNS = 100
MOST_NOTES = 10
SCHEMA_CHARACTERS = 3000
# As a `database`, it chooses the sheets. No database can have this name.
SHEETS = "(sheets)"
UNCITABLE = "An answer cannot cite this result. {}"
OWN_ROWS = "Only the rows of {} that you may see were read."


class TableInput(Input):
    database: str = Field(default="", max_length=128)
    """Needless if there is one."""
    collection: CollectionName = None


class ListTables(TableInput):
    name_contains: str = Field("", max_length=200)
    """Only tables with this in their name, or their file's."""
    after: str = Field("", max_length=1024)
    """The `next` of the page before."""


class TableEntry(Output):
    """A sheet has a `document_name`, and any other table a `database` with its `dialect` of SQL."""

    table: str
    database: str | None = None
    dialect: str | None = None
    document_name: str | None = None
    sheet: str | None = None
    rows: int | None = None
    columns: list[str]
    note: str | None = None


class TableList(Output):
    tables: list[TableEntry]
    notices: list[str] | None
    next: str | None


def list_tables(context: Context, given: ListTables) -> Result:
    """The databases' tables come on the first page, and the files' follow by name."""
    caller, wanted = context.reach.caller, given.name_contains.casefold()
    entries, notices, seen, following = [], [], set[int](), None
    for each in _databases(context, given) if given.database or not given.after else ():
        try:
            tables = context.tables.databases.ask(caller, each, context.cancelled).tables
        except Invalid as error:
            if given.database:
                raise
            notices.append(error.message)
            continue
        tables = [table for table in tables if table.name > given.after and wanted in table.name.casefold()]
        if tables[MOST_LISTED:] and given.database:
            following = tables[MOST_LISTED - 1].name
        elif tables[MOST_LISTED:]:
            notices.append(f"{each.name} has {len(tables)} tables. To list them all, give `database`.")
        entries += [_entry(each, table) for table in tables[:MOST_LISTED]]
        seen |= context.tables.databases.versions(caller, each, ())
    has_sheets = given.database in ("", SHEETS)
    files = [
        (name, file)
        for name, file in (_files(context, given, needed=not seen) if has_sheets else {}).items()
        if file.name > given.after and wanted in file.name.casefold()
    ]
    for name, file in files[:FILES_LISTED]:
        seen.add(file.version_id)
        entries += _sheet_entries(context, name, file, notices)
    following = files[FILES_LISTED - 1][1].name if files[FILES_LISTED:] else following
    output = TableList(tables=entries, notices=notices or None, next=following)
    return Result(output=output, summary=counted(len(entries), "table"), version_ids=frozenset(seen))


def _entry(database: Attachment, table: Table) -> TableEntry:
    return TableEntry(
        table=table.name,
        database=database.name,
        dialect=database.dialect,
        columns=[column.name for column in table.columns[:MOST_COLUMNS]],
        note=database.rules.notes.get(table.name),
    )


def _sheet_entries(context: Context, name: str, file: Served, notices: list[str]) -> list[TableEntry]:
    try:
        tables = context.tables.of(context.reach.caller, name, file, context.cancelled)
    except Invalid as error:
        notices.append(error.message)
        return []
    if tables[MOST_LISTED:]:
        notices.append(f"Only {MOST_LISTED} of the {len(tables)} sheets of {file.name} are listed.")
    return [
        TableEntry(
            table=table.source.table,
            document_name=file.name,
            sheet=table.shape.sheet,
            rows=table.shape.rows,
            columns=[column.name for column in table.shape.columns[:MOST_COLUMNS]],
        )
        for table in tables[:MOST_LISTED]
    ]


class DescribeTable(TableInput):
    table: str = Field(min_length=1, max_length=200)
    """A name from list_tables."""


class TableDescription(Output):
    """`notes` say what the table means, and which rows were left out. Past a million, `rows` is null."""

    source: TableSource | DatabaseTable
    title: str | None
    rows: int | None
    columns: list[ColumnInfo]
    notes: list[str]


def describe_table(context: Context, given: DescribeTable) -> Result:
    notes: list[str] = []
    if database := _database_for(context, given, [given.table], notes):
        output, seen = _describe_in(context, database, given.table)
    else:
        files = _files(context, given)
        found = context.tables.named_in(context.reach.caller, files, given.table, context.cancelled)
        if [table.source.table for table in found] != [given.table.lower()]:
            raise Invalid(f"There is no table {given.table!r}. Call list_tables for the names.")
        shape, seen = found[0].shape, frozenset([found[0].file.version_id])
        described = shape.model_dump(exclude={"sheet"}) | {"title": shape.title or None}
        output = TableDescription.model_validate(described | {"source": found[0].source})
    cut = [f"Only {MOST_COLUMNS} of {len(output.columns)} columns are shown."] * (
        len(output.columns) > MOST_COLUMNS
    )
    shown = {"columns": output.columns[:MOST_COLUMNS], "notes": [*cut, *notes, *output.notes[:MOST_NOTES]]}
    rows = "over a million rows" if output.rows is None else counted(output.rows, "row")
    summary = f"{counted(len(output.columns), 'column')} and {rows}"
    return Result(output=output.model_copy(update=shown), summary=summary, version_ids=seen)


def _describe_in(
    context: Context, database: Attachment, name: str
) -> tuple[TableDescription, frozenset[int]]:
    databases, caller, notes = context.tables.databases, context.reach.caller, database.rules.notes
    report = databases.ask(caller, database, context.cancelled, describe=name)
    [table] = report.tables
    columns = [
        ColumnInfo(
            **each.model_dump(),
            heading=each.name,
            examples=report.examples.get(each.name, []),
            note=notes.get(f"{table.name}.{each.name}"),
        )
        for each in table.columns
    ]
    output = TableDescription(
        source=DatabaseTable(table=table.name, collection=database.collection, database=database.name),
        title=None,
        rows=report.count,
        columns=columns,
        notes=[*filter(None, [notes.get(table.name)]), *_own_rows(context, database, [table.name])],
    )
    return output, databases.versions(caller, database, [table.name])


class RunQuery(TableInput):
    sql: str = Field(min_length=1, max_length=8000)
    """One SELECT, in the database's dialect, or DuckDB's for sheets."""


class QueryRows(Output):
    """`truncated` means that there were more rows."""

    columns: list[str]
    rows: list[list[Cell]]
    truncated: bool
    tables: list[TableSource | DatabaseTable]
    notes: list[str]


def run_query(context: Context, given: RunQuery) -> Result:
    named = re.findall(r"\b(?:from|join)\s+\"?(\w+)", given.sql, re.IGNORECASE)
    notes: list[str] = []
    if database := _database_for(context, given, named, notes):
        return _query_database(context, database, given.sql)
    loaded = context.tables.named_in(
        context.reach.caller, _files(context, given), given.sql, context.cancelled
    )
    seen = frozenset(table.file.version_id for table in loaded)
    notes += [f"{table.source.table}: {note}" for table in loaded for note in table.shape.notes][:MOST_NOTES]
    try:
        result = context.tables.query(given.sql, loaded, context.cancelled, citable=True)
    except Invalid as error:  # The engine's message can quote a cell.
        return Result(output=None, summary=" ".join([error.message, *notes]), version_ids=seen)
    used = [table for table in loaded if table.source.table in result.tables]
    titles = (f"{table.source.table} {table.shape.title}" for table in used)
    return _result(given.sql, result, [table.source for table in used], titles, notes, seen)


def _query_database(context: Context, database: Attachment, sql: str) -> Result:
    databases, caller = context.tables.databases, context.reach.caller
    try:
        result = databases.ask(caller, database, context.cancelled, sql=sql).result
    except Invalid as error:  # The database's message can quote a cell of any table that was read.
        seen = databases.versions(caller, database, database.rules.tables or [ANY_TABLE])
        told = [error.message] * (error.code != Invalid.code)
        return Result(output=None, summary=error.message, version_ids=seen, notices=tuple(told))
    assert result is not None
    sources = [
        DatabaseTable(table=name, collection=database.collection, database=database.name)
        for name in result.tables
    ]
    notes, seen = (
        _own_rows(context, database, result.tables),
        databases.versions(caller, database, result.tables),
    )
    return _result(sql, result, sources, result.tables, notes, seen)


def _result(
    sql: str,
    result: Rows,
    tables: Sequence[TableSource | DatabaseTable],
    titles: Iterable[str],
    notes: Sequence[str],
    seen: frozenset[int],
) -> Result:
    figures = None
    if result.statements and tables:
        query = QueryCitation(
            collection=tables[0].collection,
            sql=sql,
            columns=tuple(result.columns),
            rows=tuple(map(tuple, result.rows)),
            truncated=result.truncated,
            tables=tuple(tables),
            ran_at=now(),
            quote="",
        )
        context = ", ".join(title.replace("_", " ").strip() for title in titles)
        figures = Figures(query, context, "\n\n".join(result.statements))
    rows = counted(len(result.rows), "row")
    cut = [f"Only the first {rows} are given. Aggregate or filter."] * result.truncated
    uncitable = [UNCITABLE.format(result.uncitable)] * bool(result.uncitable)
    return Result(
        output=QueryRows(
            **result.model_dump(include={"columns", "rows", "truncated"}),
            tables=list(tables),
            notes=[*cut, *notes, *result.notes, *uncitable],
        ),
        summary=f"{rows}{', and more' if result.truncated else ''}",
        figures=figures,
        version_ids=seen,
        notices=tuple(notes),
    )


class Schemas(Output):
    lines: list[str]

    def as_text(self) -> str:
        return "\n".join(self.lines)


def compact_schema(context: Context, most_characters: int = SCHEMA_CHARACTERS) -> Result | None:
    """A line for each table that the caller may query, for a model's first prompt. None if there is none."""
    databases, files = _databases(context, TableInput()), _all_files(context, TableInput())
    if not (databases or files):
        return None
    caller, lines, seen, notices = context.reach.caller, [], set[int](), []
    for each in databases:
        try:
            tables = context.tables.databases.ask(caller, each, context.cancelled).tables
        except Invalid as error:
            notices.append(error.message)
            continue
        lines += [f"Database {each.name} ({each.dialect}):", *(_line(context, each, t) for t in tables)]
        seen |= context.tables.databases.versions(caller, each, ())
    for name, file in files[:FILES_LISTED]:
        entries = _sheet_entries(context, name, file, [])
        where = f" -- In the collection {file.collection}." * (len(context.collections(None)) > 1)
        lines += [f"Sheet {each.table}({', '.join(each.columns)}){where}" for each in entries]
        seen.add(file.version_id)
    shown: list[str] = []
    for line in lines:
        if sum(map(len, shown)) + len(line) > most_characters:
            shown.append("There are more: call list_tables.")
            break
        shown.append(line)
    return Result(
        output=Schemas(lines=[*shown, *notices]),
        summary="The tables' names and columns",
        version_ids=frozenset(seen),
        notices=tuple(notices),
    )


def _line(context: Context, database: Attachment, table: Table) -> str:
    """Such as `orders(id, customer_id -> customers.id, status [open or paid]) -- Since 2020.`"""
    notes = database.rules.notes
    columns = (
        _quoted(each.name, database)
        + f" -> {each.references}" * bool(each.references)
        + (f" [{note}]" if (note := notes.get(f"{table.name}.{each.name}")) else "")
        for each in table.columns[:MOST_COLUMNS]
    )
    is_ruled = table.name in database.rules_for(context.reach.caller).row_rules
    remarks = [notes.get(table.name, ""), "Holds only the asker's rows." * is_ruled]
    return f"{table.name}({', '.join(columns)})" + f" -- {' '.join(remarks).strip()}" * any(remarks)


def _quoted(name: str, database: Attachment) -> str:
    plain = r"[a-z_][a-z\d_]*" if database.dialect == "Postgres" else r"[^\W\d]\w*"
    return name if re.fullmatch(plain, name) else '"{}"'.format(name.replace('"', '""'))


def _databases(context: Context, given: TableInput) -> list[Attachment]:
    """The one that is named, or else all. A question that is narrowed to some documents reaches none."""
    if given.database == SHEETS:
        return []
    among = context.collections(given.collection) if context.reach.within is None else []
    found = context.tables.databases.readable(context.reach.caller, among)
    named = [each for each in found if (given.database or each.name).casefold() == each.name.casefold()]
    if given.database and not named:
        choices = ", ".join(each.name for each in found[:MOST_LISTED])
        hint = f"Choose from: {choices}." if found else "Leave `database` out."
        raise Invalid(f"There is no database {given.database!r}. {hint}")
    if given.database and named[1:]:
        raise Invalid(f"Give a `collection`. Choose from: {', '.join(each.collection for each in named)}.")
    return named


def _database_for(
    context: Context, given: TableInput, tables: Sequence[str], notes: list[str]
) -> Attachment | None:
    """The one that is named or has these tables, or None for sheets. A name that both have is refused."""
    found = _databases(context, given)
    if found and not given.database:
        stems = {name.partition(SHEET_MARK)[0] for name in map(str.lower, tables)}
        if files := [(name, file) for name, file in _all_files(context, given) if name in stems]:
            sheets = {each.table for name, file in files for each in _sheet_entries(context, name, file, [])}
            held = [(each, _table_names(context, each, notes) & {*map(str.lower, tables)}) for each in found]
            found = [each for each, names in held if names]
            for name in sorted(sheets & {name for _, names in held for name in names}):
                choices = ", ".join([*(each.name for each in found), SHEETS])
                raise Invalid(f"A sheet and a database both have {name}. Give `database`: one of {choices}.")
        if found[1:]:
            raise Invalid(f"Give a `database`. Choose from: {', '.join(each.name for each in found)}.")
    return found[0] if found else None


def _table_names(context: Context, database: Attachment, notes: list[str]) -> set[str]:
    """A database that is down doesn't keep the sheets from being read, and a note then says so."""
    if (names := database.rules.tables) is None:
        try:
            tables = context.tables.databases.ask(context.reach.caller, database, context.cancelled).tables
        except Invalid as error:
            notes.append(error.message)
            return set()
        names = tuple(table.name for table in tables)
    return set(map(str.lower, names))


def _files(context: Context, given: TableInput, *, needed: bool = True) -> dict[str, Served]:
    """The sheets of one collection. Unless they are `needed`, several collections give none, and no error."""
    if not needed and len(context.collections(given.collection)) != 1:
        return {}
    collection = context.collection(given.collection)
    return context.tables.files(context.reach.caller, collection, context.reach.within)


def _all_files(context: Context, given: TableInput) -> list[tuple[str, Served]]:
    """The sheets of every collection that the call reaches, each with the name of its table."""
    caller, within = context.reach.caller, context.reach.within
    collections = context.collections(given.collection)
    return [file for each in collections for file in context.tables.files(caller, each, within).items()]


def _own_rows(context: Context, database: Attachment, tables: Sequence[str]) -> list[str]:
    ruled = database.rules_for(context.reach.caller).row_rules
    return [OWN_ROWS.format(table) for table in tables if table in ruled]


LIST_TABLES = Tool(
    "list_tables",
    "List the tables of a collection's databases and sheets, with their columns. Use tables for any "
    "sum, count, average or ranking, which search cannot compute.",
    ListTables,
    TableList,
    list_tables,
)
DESCRIBE_TABLE = Tool(
    "describe_table",
    "Give a table's column types, units and example values, to write a query with.",
    DescribeTable,
    TableDescription,
    describe_table,
)
RUN_QUERY = Tool(
    "run_query",
    "Run one read-only SQL SELECT over the tables. Few rows come back, so let SQL do the arithmetic.",
    RunQuery,
    QueryRows,
    run_query,
)
