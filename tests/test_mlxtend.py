"""The mlxtend layer against mlxtend itself."""

import inspect

import numpy as np
import pandas as pd
import pytest
from conftest import EXAMPLES
from hypothesis import given, settings
from hypothesis import strategies as st
from mlxtend import frequent_patterns as theirs
from mlxtend.preprocessing import TransactionEncoder
from sklearn.base import clone
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from support import letters, seeds

from basketry import TooManyResults
from basketry import mlxtend as ours

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")
MINERS = ["apriori", "fpgrowth", "fpmax", "hmine"]
METRICS = ["support", "confidence", "lift", "leverage", "conviction", "zhangs_metric", "jaccard"]
# Never a ratio of small counts, where mlxtend's rounding decides and basketry is exact.
thresholds = st.sampled_from([0.0501, 0.2001, 0.5001, 0.8001])


def frame(seed, form):
    chance = np.random.default_rng(seed)
    dense = pd.DataFrame(
        chance.random((40, 6)) < chance.uniform(0.1, 1.1, 6), columns=list("fbdace")
    )
    return dense.astype({"bool": bool, "int": int, "sparse": pd.SparseDtype(bool, False)}[form])


frames = st.builds(frame, seeds, st.sampled_from(["bool", "int", "sparse"]))


def assert_same(actual, expected, keys):
    def in_order(table):
        order = sorted(
            range(len(table)), key=lambda at: [sorted(table[key].iloc[at]) for key in keys]
        )
        return table.iloc[order].reset_index(drop=True)

    pd.testing.assert_frame_equal(
        in_order(actual),
        in_order(expected),
        check_dtype=len(expected) > 0,
        check_index_type=False,
        atol=1e-9,
    )


@pytest.mark.parametrize("name", [*MINERS, "association_rules"])
def test_signatures(name):
    def defaults(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [
            (p.name, tuple(p.default) if isinstance(p.default, list) else p.default)
            for p in parameters
        ]

    assert defaults(ours) == defaults(theirs)


@given(frames, st.sampled_from(MINERS), thresholds, st.booleans(), st.sampled_from([None, 1, 2, 3]))
def test_itemsets(df, name, support, use_colnames, max_len):
    options = {"min_support": support, "use_colnames": use_colnames, "max_len": max_len}
    expected = getattr(theirs, name.replace("hmine", "apriori"))(df, **options)
    if name == "fpmax" and max_len:  # mlxtend's then lets some sets through that are not maximal
        expected = theirs.fpmax(df, **options | {"max_len": None})
        expected = expected.loc[[len(items) <= max_len for items in expected["itemsets"]]]
    assert_same(getattr(ours, name)(df, **options), expected, ["itemsets"])


@given(frames, st.sampled_from(METRICS), thresholds, st.sampled_from([ours, theirs]), st.booleans())
def test_rules(df, metric, threshold, miner, support_only):
    sets = (miner.fpmax if support_only else miner.fpgrowth)(df, 0.1001, use_colnames=True)
    if len(sets):
        options = {"metric": metric, "min_threshold": threshold, "support_only": support_only}
        expected = theirs.association_rules(sets, **options)
        assert_same(
            ours.association_rules(sets, **options), expected, ["antecedents", "consequents"]
        )


def test_chosen_metrics_and_supports_that_are_no_counts():
    sets = pd.DataFrame({"support": [0.5**0.5, 0.6, 0.5], "itemsets": [(1,), (2,), (1, 2)]})
    options = {"min_threshold": 0.1, "return_metrics": ["lift", "confidence"]}
    assert_same(
        ours.association_rules(sets, **options),
        theirs.association_rules(sets, **options),
        ["antecedents"],
    )


def test_thresholds_are_exact():
    encoder = ours.TransactionEncoder().set_output(transform="pandas")
    assert len(ours.fpgrowth(encoder.fit_transform(letters("pq*7 r*93")), 0.07)) == 4
    sets = theirs.apriori(encoder.fit_transform(letters("pq*8 p*2 r*90")), 0.01)
    assert len(ours.association_rules(sets, min_threshold=0.8)) == 2


def test_the_encoder():
    baskets = [*letters("qpp r pr"), []]
    mine, other = ours.TransactionEncoder().fit(baskets), TransactionEncoder().fit(baskets)
    assert (mine.columns_, mine.columns_mapping_) == (other.columns_, other.columns_mapping_)
    assert np.array_equal(mine.transform(baskets), matrix := other.transform(baskets))
    assert np.array_equal(mine.transform(baskets, sparse=True).toarray(), matrix)
    assert mine.inverse_transform(matrix) == other.inverse_transform(matrix)
    assert list(mine.get_feature_names_out()) == list(other.get_feature_names_out())


def test_the_encoder_is_a_transformer_that_clones():
    baskets, encoder = letters("pq*3 r*3"), ours.TransactionEncoder().set_output(transform="pandas")
    assert list(clone(encoder).fit_transform(baskets)) == ["p", "q", "r"]
    model = make_pipeline(encoder, BernoulliNB()).fit(baskets, [0, 0, 0, 1, 1, 1])
    assert model.predict([["r"], ["p"]]).tolist() == [1, 0]
    assert ours.TransactionEncoder().fit_transform(baskets, True).nnz == 9


@settings(max_examples=EXAMPLES // 4)
@given(seeds, st.sampled_from(["fpgrowth", "fpmax"]), st.sampled_from(METRICS), st.booleans())
def test_null_values(seed, name, metric, use_colnames):
    df = frame(seed, "int").iloc[:16, :4].astype(float)
    df = df.mask(np.random.default_rng(seed + 1).random(df.shape) < 0.1)
    options = {"min_support": 0.3001, "null_values": True, "use_colnames": use_colnames}
    assert_same(
        getattr(ours, name)(df, **options), getattr(theirs, name)(df, **options), ["itemsets"]
    )
    sets = ours.fpgrowth(df, **options)
    known = set(sets["itemsets"])
    if known and all(own - {item} in known for own in known for item in own if len(own) > 1):
        rules = (m.association_rules(sets, 16, df, True, metric, 0.5001) for m in (ours, theirs))
        # mlxtend's rounding can turn an infinite conviction into a huge one.
        assert_same(
            *(own.drop(columns="conviction") for own in rules), ["antecedents", "consequents"]
        )


def test_what_is_not_supported_raises():
    df = frame(1, "int")
    for call in (
        lambda: ours.fpgrowth(df * 2, null_values=True),
        lambda: ours.apriori(df * 2),
        lambda: ours.apriori(df.where(df > 0)),
        lambda: ours.apriori(df, min_support=0),
        lambda: ours.association_rules(ours.apriori(df), metric="luck"),
    ):
        with pytest.raises(ValueError):
            call()
    with pytest.raises(KeyError, match="support_only"):
        ours.association_rules(ours.fpmax(df, 0.1))


def test_rules_that_would_take_all_memory_are_refused(monkeypatch):
    sets = ours.fpgrowth(pd.DataFrame(np.ones((1, 14), bool)), 0.5)
    with pytest.raises(ValueError, match="must hold sets"):
        ours.association_rules(sets.assign(itemsets=sets["itemsets"].map(str)))
    monkeypatch.setattr("basketry.runtime.run.room_within", lambda _: 10**8)
    with pytest.raises(TooManyResults):
        ours.association_rules(sets)
    assert len(ours.fpgrowth(pd.DataFrame(np.ones((0, 2), bool)))) == 0
