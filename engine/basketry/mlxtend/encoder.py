"""TransactionEncoder."""

import itertools
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd

from basketry.mlxtend.common import BadArgument


class TransactionEncoder:
    """Turns baskets into a boolean matrix with one column for each item, in sorted order."""

    _as_frame = False

    def fit(self, X: Iterable[Iterable[Any]], y: None = None) -> Self:
        self.columns_ = sorted(set(itertools.chain.from_iterable(X)))
        self.columns_mapping_ = {item: column for column, item in enumerate(self.columns_)}
        return self

    def transform(self, X: Iterable[Iterable[Any]], sparse: bool = False) -> Any:
        """A NumPy array, or with `sparse` a SciPy CSR matrix."""
        baskets = [basket if isinstance(basket, list) else list(basket) for basket in X]
        columns = np.fromiter(
            map(self.columns_mapping_.__getitem__, itertools.chain.from_iterable(baskets)), np.int64
        )
        rows = np.repeat(np.arange(len(baskets)), list(map(len, baskets)))
        shape = len(baskets), len(self.columns_)
        if sparse:
            from scipy.sparse import csr_matrix

            return csr_matrix((np.ones(len(rows), bool), (rows, columns)), shape)
        matrix = np.zeros(shape, bool)
        matrix[rows, columns] = True
        return pd.DataFrame(matrix, columns=self.columns_) if self._as_frame else matrix

    def fit_transform(self, X: Iterable[Iterable[Any]], sparse: bool = False) -> Any:
        baskets = list(X)
        return self.fit(baskets).transform(baskets, sparse)

    def inverse_transform(self, array: Any) -> list[list[Any]]:
        rows = array if hasattr(array, "tocsr") else np.asarray(array)
        return [[self.columns_[column] for column in row.nonzero()[-1]] for row in rows]

    def get_feature_names_out(self) -> np.ndarray:
        return np.array(self.columns_, object)

    def set_output(self, *, transform: str | None = None) -> Self:
        if transform not in (None, "default", "pandas"):
            raise BadArgument(
                f"Only 'default' and 'pandas' output are supported, not {transform!r}."
            )
        self._as_frame = self._as_frame if transform is None else transform == "pandas"
        return self
