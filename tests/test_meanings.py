"""Small inputs on which miners have gone wrong."""

import itertools
import math

import numpy as np
import pytest
from support import dense, found, letters, rule_rows

import basketry
from basketry import BasketryError, TooManyResults, count_itemsets, mine_itemsets, mine_rules
from basketry.itemsets.chunks import expand
from basketry.itemsets.kernels.families import Families

FORTY = [list(range(40))] * 2


def arrows(rules):
    return {f"{''.join(r['antecedent'])}>{''.join(r['consequent'])}" for r in rules}


def test_support_on_the_threshold():
    assert found(letters("pq*7 r*93"), min_support=0.07) == {"p": 7, "q": 7, "r": 93, "p q": 7}


def test_the_stricter_threshold_holds():
    assert found(letters("p*7 r*93"), min_support=0.07, min_count=8) == {"r": 93}
    assert found(letters("p*7 r*93"), min_support=0.08, min_count=7) == {"r": 93}


def test_confidence_on_the_threshold():
    assert arrows(mine_rules(letters("pq*8 p*2 r*90"), min_count=1, min_confidence=0.8)) == {
        "p>q",
        "q>p",
    }


@pytest.mark.parametrize("support", [0, 10, -0.1, math.nan, "0.1", True])
def test_wrong_unit(support):
    with pytest.raises(BasketryError, match=r"above 0 and up to 1.*min_count"):
        mine_itemsets(letters("p"), min_support=support)


def test_item_in_every_basket():
    assert found(letters("pq p")) == {"p": 2, "q": 1, "p q": 1}


def test_a_rule_has_the_support_of_both_sides():
    assert len(mine_rules(letters("pq p*3 r"), min_support=0.4)) == 0


def test_several_consequents():
    assert len(mine_rules(letters("pqr*2 s"), min_count=2, min_confidence=1)) == 12


def test_no_hidden_length_cap():
    assert len(mine_itemsets([list(range(12))] * 2, min_count=2)) == 4095


@pytest.mark.large
def test_explosion(tmp_path):
    assert sum(count_itemsets(FORTY, min_count=2).values()) == 2**40 - 1
    assert len(mine_itemsets(FORTY, min_count=2, kind="closed")) == 1
    assert len(mine_itemsets(FORTY, min_count=2, max_length=2)) == 820
    assert len(mine_itemsets(FORTY, min_count=2, min_length=39)) == 41
    assert len(mine_itemsets(FORTY, top=100)) == 100
    for mine in (mine_itemsets, mine_rules):
        with pytest.raises(TooManyResults, match="max_length"):
            mine(FORTY, min_count=2, output=tmp_path / "x.parquet")
    assert not list(tmp_path.iterdir())


def test_counts_are_exact_past_64_bits():
    assert count_itemsets([list(range(200))], min_count=1) == {
        n: math.comb(200, n) for n in range(1, 201)
    }


def test_limit_is_inclusive():
    assert len(mine_itemsets(letters("pqr"), min_count=1, limit=7)) == 7
    assert len(mine_rules(letters("pqr"), min_count=1, limit=12)) == 12
    with pytest.raises(TooManyResults, match="more than 6 itemsets"):
        mine_itemsets(letters("pqr"), min_count=1, limit=6)
    with pytest.raises(TooManyResults, match="more than 11 rules"):
        mine_rules(letters("pqr"), min_count=1, limit=11)


@pytest.mark.parametrize("algorithm", ["auto", "apriori", "seq"])
@pytest.mark.large
def test_what_outgrows_memory_is_refused(algorithm):
    with pytest.raises(TooManyResults, match="memory"):
        mine_itemsets([list(range(24))], min_count=1, memory="1MB", algorithm=algorithm)


@pytest.mark.parametrize(
    ("mine", "baskets", "options", "advice"),
    [
        (mine_itemsets, "p q r", {"min_count": 2}, "the best count is 1. Try min_count=1"),
        (mine_itemsets, "p*5 pq*2", {"min_count": 3, "min_length": 2}, "the best count is 2"),
        (mine_rules, "p*5 q*5 pq", {"min_count": 2}, "the best count is 1"),
        (mine_rules, "p*3 q*3 pq", {"min_count": 1}, "Try min_confidence=0.25"),
        (mine_rules, "pq*2 r", {"min_count": 1, "min_lift": 2}, "Try min_lift=1.5"),
        (mine_rules, "pq*2 r", {"min_count": 1, "significance": 0.01}, "significance"),
    ],
)
def test_nothing_found(mine, baskets, options, advice, caplog):
    table = mine(letters(baskets), **options).to_arrow()
    assert len(table) == 0
    assert {"count", "support"} < set(table.column_names)
    assert advice in caplog.text


def test_no_baskets_at_all():
    with pytest.raises(basketry.BasketryError, match="There are no baskets"):
        mine_rules([], min_support=0.5)
    assert count_itemsets([[], []], min_count=1) == {}


def test_no_threshold_says_what_some_would_find():
    with pytest.raises(BasketryError, match=r"min_support=0.9 \(9 baskets\): 1 item, 1 itemset"):
        mine_itemsets(letters("pq*5 p*5"))
    with pytest.raises(BasketryError, match="maximal"):
        mine_itemsets(letters("pq"), kind="maximal", top=3)


def test_repeats():
    assert found([["p", "p", "q"], ["p"], ["q"]]) == {"p": 2, "q": 2, "p q": 1}


def test_labels():
    baskets = [[" café ", "007", "None", None, math.nan, ""], ["cafe\u0301", "NA"], []]
    assert found(baskets, max_length=1) == {"café": 2, "007": 1, "None": 1, "NA": 1}
    assert len(basketry.read(baskets)) == 3
    assert mine_itemsets([[np.int32(7), 10.0]], top=1, min_length=2).to_arrow()[
        "items"
    ].to_pylist() == [[7, 10]]
    assert mine_itemsets([["7", "10"]], top=1, min_length=2).to_arrow()["items"].to_pylist() == [
        ["10", "7"]
    ]


def test_mixed_labels(tmp_path):
    sets = mine_itemsets([[7, "tea", 10], [7, "tea", 10], ["bun"]], min_count=2, min_length=3)
    sets.write(tmp_path / "sets.parquet")
    for result in (sets, basketry.load(tmp_path / "sets.parquet")):
        assert result.to_pandas()["items"].tolist() == [(7, 10, "tea")]
    with pytest.raises(BasketryError, match="both the integer 7 and the text"):
        mine_itemsets([[7, "7"]], min_count=1)


def test_maximal_supports():
    assert found(letters("pq*2 pr r*2 q"), kind="maximal") == {"p q": 2, "p r": 1}


def test_conviction():
    rules = {
        r["antecedent"][0] + r["consequent"][0]: r
        for r in mine_rules(letters("pq*2 qr r"), min_count=1)
    }
    assert rules["pq"]["conviction"] == math.inf
    assert rules["qp"]["conviction"] == 1.5


def test_chosen_consequent_and_recommending():
    rules = mine_rules(letters("pr*2 qr*2 s"), min_count=2, consequent="r")
    assert arrows(rules) == {"p>r", "q>r"}
    assert [rule["lift"] for rule in rules] == [1.25, 1.25]
    assert rules.recommend(["p", "q"])["item"].to_pylist() == ["r"]
    assert len(rules.recommend(["p", "r"])) == 0


def test_patterns():
    baskets = [["a=1", "b=1"], ["a=2", "b=1", "c"], ["b=1", "c"], ["5%_*"]]
    assert found(baskets, include=["a=*", "c"], max_length=2) == {"a=2 c": 1}
    assert found(baskets, include="a=*", exclude="b=*") == {"a=1": 1, "a=2": 1, "a=2 c": 1}
    assert found(baskets, include="5%_*") == {"5%_*": 1}
    with pytest.raises(BasketryError, match=r"no item is 'b=2'. Did you mean 'b=1'"):
        found(baskets, exclude="b=2")


def test_a_wrong_option_gets_the_nearest():
    with pytest.raises(BasketryError, match="Did you mean 'min_support'"):
        mine_rules(letters("pq"), minsupport=0.1)


@pytest.mark.large
def test_significance_finds_only_what_was_planted():
    def independent(seed):
        return [
            np.flatnonzero(row).tolist()
            for row in np.random.default_rng(seed).random((2000, 25)) < 0.2
        ]

    options = {"min_count": 5, "min_confidence": 0, "significance": 0.05}
    assert sum(len(mine_rules(independent(seed), **options)) == 0 for seed in range(10)) >= 9
    planted = [
        b + [30] * (n % 10 < (9 if {1, 2} <= set(b) else 1)) for n, b in enumerate(independent(0))
    ]
    assert ((1, 2), (30,)) in [row[:2] for row in rule_rows(mine_rules(planted, **options))]


def test_exclude_keeps_the_total():
    assert mine_itemsets(dense(1, 50, 4) + [[9]] * 50, min_count=1, exclude=9).baskets == 100


def test_any_rows_of_a_chunk_expand_alone():
    records = [9, 1, 2, 5, 0, 3, 8, 2, 0, 6, 1, 7, 1, 1, 7, 2]  # count, fixed, optional, items
    sets = [([0, 5], 9), ([3, 5], 9), ([0, 3, 5], 9), ([1, 6], 8), ([2, 7], 7)]
    families = Families(np.array(records + [0] * 16, np.int32), len(records), 2, 3, 5, 11, 5, 7)
    for start, stop in itertools.combinations(range(6), 2):
        offsets, ids, counts, _ = expand(families, np.arange(8), range(start, stop))
        found = [ids[low:high].tolist() for low, high in itertools.pairwise(offsets)]
        assert list(zip(found, counts, strict=True)) == sets[start:stop]


@pytest.mark.large
def test_tasks_share_the_rules_of_one_family():
    """Twelve items that are always together, each worth a power of two."""
    lines = {"order": [1] * 12, "item": list(range(12)), "worth": [2**n for n in range(12)]}
    rules = basketry.mine_rules(lines, basket="order", item="item", value="worth", min_count=1)
    left, right = (
        np.add.reduceat(2 ** side.values.to_numpy(), side.offsets.to_numpy()[:-1])
        for side in (rules.to_arrow()[n].combine_chunks() for n in ("antecedent", "consequent"))
    )
    assert len(np.unique(left << 12 | right)) == len(rules) == 3**12 - 2 * 2**12 + 1
    assert not (left & right).any() and (rules["value"] == left + right).all()
