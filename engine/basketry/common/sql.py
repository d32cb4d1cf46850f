"""Users' SQL, run by DuckDB in UTC and with no way to reach a file or the network."""

import functools
import json
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.wording import named

SEALED = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": 1,  # each query runs in the thread of the task that asks
}
# Names that no user's column or subquery has.
ROWS, NUMBER = "\x1frows", "\x1fnumber"

type Node = dict[str, Any]  # of DuckDB's syntax tree


class SqlError(BasketryError):
    """DuckDB's own words."""


@functools.cache
def _database(_process: int) -> Any:
    """One for each process, since a forked child cannot use its parent's."""
    import duckdb

    database = duckdb.connect(config=SEALED)  # type: ignore[arg-type]
    database.execute(
        "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; "
        "SET GLOBAL lock_configuration = true"
    )
    return database


class _Streams:
    """A table, as streams alone: for a real one, DuckDB imports Arrow's datasets and pandas."""

    def __init__(self, rows: pa.Table) -> None:
        self.rows = rows

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.rows.__arrow_c_stream__(requested_schema)


def select(rows: pa.Table, columns: str, clauses: str = "") -> pa.Table:
    import duckdb

    try:
        with _database(os.getpid()).cursor() as cursor:
            cursor.register(ROWS, _Streams(rows))
            answer = cursor.sql(f"SELECT {columns} FROM {name(ROWS)} {clauses}")
            return pa.RecordBatchReader.from_stream(answer).read_all()
    except (duckdb.Error, OSError) as error:
        raise SqlError(str(error).split("\n\n")[0].replace("\n", " ")) from None


def name(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def nodes_in(tree: Any) -> Iterator[Node]:
    """Every expression in a part of a syntax tree, the outer ones first."""
    if isinstance(tree, dict) and "class" in tree:
        yield tree
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes_in(branch)


def columns_in(tree: Any) -> list[str]:
    """The names that may be columns, as they were written."""
    found = (node["column_names"] for node in nodes_in(tree) if node["class"] == "COLUMN_REF")
    return list(dict.fromkeys(names[0] for names in found))


def _tree_of(statements: str) -> Node:
    rows = pa.table({"sql": arrays.texts([statements])})
    return dict(json.loads(select(rows, "json_serialize_sql(sql)")[0][0].as_py()))


def place_of(node: Node) -> int:
    """Where a part of a condition starts, in the bytes of its text."""
    return int(node["query_location"]) - len("SELECT ")


class Condition(NamedTuple):
    """One SQL expression that is true or false for a row, or for a group of rows."""

    option: str
    text: str
    tree: Node

    @classmethod
    def parse(cls, option: str, text: str) -> Condition:
        text = text.rstrip("; ")
        parsed = _tree_of(f"SELECT {text}\n")
        condition = cls(option, text, {})
        if parsed["error"]:
            raise condition.refusal(f"{parsed['error_message']}.")
        first, *others = parsed["statements"]
        expressions = first["node"].get("select_list", [])
        if others or len(expressions) != 1 or first["node"]["from_table"]["type"] != "EMPTY":
            raise condition.refusal("It must be one expression, such as price > 5.")
        return condition._replace(tree=expressions[0])

    def refusal(self, problem: str) -> BasketryError:
        return BasketryError(f"{named(self.option)} {self.text!r} cannot be used. {problem}")

    def conjuncts(self) -> list[Condition]:
        """The conditions that must all hold."""
        if self.tree["type"] != "CONJUNCTION_AND":
            return [self]
        statement, texts = _tree_of("SELECT 1"), []
        for child in self.tree["children"]:
            statement["statements"][0]["node"]["select_list"] = [child]
            texts.append(json.dumps(statement))
        written = select(pa.table({"tree": arrays.texts(texts)}), "json_deserialize_sql(tree)")[0]
        return [self.parse(self.option, t.removeprefix("SELECT ")) for t in written.to_pylist()]

    def uses(self, kind: str) -> bool:
        return any(node["class"] == kind for node in nodes_in(self.tree))

    def texts_in(self, part: Any) -> list[str]:
        """The constants in quotes, from the text, since DuckDB's versions keep them differently."""
        places = (place_of(node) for node in nodes_in(part) if node["class"] == "CONSTANT")
        found = (re.match(rb"'([^']*)'", self.text.encode()[at:]) for at in places)
        return [match[1].decode() for match in found if match]

    def values(self, rows: pa.Table) -> pa.Array:
        """Of an expression that need not be true or false."""
        answer = select(rows, f"({self.text}\n)")
        if answer.shape != (len(rows), 1) or pa.types.is_nested(answer[0].type):
            raise self.refusal("It must give one value for each row.")
        return arrays.whole(answer[0])

    def holds(self, rows: pa.Table, groups: np.ndarray | None = None, *keys: str) -> np.ndarray:
        """A mask by row, or by group, given each row's group and the columns that a group shares.

        Windows and groups come back in any order, so each answer brings its number along.
        """
        numbers = np.arange(len(rows)) if groups is None else groups
        grouping = "" if groups is None else f"GROUP BY {', '.join(map(name, [NUMBER, *keys]))}"
        numbered = rows.append_column(NUMBER, arrays.from_numpy(numbers))
        answer = select(numbered, f"{name(NUMBER)}, ({self.text}\n)", grouping)
        mask = np.zeros(numbers.max(initial=-1) + 1, bool)
        if answer.shape != (len(mask), 2) or not pa.types.is_boolean(answer[1].type):
            raise self.refusal("It must be true or false.")
        mask[arrays.to_numpy(answer[0])] = arrays.to_numpy(answer[1], False)
        return mask
