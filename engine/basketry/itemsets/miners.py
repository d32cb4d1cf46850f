"""The miner behind each algorithm's name. The papers' are imported only when asked for."""

import importlib

from basketry.common.errors import BasketryError
from basketry.common.wording import named, typed
from basketry.data.alphabet import Alphabet
from basketry.data.dataset import Dataset
from basketry.itemsets.query import Miner, Query
from basketry.runtime.run import Run

MINERS = {
    "auto": ("auto", "Auto"),
    "apriori": ("apriori", "EncodedApriori"),
    "classic-apriori": ("apriori", "ClassicApriori"),
    "seq": ("seq", "Seq"),
}


def make_miner(algorithm: str, run: Run, data: Dataset, alphabet: Alphabet, query: Query) -> Miner:
    if data.itemsets:
        from basketry.itemsets.listed import Listed

        return Listed(run, data, alphabet, query)
    if data.ancestry and algorithm != "auto":
        raise BasketryError(
            f"Only {typed(algorithm='auto')} keeps items from their {named('parent')}."
        )
    module, name = MINERS[algorithm]
    miner: Miner = getattr(importlib.import_module(f"basketry.itemsets.{module}.plan"), name)(
        run, data, alphabet, query
    )
    return miner
