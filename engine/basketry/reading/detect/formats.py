"""Which format a file has, by its first bytes and lines, and which files hold no baskets."""

import itertools
import re
from collections.abc import Collection
from pathlib import PurePath

from basketry.common.errors import BasketryError
from basketry.common.options import Reading
from basketry.common.wording import named, typed
from basketry.data import store
from basketry.reading.detect.encodings import Head
from basketry.reading.files import SERVER, File, Files, for_each
from basketry.reading.flow import Reader
from basketry.reading.formats import arff, lines, workbook
from basketry.reading.layouts.splitting import PRINTED

STORE, PARQUET, ARROW, WORKBOOK, TEXT = "a store", "Parquet", "Arrow", "a workbook", "text"
POSTGRESQL, SQLITE, DUCKDB = DATABASES = "PostgreSQL", "SQLite", "DuckDB"
DELTA = "a Delta table"
JSON_LINES, JSON_ARRAY, ARFF, PRINTED_LISTS = "JSON Lines", "JSON", "ARFF", "printed lists"
RESULTS = (
    {"items", "count", "support"},
    {"antecedent", "consequent", "count", "support"},
    {"item", "rank", "partner", "count", "leverage"},
    {"itemsets", "support"},  # as mlxtend names them
    {"antecedents", "consequents", "support"},
)
# Tables whose folders keep replaced files: a folder of theirs, a name in it, and their rows.
MANAGED = {
    DELTA: ("_delta_log", "", ""),
    "an Iceberg table": (
        "metadata",
        ".metadata.json",
        "catalog.load_table(name).scan().to_arrow()",
    ),
    "a Hudi table": (".hoodie", "", "a snapshot query's result"),
}
SOME_LINES = 200  # to tell a dialect by
MOST_FOLDERS = 20  # to look into for those


class HoldsItemsets(BasketryError):
    """Only rules can be found in them."""


def with_magic(files: list[File], reader: Reader) -> list[File]:
    """Of many files, those named as Parquet are not opened yet, since a condition may skip them."""
    if SERVER.match(files[0].address) or (
        len(files) > 1 and all(f.ending == ".parquet" for f in files)
    ):
        return files
    return for_each(reader, File.with_magic, files)


def format_of(files: list[File]) -> str:
    kind = _format_of(files[0])
    if other := next((file for file in files if _format_of(file) != kind), None):
        raise BasketryError(
            f"{files[0].name} is {kind}, but {other.name} is {_format_of(other)}. "
            "Name files of one format, as with a pattern such as 'orders/*.csv'."
        )
    return kind


def _format_of(file: File) -> str:
    if SERVER.match(file.address):
        return POSTGRESQL
    magic = file.first_bytes
    if magic.startswith(b"SQLite format 3\0"):
        return SQLITE
    if magic[8:12] == b"DUCK" and b"\0" in magic:
        return DUCKDB
    if magic.startswith(store.MAGIC):
        return STORE
    if magic.startswith(b"PAR1") or file.ending == ".parquet":
        return PARQUET
    if magic.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
        return ARROW
    is_book = file.ending in workbook.ENDINGS and magic.startswith((b"PK", b"\xd0\xcf"))
    return WORKBOOK if is_book else TEXT


def format_of_text(head: Head, options: Reading) -> str:
    text = head.lines
    if "@" in text and re.search(r"(?im)^\s*@relation\b", text) and arff.ATTRIBUTE.search(text):
        return ARFF
    is_json = head.text.file.ending in (".json", ".jsonl", ".ndjson")
    if is_json and re.match(r"\s*\[\s*([\[{]|\]\s*$)", text):
        return JSON_ARRAY
    if is_json or re.match(r'\s*\{\s*"[^"]*"\s*:', text):
        return JSON_LINES
    if options.layout == "lines" or options.as_is or options.separator:
        return TEXT
    if re.match(r'\s*\[\s*(\{\s*"|\[\s*["\d])', text):
        return JSON_ARRAY
    rows = _data_lines(head)
    is_printed = all(re.fullmatch(PRINTED, row) for row in rows) and re.search(r"[,'\"]", text)
    return PRINTED_LISTS if rows and is_printed else TEXT


def may_be_one_object(head: Head) -> bool:
    """As in `{"1": ["tea", "bun"], "2": ["tea"]}`, with no second object on a later line."""
    is_lists = re.match(r'\s*\{(?s:.*?):\s*\[\s*["\d]', head.lines)
    return bool(is_lists) and head.text.file.ending == ".json" and "{" not in head.lines.strip()[1:]


def _data_lines(head: Head) -> list[str]:
    stripped = map(str.strip, head.lines.splitlines())
    return list(itertools.islice((line for line in stripped if line[:1] not in "#%@"), SOME_LINES))


def dialect_of(head: Head, options: Reading) -> tuple[lines.Dialect, str | None]:
    """How lines hold their items, and their separator if that is settled by it."""
    rows = [] if takes_fields_as_they_are(options) else _data_lines(head)
    if rows and all(re.search(r"(^|\s)-2(\s+SUtility:\S+)?$", row) for row in rows):
        return lines.SEQUENCES, " "
    if all(map(_has_utilities, rows)) and any(" " in row for row in rows):
        return lines.UTILITIES, " "
    if all(re.fullmatch(r"[\d ]+\|\d+", row) for row in rows) and any(
        " " in r.replace(" |", "|") for r in rows
    ):
        return lines.TIMED, " "
    if "@" in head.lines and re.search(r"(?m)^@(ITEM=|CONVERTED_FROM)", head.lines):
        return lines.SPMF, " "
    if not rows:
        return lines.AS_THEY_ARE, None
    if not options.layout and (head.text.file.ending == ".basket" or _has_quantities(rows)):
        return lines.ORANGE, ","
    is_numbers = all(re.fullmatch(r"[\d\s]+( # .*)?", row) for row in rows)
    has_spaces = any(len(row.split()) > 1 for row in rows)
    return lines.NUMBERS if is_numbers and has_spaces and not options.header else lines.WORDS, None


def takes_fields_as_they_are(options: Reading) -> bool:
    return options.as_is or (options.layout == "lines" and not (options.drop or options.header))


def _has_utilities(row: str) -> bool:
    """As in `3 5:9:2 7`: items, their total, and a value for each."""
    found = re.fullmatch(r"([\d\s]+):\s*-?[\d.]+\s*:([-\d.\s]+)(:\d+)?", row)
    return bool(found and len(found[1].split()) == len(found[2].split()))


def _has_quantities(rows: list[str]) -> bool:
    """As in `tea=2, bun`, if most items with a quantity also stand without one."""
    fields = {field.strip() for row in rows if "=" in row for field in row.split(",")}
    counted = {
        re.sub(lines.QUANTITY, "", field) for field in fields if re.search(lines.QUANTITY, field)
    }
    return 2 * len(counted & fields) > len(counted)


def refuse_results(name: str, columns: Collection[str], options: Reading) -> None:
    if not options.as_is and any(map(set(columns).issuperset, RESULTS)):
        raise (HoldsItemsets if RESULTS[0] <= set(columns) else BasketryError)(
            f"{name} holds itemsets or rules, not baskets. Give the baskets that they were mined "
            "from. To use a saved result, open it with basketry.load or `basketry show`."
        )


def is_delta_table(files: Files) -> bool:
    """Whether the files are all those of one table's folder."""
    first = files[0]
    is_folder = first.root and not re.search(r"(?<!\[)[*?]", first.pattern)
    is_all = is_folder and all(file.root == first.root for file in files)
    return bool(is_all and first.names_in(PurePath(first.root, MANAGED[DELTA][0])))


def refuse_managed_tables(files: Files) -> None:
    parquet = [
        file for file in files if file.ending == ".parquet" and (file.root or len(files) > 1)
    ]
    near = (f for file in parquet for f in PurePath(file.path).parents if "=" not in f.name)
    for folder in [f for f in dict.fromkeys(near) if len(f.parts) > 1][:MOST_FOLDERS]:
        for kind, (inner, ending, rows) in MANAGED.items():
            if any(name.endswith(ending) for name in parquet[0].names_in(folder / inner)):
                fix = (
                    f"In Python, give basketry its current rows: {rows}. Or export them to Parquet"
                    if rows
                    else f"Name that folder alone, and choose rows with {named('where')}"
                )
                raise BasketryError(
                    f"{folder} is {kind}, whose files also hold rows that were replaced or "
                    f"deleted. {fix}. If you have named just its current files, add "
                    f"{typed(as_is=True)}."
                )
