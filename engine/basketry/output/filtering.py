"""Keeping the rows of a result that meet a condition."""

import re

import pyarrow as pa

from basketry.common import arrays, sql
from basketry.output.origin import origin_of, set_columns

CONSTANT = re.compile(rb"'((?:[^']|'')*)'|(\d+)")
SEARCH = re.compile(r"^COMPARE_|contains|_has|position|indexof|intersect|&&|@")  # among SQL's names


def rows_meeting(table: pa.Table, text: str) -> pa.Table:
    condition = _with_labels(sql.Condition.parse("filter", text), table.schema)
    try:
        return arrays.take(table, condition.holds(table))
    except sql.SqlError as error:
        raise condition.refusal(error.args[0]) from None


def _with_labels(condition: sql.Condition, schema: pa.Schema) -> sql.Condition:
    """An item's code stands for its label wherever it is looked for in a set."""
    codes = origin_of(schema).get("codes", {})
    labels = {code: label for label, code in codes.items() if code not in codes}
    sets, text, places = set(set_columns(schema)), condition.text.encode(), set()
    for node in sql.nodes_in(condition.tree) if labels else ():
        inner = list(sql.nodes_in(node))[1:]
        is_plain = all(
            n["class"] in ("COLUMN_REF", "CONSTANT") or n.get("function_name") == "list_value"
            for n in inner
        )
        is_search = SEARCH.search(node.get("function_name") or node["type"])
        if is_plain and is_search and sets & {name.lower() for name in sql.columns_in(node)}:
            places |= {sql.place_of(n) for n in inner if n["class"] == "CONSTANT"}
    for place in sorted(places, reverse=True):
        found = CONSTANT.match(text, min(place, len(text)))
        if found and (
            label := labels.get((found[1] or found[2] or b"").decode().replace("''", "'"))
        ):
            text = text[:place] + sql.literal(label).encode() + text[found.end() :]
    return condition._replace(text=text.decode())
