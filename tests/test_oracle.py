"""Every algorithm and option against the definitions."""

from collections import Counter
from functools import partial
from itertools import combinations

import numpy as np
import oracle
import pytest
from conftest import running
from hypothesis import given
from hypothesis import strategies as st
from support import WAYS, any_baskets, dense, items_of, itemset_rows, rule_rows, sparse

import basketry
from basketry import TooManyResults

KINDS = ["all", "closed", "maximal", "generators"]
ENGINES = [
    {"algorithm": "auto"},
    {"algorithm": "seq"},
    {"algorithm": "classic-apriori"},
    *({"algorithm": "apriori", "decoder": decoder} for decoder in ("log", "binary", "basic")),
]
engines = pytest.mark.parametrize("engine", ENGINES, ids=lambda e: "-".join(e.values()))


def some(baskets, most):
    return st.lists(st.sampled_from(items_of(baskets)), min_size=1, max_size=most, unique=True)


def options_for(baskets, **optional):
    counts = st.integers(1, max(1, len(baskets) // 4))
    return st.fixed_dictionaries({"min_count": counts}, optional=optional)


def itemset_options(baskets):
    return options_for(
        baskets,
        kind=st.sampled_from(KINDS),
        min_length=st.integers(1, 2),
        max_length=st.integers(2, 4),
        include=some(baskets, 2),
        exclude=some(baskets, 2),
        top=st.integers(1, 25),
    )


def rule_options(baskets):
    return options_for(
        baskets,
        min_confidence=st.sampled_from([0, 0.25, 0.8, 1]),
        min_lift=st.sampled_from([1, 1.25]),
        max_antecedent=st.integers(1, 2),
        max_consequent=st.integers(1, 2),
        max_length=st.integers(2, 4),
        antecedent=some(baskets, 5),
        consequent=some(baskets, 2),
        exclude=some(baskets, 1),
        non_redundant=st.booleans(),
    )


@engines
@given(
    baskets=any_baskets, way=st.sampled_from(WAYS), workers=st.sampled_from([1, 3]), data=st.data()
)
def test_itemsets(engine, baskets, way, workers, data):
    options = data.draw(itemset_options(baskets))
    expected = oracle.itemsets(baskets, **options)
    with running(way):
        sets = basketry.mine_itemsets(baskets, workers=workers, **options, **engine)
        by_length = basketry.count_itemsets(baskets, workers=workers, **options, **engine)
    assert itemset_rows(sets) == expected
    assert by_length == Counter(len(items) for items, _ in expected)


@engines
@given(
    baskets=any_baskets, way=st.sampled_from(WAYS), workers=st.sampled_from([1, 3]), data=st.data()
)
def test_rules(engine, baskets, way, workers, data):
    options = data.draw(rule_options(baskets))
    with running(way):
        rules = basketry.mine_rules(baskets, workers=workers, **options, **engine)
    assert rule_rows(rules) == oracle.rules(baskets, **options)


@given(baskets=any_baskets, way=st.sampled_from(WAYS), is_free=st.booleans(), data=st.data())
def test_rules_whose_sides_share_no_item(baskets, way, is_free, data):
    baskets = [*baskets, ["y", "z"] if isinstance(items_of(baskets)[0], str) else [200, 201]]
    items = data.draw(st.permutations(items_of(baskets)))
    left = data.draw(st.integers(1, len(items) - 1))
    options = data.draw(rule_options(baskets))
    options = {n: own for n, own in options.items() if not (is_free and n.startswith("max_"))}
    options |= {"antecedent": items[:left], "consequent": items[left:]}
    with running(way), pytest.MonkeyPatch.context() as patch:
        rules = basketry.mine_rules(baskets, **options)
        best = basketry.mine_rules(baskets, **options, top=3)
        patch.setattr("basketry.rules.listing.FIRST_LOOK", 1)  # so that items are screened
        assert list(basketry.mine_rules(baskets, **options)) == list(rules)
    assert rule_rows(rules) == oracle.rules(baskets, **options)
    assert list(best) == list(rules.sort("leverage").head(3))


@given(baskets=any_baskets, way=st.sampled_from(WAYS), data=st.data())
def test_generators_with_an_included_item(baskets, way, data):
    options = data.draw(options_for(baskets, top=st.integers(1, 9)))
    options |= {"kind": "generators", "include": data.draw(some(baskets, 2))}
    with running(way):
        sets = basketry.mine_itemsets(baskets, **options)
    assert itemset_rows(sets) == oracle.itemsets(baskets, **options)


@pytest.mark.parametrize("algorithm", ["auto", "apriori", "seq"])
@pytest.mark.parametrize("items", [63, 64, 65, 66, 128, 129])
def test_item_counts_around_a_word(items, algorithm):
    baskets = [[a, (a + 1) % items, (a + 7) % items, items - 1] for a in range(items)] * 3
    for kind in KINDS:
        sets = basketry.mine_itemsets(baskets, min_count=2, kind=kind, algorithm=algorithm)
        assert itemset_rows(sets) == oracle.itemsets(baskets, 2, kind)
    rules = basketry.mine_rules(baskets, min_count=2, algorithm=algorithm)
    assert rule_rows(rules) == oracle.rules(baskets, 2)


def by_intersection(baskets, min_count):
    """Frequent sets from the baskets of each item, where listing every subset is too slow."""
    holders = {i: sum(1 << n for n, b in enumerate(baskets) if i in b) for i in items_of(baskets)}
    found, level = {}, {(): (1 << len(baskets)) - 1}
    while level:
        grown = (
            ((*s, i), rows & holders[i])
            for s, rows in level.items()
            for i in holders
            if not s or i > s[-1]
        )
        level = {items: rows for items, rows in grown if rows.bit_count() >= min_count}
        found |= {items: rows.bit_count() for items, rows in level.items()}
    return found


@pytest.mark.parametrize(
    ("common", "rare", "min_count"), [(20, 0, 330), (17, 55, 270), (16, 200, 300)]
)
@pytest.mark.large
def test_every_form_of_the_search(common, rare, min_count):
    """Wide and deep enough for rows, columns, words and tables to hand over to each other."""
    chance = np.random.default_rng(common)
    shares = np.r_[chance.uniform(0.7, 0.93, common), np.full(rare, (min_count + 25) / 1000)]
    baskets = [
        set(np.flatnonzero(row).tolist()) for row in chance.random((1000, len(shares))) < shares
    ]
    baskets = [basket | {-1} if {0, 1} <= basket else basket for basket in baskets]
    sets = by_intersection(baskets, min_count)
    pairs = [(s, s[:at] + s[at + 1 :]) for s in sets for at in range(len(s))]
    unfit = {
        "all": set(),
        "closed": {small for large, small in pairs if sets.get(small) == sets[large]},
        "maximal": {small for _, small in pairs},
        "generators": {large for large, small in pairs if sets.get(small) == sets[large]},
    }
    for kind in KINDS:
        expected = {items: count for items, count in sets.items() if items not in unfit[kind]}
        assert (
            dict(itemset_rows(basketry.mine_itemsets(baskets, min_count=min_count, kind=kind)))
            == expected
        )
    assert basketry.count_itemsets(baskets, min_count=min_count) == Counter(map(len, sets))


@pytest.mark.parametrize(("size", "items", "length"), [(4000, 230, 4), (300, 70, 7)])
@pytest.mark.large
def test_rows_that_stay_rows_or_become_columns_and_tables(size, items, length):
    chance = np.random.default_rng(size)
    baskets = [sorted(chance.choice(items, length, replace=False).tolist()) for _ in range(size)]
    baskets += [basket[1:] for basket in baskets[::2]]
    sets = Counter(s for b in baskets for n in range(length) for s in combinations(b, n + 1))
    assert dict(itemset_rows(basketry.mine_itemsets(baskets, min_count=1))) == sets
    assert basketry.count_itemsets(baskets, min_count=1) == Counter(map(len, sets))


@engines
@pytest.mark.parametrize("baskets", [dense(1, 400, 9), sparse(2, 500, 90)], ids=["dense", "sparse"])
@pytest.mark.large
def test_order_does_not_depend_on_how_the_work_is_split(engine, baskets):
    def tables(workers):
        asked = [
            basketry.mine_itemsets(baskets, min_count=4, kind=k, workers=workers, **engine)
            for k in KINDS
        ]
        rules = basketry.mine_rules(baskets, min_count=4, workers=workers, **engine)
        return [result.to_arrow() for result in [*asked, rules]]

    expected = tables(1)
    for way in WAYS[1:]:
        with running(way):
            assert tables(3) == expected, way


@given(seed=st.integers(0, 1000), level=st.sampled_from([0.05, 0.9]), data=st.data())
def test_significance(seed, level, data):
    baskets = [b + [5] * (0 in b and 1 in b) + [6] * (2 not in b) for b in dense(seed, 60, 4)]
    options = data.draw(
        options_for(baskets, max_consequent=st.just(1), consequent=some(baskets, 3))
    )
    rules = basketry.mine_rules(baskets, significance=level, **options)
    assert rule_rows(rules) == oracle.rules(baskets, significance=level, **options)


@given(baskets=any_baskets, others=any_baskets, way=st.sampled_from(WAYS))
def test_recount(baskets, others, way):
    rules = basketry.mine_rules(baskets, min_count=2)
    sides = [(row["antecedent"], row["consequent"]) for row in rules][:200]
    with running(way):
        again = rules.head(200).recount(others)
    assert again.baskets == len(others)
    assert [(r["count"], r["antecedent_count"], r["consequent_count"]) for r in again] == [
        tuple(oracle.count(others, items) for items in (left + right, left, right))
        for left, right in sides
    ]


@given(baskets=any_baskets, top=st.integers(1, 4), data=st.data())
def test_recommendations(baskets, top, data):
    rules, basket, best = (
        basketry.mine_rules(baskets, min_count=1, min_confidence=0),
        data.draw(some(baskets, 4)),
        {},
    )
    for rule in rules:
        if rule["lift"] > 1 and set(rule["antecedent"]) <= set(basket):
            for item in set(rule["consequent"]) - set(basket):
                best[item] = max(best.get(item, 0), rule["confidence"])
    given = rules.recommend(basket, top).to_pylist()
    assert [row["confidence"] for row in given] == sorted(best.values(), reverse=True)[:top]
    assert all(
        best[row["item"]] == row["confidence"] and row["item"] in row["consequent"] for row in given
    )
    assert len({row["item"] for row in given}) == len(given)


@given(baskets=any_baskets, way=st.sampled_from(WAYS), key=st.sampled_from([None, "{}", "k{}"]))
def test_recommendations_for_all_baskets_come_in_the_order_of_their_keys(baskets, way, key):
    rules = basketry.mine_rules(baskets, min_count=1, min_confidence=0, max_length=2)
    named = {n if key in (None, "{}") else key.format(n): own for n, own in enumerate(baskets)}
    lines = [{"basket": name, "item": item} for name, own in named.items() for item in own]
    with running(way):
        advised = rules.recommend(basketry.read(lines[1::2] + lines[::2] if key else baskets), 2)
    assert advised.to_pylist() == [
        {"basket": name, **row}
        for name in sorted(named)
        for row in (rules.recommend(named[name], 2).to_pylist() if named[name] else [])
    ]


@given(baskets=any_baskets, way=st.sampled_from(WAYS), is_apart=st.booleans(), data=st.data())
def test_counting_first_refuses_only_what_listing_would(baskets, way, is_apart, data):
    def outcome(mine, **options):
        try:
            return list(mine(baskets, min_count=1, limit=limit, **options))
        except TooManyResults:
            return None

    items, limit = items_of(baskets), data.draw(st.integers(1, 200))
    sides = {"antecedent": items[::2], "consequent": items[1::2], "max_consequent": 1}
    ask = partial(outcome, basketry.mine_itemsets, min_length=data.draw(st.integers(1, 3)))
    ask = partial(outcome, basketry.mine_rules, **sides, min_lift=2) if is_apart else ask
    with running(way), pytest.MonkeyPatch.context() as patch:
        patch.setattr("basketry.itemsets.query.MOST_INDEXED", 1)
        expected = ask()
        patch.setattr("basketry.itemsets.auto.plan.MANY_SETS", 1)
        patch.setattr("basketry.itemsets.auto.guesses.seems_to_have", lambda *_: True)
        assert ask() == expected


def test_dense_data_past_the_limit_is_refused_before_any_set_is_listed(monkeypatch):
    monkeypatch.setattr("basketry.itemsets.query.Report._deliver", None)
    baskets = [[item for item in range(44) if item != lacking] for lacking in range(44)]
    with pytest.raises(TooManyResults, match="more than 100,000,000 itemsets"):
        basketry.mine_itemsets(baskets, min_count=2)
