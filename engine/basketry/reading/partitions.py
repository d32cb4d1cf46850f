"""The columns that folders give to files, and the files that `where` rules out by them."""

import contextlib
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from basketry.common import arrays, sql
from basketry.common.errors import BasketryError
from basketry.data.labels import as_integers_if_all_are, clean
from basketry.reading.conditions import holds_for_all
from basketry.reading.files import File
from basketry.reading.flow import Flow, Reader
from basketry.reading.tables import Tables


def partitions_of(files: list[File]) -> pa.Table:
    """A row for each file, from its folders named `column=value`."""
    found = [
        {unquote(n): unquote(v) for n, sign, v in (f.partition("=") for f in file.folders) if sign}
        for file in files
    ]
    shared = [name for name in found[0] if all(name in own for own in found)]
    return pa.table({name: _typed([own[name] for own in found]) for name in shared})


def _typed(values: list[str]) -> pa.Array:
    text = clean(arrays.texts(["" if v == "__HIVE_DEFAULT_PARTITION__" else v for v in values]))
    try:
        return text.cast(pa.date32())
    except pa.ArrowInvalid:
        return as_integers_if_all_are(text)


def may_qualify(partitions: pa.Table, files: int, reader: Reader) -> np.ndarray:
    """By the parts of `where`, joined by AND, that use only these columns. One file always stays.

    Any fault in the condition is left for its use on the rows to explain.
    """
    kept, options = np.ones(files, bool), reader.options
    if not (options.where and partitions.num_columns):
        return kept
    source = Tables("the folders", "", partitions, lambda _: Flow([]))
    for part in sql.Condition.parse("where", options.where).conjuncts():
        names = sql.columns_in(part.tree)
        if names and all(map(source.matches, names)) and not part.uses("STAR"):
            with contextlib.suppress(BasketryError):
                kept &= holds_for_all(part.text, source, options.missing)
    kept[0] |= not kept.any()
    return kept
