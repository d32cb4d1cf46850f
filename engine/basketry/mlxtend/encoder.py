"""TransactionEncoder."""

import itertools
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

try:
    from sklearn.base import BaseEstimator, TransformerMixin

    BASES: Any = TransformerMixin, BaseEstimator
except ImportError:  # it still encodes
    BASES = ()


class TransactionEncoder(*BASES):  # type: ignore[misc]
    """Turns baskets into a boolean matrix with one column for each item, in sorted order."""

    def fit(self, X: Iterable[Iterable[Any]], y: Any = None) -> Self:
        self.columns_ = sorted(set(itertools.chain.from_iterable(X)))
        self.columns_mapping_ = {item: column for column, item in enumerate(self.columns_)}
        return self

    def transform(self, X: Iterable[Iterable[Any]], sparse: bool = False) -> Any:
        """A NumPy array, or with `sparse` a SciPy CSR matrix."""
        baskets = [basket if isinstance(basket, list) else list(basket) for basket in X]
        shape = len(baskets), len(self.columns_)
        columns = np.fromiter(
            map(self.columns_mapping_.__getitem__, itertools.chain.from_iterable(baskets)), np.int64
        )
        rows = np.repeat(np.arange(len(baskets)), list(map(len, baskets)))
        if sparse:
            from scipy.sparse import csr_matrix

            return csr_matrix((np.ones(len(rows), bool), (rows, columns)), shape)
        matrix = np.zeros(shape, bool)
        matrix[rows, columns] = True
        return matrix

    def fit_transform(self, X: Iterable[Iterable[Any]], y: Any = None, sparse: bool = False) -> Any:
        """A pipeline passes its targets second, where mlxtend has `sparse`."""
        baskets = list(X)
        return self.fit(baskets).transform(baskets, sparse or y is True)

    def inverse_transform(self, array: Any) -> list[list[Any]]:
        rows = array if hasattr(array, "tocsr") else np.asarray(array)
        return [[self.columns_[column] for column in row.nonzero()[-1]] for row in rows]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(self.columns_, object)
