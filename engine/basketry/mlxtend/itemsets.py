"""apriori, fpgrowth, hmine and fpmax. All four run the `auto` miner."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import ItemsetOptions, Reading, Running, SetKind
from basketry.itemsets.question import ItemsetQuestion
from basketry.mlxtend.common import BadArgument, check_flags
from basketry.mlxtend.gaps import Gaps
from basketry.output.frames import python_sets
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
    return _mine(df, min_support, use_colnames, max_len, "all", null_values)


def hmine(
    df: pd.DataFrame,
    min_support: float = 0.5,
    use_colnames: bool = False,
    max_len: int | None = None,
    verbose: int = 0,
) -> pd.DataFrame:
    """Frequent itemsets of a one-hot frame, as the columns `support` and `itemsets`."""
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
    return _mine(df, min_support, use_colnames, max_len, "maximal", null_values)


def _baskets(df: pd.DataFrame) -> Lists:
    """With each column's position as its item."""
    positions = arrays.from_numpy(np.arange(df.shape[1]))
    if df.shape[1] and all(isinstance(kind, pd.SparseDtype) for kind in df.dtypes):
        columns = matrices.sparse_columns(df)
        check_flags(np.concatenate([column.sp_values for column in columns]))
        return matrices.from_sparse_columns(columns, positions)
    matrix = df.to_numpy()
    check_flags(matrix)
    return matrices.from_dense(matrix, positions)


def _mine(
    df: pd.DataFrame,
    min_support: float,
    use_colnames: bool,
    max_len: int | None,
    kind: SetKind,
    has_gaps: bool = False,
) -> pd.DataFrame:
    try:
        options = ItemsetOptions(min_support=min_support, max_length=max_len or None, kind=kind)
    except BasketryError as error:
        raise BadArgument(error.args[0]) from None
    if not len(df):
        return pd.DataFrame({"support": np.zeros(0), "itemsets": np.zeros(0, object)})
    with start(Running()) as run:
        gaps, sink = Gaps(run, df) if has_gaps else None, Memory()
        data = load(run, _baskets(gaps.candidates(min_support) if gaps else df), Reading())
        question = ItemsetQuestion(run, data, options)
        sink.start(question.schema, run.room)
        question.answer(sink)
        offsets, lists = arrays.list_parts(sink.table()["items"])
        items, supports = arrays.to_numpy(lists), arrays.to_numpy(sink.table()["support"])
        supports = gaps.supports((offsets, items)) if gaps else supports
    keys = {
        "length": arrays.from_numpy(np.diff(offsets)),
        "items": arrays.as_sortable_bytes(offsets, items),
    }
    order = arrays.to_numpy(pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys]))
    order = order[supports[order] >= min_support] if gaps else order
    names = np.fromiter(
        df.columns.tolist() if use_colnames else range(df.shape[1]), object, df.shape[1]
    )
    sets = python_sets(offsets, names[items], frozenset)
    found = pd.DataFrame({"support": supports[order], "itemsets": sets[order]}, copy=False)
    found.attrs["baskets"] = len(df)
    return found
