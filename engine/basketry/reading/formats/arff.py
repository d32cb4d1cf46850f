"""Weka's ARFF, dense or sparse."""

import functools
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.data.presence import is_present
from basketry.reading.flow import Flow, Ledger, Reader
from basketry.reading.formats.delimited import parse
from basketry.reading.formats.lines import Dialect
from basketry.reading.formats.text import STAND_IN, Block, Text, blocks_of
from basketry.reading.tables import ENCODINGS, Plan, Tables, named_alike, with_alike_columns

QUOTED = r"""'(?:\\.|[^'\\\r\n])*'|"(?:\\.|[^"\\\r\n])*\""""
ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({QUOTED}|[^\s{{]+)\s*(\{{|\w+)")
NUMERIC = ("numeric", "real", "integer")
WEIGHT = r",\s*\{\s*[\d.eE+-]+\s*\}"
NOT_CSV = rf"{QUOTED}|%[^\r\n]*|{WEIGHT}|(?<=[^\s,])[ \t]*\t[ \t]*(?=[^\s,%])".encode()


def read_arff(name: str, heads: list[tuple[Text, str]], reader: Reader) -> Tables | Plan:
    texts, types = list[Text](), _attributes(*heads[0])[0]
    for text, lines in heads:
        own, preamble = _attributes(text, lines)
        columns = named_alike(list(types), list(own))
        texts.append(replace(text, separator=",", preamble=preamble, columns=columns))
    rows = heads[0][1][len(texts[0].preamble) :]
    first = _as_csv(Block.of(texts[0], rows.encode(), texts[0].preamble.count("\n")), Ledger())
    categories = [column for column, kind in types.items() if kind not in NUMERIC]
    remarks = ["the rows' weights are not used"] if re.search(WEIGHT, rows) else []
    if first.data.lstrip().startswith(b"{"):
        sparse = functools.partial(_sparse_shard, set(categories))
        flow = blocks_of(texts, reader).then(_as_csv, sparse)
        return Plan(flow, "lines", f"sparse ARFF, {ENCODINGS}", remarks, is_untyped=True)

    def tables(columns: list[str]) -> Flow:
        strictly = functools.partial(parse, columns, is_strict=True)
        return blocks_of(texts, reader).then(_as_csv, strictly)

    sample = parse(list(types), first, Ledger(), is_strict=True)
    found = Tables(name, f"ARFF, {ENCODINGS}", sample, tables, types, remarks=remarks)
    found = replace(found, layout="table", missing=("?",), categories=categories)
    return with_alike_columns(found, {t.file.name: list(t.columns) for t in texts}, reader.options)


def _attributes(text: Text, lines: str) -> tuple[dict[str, str], str]:
    """Each attribute's type, and the text before the data."""
    data = re.search(r"(?im)^[ \t]*@data\b.*\n?", lines)
    found = ATTRIBUTE.findall(lines[: data.start()]) if data else []
    types = {_unquoted(name).strip(): kind.lower() for name, kind in found}
    if not data or len(types) < len(found) or "relational" in types.values():
        raise BasketryError(
            f"{text.file.name} cannot be read as ARFF, which here takes a @data line, and "
            "attributes that have distinct names and are not relational."
        )
    return types, lines[: data.end()]


def _unquoted(token: str) -> str:
    if token[0] not in "'\"" or token[1:-1] == "?":  # in quotes, that is a value
        return token
    return re.sub(r"\\(.)", lambda m: " " if m[1] in "nrt" else m[1], token[1:-1])


def _as_csv(block: Block, _ledger: Ledger) -> Block:
    """Without quotes, comments and weights, and with commas where tabs part the values."""

    @functools.cache
    def plain(token: bytes) -> bytes:
        if token[0] in b"'\"":
            return _unquoted(token.decode()).replace(",", STAND_IN).encode()
        return b"," if token.isspace() else b""

    if not any(mark in block.data for mark in b"'\"%{\t"):
        return block
    return block.sub(NOT_CSV, lambda found: plain(found[0]))[0].sub(rb"(?m)^[ \t]+")[0]


def _sparse_shard(categories: set[str], block: Block, ledger: Ledger) -> object:
    """`{3 red, 7 2}` holds the item `colour=red`, and the item that column 7 counts."""
    columns = block.text.columns

    def item_of(field: str | None) -> str:
        number, _, value = (field or "").strip("{} \t").partition(" ")
        try:
            name, value = columns[int(number)] if number else "", value.strip()
            if not name or value == "?":
                return ""
            if name in categories:
                return f"{name}={value}"
            return name if is_present(np.array(float(value))) else ""
        except ValueError, IndexError:
            problem = f"{field!r} is not a column's number and a value, as sparse ARFF needs."
            raise block.fault(block.data.find(str(field).encode()), problem) from None

    def items(fields: pa.Array) -> pa.Array:
        return arrays.texts(list(map(item_of, fields.to_pylist())))

    return Dialect(meaning=items)(block, ledger)
