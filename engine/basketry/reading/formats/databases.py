"""The rows of a query to PostgreSQL, SQLite or DuckDB, each opened for reading only."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from basketry.common import sql
from basketry.common.errors import BasketryError, TemporaryError
from basketry.common.extras import optional
from basketry.common.wording import listed, named, typed
from basketry.reading.files import File, Files
from basketry.reading.flow import Reader
from basketry.reading.formats.postgresql import from_postgresql, passwords_in
from basketry.reading.formats.streams import Batches, read_stream, with_schema
from basketry.reading.tables import Tables
from basketry_workers.machine import usable_cores

BATCH_ROWS = 1 << 11
OPAQUE_IN_DUCKDB = {"bignum", "varint", "bit", "uhugeint", "time with time zone", "geometry"}
QUERY_SHARE, LEAST_QUERY_BYTES = 0.25, 64_000_000  # of the run's room, for DuckDB's sorts and joins
TYPE_NAME = b"ADBC:postgresql:typname"
OUTAGE = re.compile(
    r"Connection refused|timeout expired|timed out|server closed|terminating connection|could not "
    r"(receive|send) data|database system is|too many (clients|connections)|connection slots"
    r"|database is locked|Could not set lock|conflict with recovery|Temporary failure|unreachable"
    r"|No route to host"
)
TABLES = (
    "select if_schema || table_name from (select table_name, case when table_schema in ('public', "
    "'main') then '' else table_schema || '.' end as if_schema from information_schema.tables "
    "where table_schema not in ('pg_catalog', 'information_schema')) as own order by 1"
)
SQLITE_TABLES = "select name from sqlite_master where type in ('table', 'view') order by 1"


def read_databases(kind: str, files: Files, reader: Reader) -> Tables:
    if len(files) > 1:
        raise BasketryError(f"Name one database, not {files.name}.")
    (file,), query = files, reader.options.query
    if kind != "PostgreSQL" and (file.filesystem or file.content):
        raise BasketryError(f"{file.name} is a {kind} database, which must be a local file.")
    if not query:
        rows = _batches(kind, file, SQLITE_TABLES if kind == "SQLite" else TABLES, reader.run.room)
        tables = [name for batch in rows for name in batch[0].to_pylist()]
        example = typed(query=f"select * from {(tables or ['orders'])[0]}")
        raise BasketryError(
            f"{file.name} is a {kind} database. Say which rows to read, as with {example}. "
            + (f"Its tables are {listed(tables)}." if tables else "It has no tables.")
        )
    source = read_stream(
        file.name, kind, lambda: _batches(kind, file, query, reader.run.room), reader
    )
    # PostgreSQL's exact numbers come as text, and a column of SQLite may hold any type.
    fields = source.sample.schema
    numbers = {f.name for f in fields if (f.metadata or {}).get(TYPE_NAME) == b"numeric"}
    return replace(source, untyped=set(source.columns) if kind == "SQLite" else numbers)


def _batches(kind: str, file: File, query: str, room: int) -> Batches:
    query = query.strip().rstrip("; \t\r\n")
    if re.fullmatch(r'(\w+|"[^"]+")(\.(\w+|"[^"]+"))*', query):
        query = f"select * from {query}"
    with _explained(file):
        yield from {"PostgreSQL": from_postgresql, "SQLite": _sqlite, "DuckDB": _duckdb}[kind](
            file, query, room
        )


@contextlib.contextmanager
def _explained(file: File) -> Iterator[None]:
    """The three drivers' errors have no common class."""
    try:
        yield
    except BasketryError, MemoryError:
        raise
    except Exception as error:
        cause = " ".join(re.split(r"\n\s*(?:LINE \d|[Qq]uery was)", str(error))[0].split())
        for password in passwords_in(file.address):
            cause = cause.replace(password, "***")
        kind = TemporaryError if OUTAGE.search(cause) else BasketryError
        what = (
            "cannot be read"
            if kind is TemporaryError
            else f"refused the {named('query')} or the login"
        )
        raise kind(f"{file.name} {what}: {cause}") from None


def _sqlite(file: File, query: str, _room: int) -> Batches:
    """Every value comes as text, since the driver takes a column's type from its first rows."""
    driver = optional("adbc_driver_sqlite.dbapi", "databases")
    with (
        driver.connect(f"{Path(file.path).as_uri()}?mode=ro") as connection,
        connection.cursor() as cursor,
    ):
        cursor.execute(f"select * from ({query}\n) limit 0")
        names = [sql.name(column[0]) for column in cursor.description]
        texts = (
            f"case typeof({n}) when 'blob' then lower(hex({n})) when 'null' then '' "
            f"else cast({n} as text) end as {n}"
            for n in names
        )
        cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(BATCH_ROWS)})
        cursor.execute(f"select {', '.join(texts)} from ({query}\n)")
        yield from with_schema(cursor.fetch_record_batch())


def _duckdb(file: File, query: str, room: int) -> Batches:
    import duckdb

    memory = max(LEAST_QUERY_BYTES, int(room * QUERY_SHARE))
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
    }
    settings |= {
        "memory_limit": f"{memory}B",
        "threads": min(usable_cores(), memory // LEAST_QUERY_BYTES),
    }
    name = sql.name(re.sub(r"^(main|memory|system|temp)$", r"\1_db", Path(file.path).stem))
    with (
        tempfile.TemporaryDirectory(prefix="basketry-") as spills,
        duckdb.connect(config=settings | {"temp_directory": spills}) as connection,
    ):
        # Attached, because a process that has the file open already would refuse other settings.
        connection.execute(f"ATTACH {sql.literal(file.path)} AS {name} (READ_ONLY)")
        connection.execute(f"USE {name}; SET TimeZone = 'UTC'")
        statements = connection.extract_statements(query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise BasketryError(f"{named('query')} must be one SELECT statement.")
        rows = connection.sql(query)
        values = (
            f"#{at}{'::VARCHAR' * (kind.id in OPAQUE_IN_DUCKDB)} AS {sql.name(own)}"
            for at, (own, kind) in enumerate(zip(rows.columns, rows.types, strict=True), 1)
        )
        yield from with_schema(rows.project(", ".join(values)).to_arrow_reader(BATCH_ROWS))
