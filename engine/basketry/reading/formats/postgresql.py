"""A query to PostgreSQL, through ADBC."""

import re
from urllib.parse import parse_qsl, quote, unquote, urlencode

from basketry.common import sql
from basketry.common.extras import optional
from basketry.reading.files import SERVER, File
from basketry.reading.formats.streams import Batches, with_schema

BATCH_BYTES, CONNECT_SECONDS = 1 << 21, 10
PLAIN_TYPES = {
    "boolean",
    "smallint",
    "integer",
    "bigint",
    "real",
    "double precision",
    "text",
    "bytea",
}
PLAIN_TYPES |= {"time without time zone", "interval"}


def _parts_of(address: str) -> tuple[str, str, str, dict[str, str]]:
    """The user, the password, the server with its database, and the settings."""
    rest = SERVER.sub("", address, 1)
    has_login = re.match(r"[^/:@?]*:(?!\d+/[^@]*\?).*@|[^/?]*@", rest, re.DOTALL)
    login, rest = (has_login[0][:-1], rest[has_login.end() :]) if has_login else ("", rest)
    (user, _, password), (server, _, settings) = login.partition(":"), rest.partition("?")
    return unquote(user), unquote(password), server, dict(parse_qsl(settings.replace("+", "%2B")))


def passwords_in(address: str) -> list[str]:
    _, password, _, settings = _parts_of(address)
    found = [password, *(value for name, value in settings.items() if "password" in name)]
    return [spelling for own in filter(None, found) for spelling in (own, quote(own, ""))]


def from_postgresql(file: File, query: str, _room: int) -> Batches:
    """The address is written anew, since libpq repeats in its errors what it cannot parse."""
    user, password, server, settings = _parts_of(file.address)
    login = {name: value for name, value in (("user", user), ("password", password)) if value}
    settings = {"connect_timeout": str(CONNECT_SECONDS)} | login | settings
    address = f"postgresql://{server}?{urlencode(settings, quote_via=quote)}"
    driver = optional("adbc_driver_postgresql.dbapi", "databases")
    with driver.connect(address) as connection, connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION READ ONLY")
        cursor.execute(f"select * from ({query}\n) as own limit 0")
        names = cursor.fetch_arrow_table().column_names
        columns = [f"c{at}" for at in range(len(names))]
        rows = f"({query}\n) as own ({', '.join(columns)})"
        types = ", ".join(f"pg_typeof({column})::text" for column in columns)
        nothing = f"(select * from {rows} limit 0) as nothing"
        cursor.execute(f"select {types} from (select) as one left join {nothing} on true")
        kinds = [kind[0].as_py() for kind in cursor.fetch_arrow_table().columns]
        values = (
            f"{_as_it_means(c, k)} as {sql.name(n)}"
            for c, k, n in zip(columns, kinds, names, strict=True)
        )
        cursor.adbc_statement.set_options(
            **{"adbc.postgresql.batch_size_hint_bytes": str(BATCH_BYTES)}
        )
        cursor.execute(f"select {', '.join(values)} from {rows}")
        yield from with_schema(cursor.fetch_record_batch())


def _as_it_means(column: str, kind: str) -> str:
    """The driver would give padding, cents, overflowing dates and raw bytes as they are stored."""
    if kind in ("numeric", "money"):
        return f"trim_scale({column}::numeric)"
    if kind == "date" or re.fullmatch(r"timestamp.*zone", kind):
        ends = "when 'infinity' then '9999-12-31' when '-infinity' then '0001-01-01'"
        return f"case {column} {ends} else {column} end"
    is_plain = kind.removesuffix("[]") in PLAIN_TYPES
    return column if is_plain else f"{column}::text{'[]' * kind.endswith('[]')}"
