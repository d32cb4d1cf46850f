"""apriori, fpgrowth and fpmax. All three run the `auto` miner."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import ItemsetOptions, Reading, Running
from basketry.itemsets.question import ItemsetQuestion
from basketry.mlxtend.common import BadArgument, frozensets, refuse_null_values
from basketry.output.sinks import Memory
from basketry.reading.formats import matrices
from basketry.reading.formats.python import Lists
from basketry.reading.loading import load
from basketry.runtime.run import start


def apriori(
    df: pd.DataFrame,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
    low_memory: bool = False,
    n_jobs: int = 1,
) -> pd.DataFrame:
    """Frequent itemsets of a one-hot frame. The last three arguments change nothing here."""
    return _mine(df, min_support, use_colnames, max_len, "all")


def fpgrowth(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Frequent itemsets of a one-hot frame, as the columns `support` and `itemsets`."""
    refuse_null_values(null_values)
    return _mine(df, min_support, use_colnames, max_len, "all")


def fpmax(
    df: pd.DataFrame,
    min_support: float = 0.5,
    null_values: bool = False,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Maximal frequent itemsets of a one-hot frame; `max_len` leaves out the longer ones."""
    refuse_null_values(null_values)
    return _mine(df, min_support, use_colnames, max_len, "maximal")


def _baskets(df: pd.DataFrame) -> Lists:
    """With each column's position as its item."""
    positions = arrays.from_numpy(np.arange(df.shape[1]))
    if df.shape[1] and all(isinstance(kind, pd.SparseDtype) for kind in df.dtypes):
        columns = matrices.sparse_columns(df)
        _check_flags(np.concatenate([column.sp_values for column in columns]))
        return matrices.from_sparse_columns(columns, positions)
    matrix = df.to_numpy()
    _check_flags(matrix)
    return matrices.from_dense(matrix, positions)


def _check_flags(values: np.ndarray) -> None:
    if values.dtype != bool:
        is_missing = pd.isna(values)
        others = values[is_missing] if is_missing.any() else values[(values != 0) & (values != 1)]
        if len(others):
            raise BadArgument(
                f"A one-hot frame holds True, False, 0 or 1, but this one holds {others[0]}. "
                "basketry.mine_itemsets reads quantities, gaps and other layouts."
            )


def _mine(
    df: pd.DataFrame, min_support: float, use_colnames: bool, max_len: int | None, kind: str
) -> pd.DataFrame:
    try:
        options = ItemsetOptions(min_support=min_support, max_length=max_len or None, kind=kind)
    except BasketryError as error:
        raise BadArgument(error.args[0]) from None
    if not len(df):
        return pd.DataFrame({"support": np.zeros(0), "itemsets": np.zeros(0, object)})
    with start(Running()) as run:
        question, sink = ItemsetQuestion(run, load(run, _baskets(df), Reading()), options), Memory()
        sink.start(question.schema, run.room)
        question.answer(sink)
    table = sink.table()
    offsets, items = arrays.list_parts(table["items"])
    keys = {
        "length": arrays.from_numpy(np.diff(offsets)),
        "items": arrays.as_sortable_bytes(offsets, arrays.to_numpy(items)),
    }
    order = arrays.to_numpy(pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys]))
    names = np.fromiter(
        df.columns.tolist() if use_colnames else range(df.shape[1]), object, df.shape[1]
    )
    sets = frozensets(offsets, names[arrays.to_numpy(items)])
    found = pd.DataFrame(
        {"support": arrays.to_numpy(table["support"])[order], "itemsets": sets[order]}, copy=False
    )
    found.attrs["baskets"] = len(df)
    return found
