"""Values, levels, segments, comparisons and next visits, against the definitions."""

import ast
import contextlib
import json
import random
import re
from collections import Counter

import oracle
import oracle_of_lines as truth
import pyarrow as pa
import pytest
from conftest import EXAMPLES, running
from hypothesis import given, settings
from hypothesis import strategies as st
from support import WAYS, rule_rows, seeds
from test_oracle import itemset_options, rule_options

import basketry
from basketry import BasketryError

LONG = {"basket": "basket", "item": "sku"}
VISITS = {"customer": "customer", "time": "day"}


def shop(seed, size, items):
    """Shuffled lines, with repeats, refunds, blanks and a catalogue that is no tree."""
    chance, lines = random.Random(seed), []
    for basket in range(size):
        customer = chance.choice([None, *range(4)]) if basket > 1 else 0
        for _ in range(chance.randint(1, 4)):
            item = int(items * chance.random() ** 1.5)
            line = {"basket": basket, "sku": f"p{item:02}", "customer": customer}
            line["amount"] = chance.choice([None, -7, 0, 1, 2, 5, 30]) if lines else 3
            line["store"] = "abc"[basket % 2 + (chance.random() < 0.1)]
            line["aisle"] = chance.choice([None, "x"]) if item == 1 and lines else "xyz"[item % 3]
            lines.append(line | {"dept": "uv"[item % 2], "day": chance.randint(1, 9)})
    chance.shuffle(lines)
    return lines


shops = st.builds(shop, seeds, st.sampled_from([4, 30, 90]), st.sampled_from([3, 7, 45]))
parents = st.sampled_from([(), (), ("aisle",), ("aisle", "dept")])
ways = st.sampled_from(WAYS)


def table(lines):
    return pa.Table.from_pylist(lines).to_reader(11).read_all()


@contextlib.contextmanager
def in_small_steps(way):
    with running(way), pytest.MonkeyPatch.context() as patch:
        patch.setattr("basketry.itemsets.value.plan.FIRST_ITEMS", 1)
        patch.setattr("basketry.itemsets.value.plan.TOP_BATCH", 1)
        if way != "whole":
            patch.setattr("basketry.questions.segments.question.LEAST_TASK_ENTRIES", 1)
            patch.setattr("basketry.questions.segments.question.LEAST_LARGE_ENTRIES", 60)
            patch.setattr("basketry.rules.listing.FIRST_LOOK", 20)
        yield


@given(lines=shops, parent=parents, way=ways, data=st.data())
def test_itemsets_with_values_and_levels(lines, parent, way, data):
    baskets = truth.baskets(lines, parent)
    by_value = {"min_value": st.integers(-10, 120), "by": st.just("value")}
    options = data.draw(itemset_options(baskets))
    options |= data.draw(st.fixed_dictionaries({}, optional=by_value))
    expected = truth.itemsets(baskets, truth.is_free(lines, parent), **options)
    options |= LONG | {"value": "amount", "parent": parent}
    with in_small_steps(way):
        sets = basketry.mine_itemsets(table(lines), **options)
        by_length = basketry.count_itemsets(table(lines), **options)
    rows = [(tuple(row["items"]), row["count"], row["value"]) for row in sets]
    assert rows == expected if "top" in options else sorted(rows) == sorted(expected)
    assert by_length == Counter(len(row[0]) for row in expected)


@settings(max_examples=EXAMPLES // 2)
@given(lines=shops, parent=parents, way=ways, min_length=st.integers(1, 2), data=st.data())
def test_rules_with_values_and_levels(lines, parent, way, min_length, data):
    baskets, free = truth.baskets(lines, parent), truth.is_free(lines, parent)
    options = data.draw(rule_options(baskets)) | {"max_length": 3}
    expected = [
        rule
        for rule in oracle.rules(baskets, **options)
        if free(rule[0] + rule[1]) and len(rule[0] + rule[1]) > min_length
    ]
    options |= LONG | {"value": "amount", "parent": parent, "min_length": min_length + 1}
    with in_small_steps(way):
        rules = basketry.mine_rules(table(lines), **options)
        best = basketry.mine_rules(table(lines), **options, top=4, by="value")
    assert rule_rows(rules) == expected
    assert all(r["value"] == truth.value(baskets, r["antecedent"] + r["consequent"]) for r in rules)
    assert list(best) == list(rules.sort("value").head(4))


QUESTIONS = [
    (basketry.mine_itemsets, {"min_support": 0.1}),
    (basketry.mine_itemsets, {"min_count": 2, "kind": "closed", "max_length": 3}),
    (basketry.mine_itemsets, {"min_support": 0.05, "kind": "maximal"}),
    (basketry.mine_itemsets, {"min_count": 1, "min_length": 2, "parent": "dept"}),
    (basketry.mine_itemsets, {"top": 3, "by": "value", "value": "amount"}),
    (basketry.mine_rules, {"min_support": 0.05, "min_confidence": 0.3}),
    (basketry.mine_rules, {"min_count": 1, "min_lift": 1.2, "measures": "all"}),
    (basketry.mine_rules, {"min_count": 1, "non_redundant": True, "min_length": 3}),
    (basketry.partners, {"min_support": 0.05, "by": "lift", "label": "sku"}),
    (basketry.partners, {"apart": True}),
    (basketry.mine_rules, {"top": 3}),
    (basketry.mine_rules, {"top": 9, "by": "fisher_p", "min_confidence": 0, "parent": "aisle"}),
    (basketry.findings, {"significance": 0.99}),
    (basketry.partners, {"top": 2}),
    (basketry.partners, {"of": "p0*", "min_count": 1}),
    (basketry.mine_itemsets, {"top": 4, "min_length": 2, "kind": "closed", "exclude": "p00"}),
    (basketry.mine_itemsets, {"min_count": 1, "include": "p00", "value": "amount"}),
    (basketry.mine_itemsets, {"min_count": 2, "kind": "maximal", "parent": "aisle"}),
    (basketry.mine_rules, {"min_count": 1, "consequent": "p*1", "parent": "dept"}),
    (basketry.mine_rules, {"min_support": 0.02, "significance": 1, "min_confidence": 0}),
    (basketry.mine_rules, {"top": 2, "by": "value", "value": "amount", "min_count": 1}),
    (basketry.findings, {"significance": 1, "top": 2, "antecedent": "p00"}),
    (basketry.findings, {"significance": 1, **VISITS}),
    (basketry.mine_next, {"min_count": 2, "new_only": True, **VISITS}),
]


@pytest.mark.parametrize(("mine", "options"), QUESTIONS)
@settings(max_examples=EXAMPLES // 6 + 1)
@given(lines=shops, way=ways, most=st.sampled_from([3, 4000, 4000]))
def test_each_segment_is_mined_as_if_alone(mine, options, lines, way, most):
    twins = [line | {"sku": f"q{line['sku']}"} for line in lines if line["sku"] in ("p00", "p02")]
    first = {"sku": "p00", "customer": 0, "day": 1}
    named = [first | {"store": s, "basket": b} for s in "abc" for b in (100, 101)]
    lines = lines + twins + [lines[0] | own | {"sku": n} for own in named for n in ("p00", "p01")]
    numbers = [int(line["sku"][-2:]) for line in lines]  # each store must show the same catalogue
    lines = [
        line | {"aisle": "xyz"[n % 3], "dept": "uv"[n % 2]}
        for line, n in zip(lines, numbers, strict=True)
    ]
    expected = []
    for store, own in truth.grouped(lines, "store").items():
        alone = mine(table(own), **LONG, **options, as_is=True)
        expected += [{"segment": store, **row, "baskets": alone.baskets} for row in alone]
    with in_small_steps(way), pytest.MonkeyPatch.context() as patch:
        patch.setattr("basketry.questions.segments.joint.SETS_PER_SEGMENT", most)
        rows = list(mine(table(lines), **LONG, **options, per="store"))
    assert json.dumps(rows, sort_keys=True) == json.dumps(expected, sort_keys=True)


@settings(max_examples=EXAMPLES // 2)
@given(
    lines=shops, way=ways, kind=st.sampled_from(["all", "closed"]), most=st.sampled_from([3, 999])
)
@pytest.mark.parametrize("top", [None, 4])
def test_counts_by_segment(lines, way, kind, most, top):
    options = {"min_count": 2, "kind": kind, "top": top}
    with in_small_steps(way), pytest.MonkeyPatch.context() as patch:
        patch.setattr("basketry.questions.segments.joint.SETS_PER_SEGMENT", most)
        counts = basketry.count_itemsets(table(lines), **LONG, per="store", **options)
    assert counts == {
        store: Counter(len(items) for items, _ in oracle.itemsets(truth.baskets(own), **options))
        for store, own in truth.grouped(lines, "store").items()
    }


@settings(max_examples=EXAMPLES // 3)
@given(lines=shops, way=ways, new_only=st.booleans(), min_count=st.integers(1, 3))
def test_next(lines, way, new_only, min_count):
    pairs, options = truth.visit_pairs(lines, new_only), {"min_count": min_count, "max_length": 3}
    expected = [
        (*(tuple(item[1:] for item in side) for side in rule[:2]), *rule[2:])
        for rule in oracle.rules(pairs, **options)
        if rule[0][-1][0] == "0" and rule[1][0][0] == "1"
    ]
    with running(way):
        rules = basketry.mine_next(table(lines), **LONG, **VISITS, **options, new_only=new_only)
        assert list(rules.recount(table(lines))) == list(rules)
    assert (rule_rows(rules), rules.baskets) == (expected, len(pairs))


@given(first=shops, second=shops, way=ways, of_rules=st.booleans(), min_count=st.integers(1, 4))
def test_compare(first, second, way, of_rules, min_count):
    both = [truth.baskets(lines) for lines in (first, second)]
    find, sides = (oracle.rules, 2) if of_rules else (oracle.itemsets, 1)
    found = [{row[:sides] for row in find(own, min_count)} for own in both]
    with running(way):
        inputs = table(first), table(second)
        rows = list(basketry.compare(*inputs, **LONG, min_count=min_count, rules=of_rules))
    keys = [tuple(map(tuple, list(row.values())[:sides])) for row in rows]
    assert sorted(keys) == sorted(found[0] | found[1])
    assert [row["p"] for row in rows] == sorted(row["p"] for row in rows)
    for key, row in zip(keys, rows, strict=True):
        counts = [oracle.count(own, sum(key, ())) for own in both]
        totals = [oracle.count(own, key[0] if of_rules else ()) for own in both]
        assert [row["first_count"], row["second_count"]] == counts
        assert row["p"] == pytest.approx(
            truth.two_sided_p(counts[0], totals[0], counts[1], totals[1])
        )
        assert row["status"] == (
            "new" if key not in found[0] else "gone" if key not in found[1] else "both"
        )


@settings(max_examples=EXAMPLES // 3)
@given(lines=shops, way=ways)
def test_joined_columns_serve_as_the_tables_own(lines, way):
    products = [{"SKU": f"p{item:02}", "dept": "uv"[item % 2]} for item in range(1, 50)]
    own = [line | {"dept": None} if line["sku"] == "p00" else line for line in lines]
    options = LONG | {"min_count": 1, "parent": "dept"}
    with running(way):
        joined = basketry.mine_itemsets(
            table(lines).drop_columns("dept"), join=table(products), **options
        )
    expected = truth.itemsets(truth.baskets(own, ["dept"]), truth.is_free(own, ["dept"]))
    assert {(tuple(row["items"]), row["count"]) for row in joined} == {row[:2] for row in expected}


@pytest.mark.parametrize("way", ["whole", "split"])
def test_a_store_keeps_values_levels_segments_and_visits(tmp_path, way):
    lines, store = table(shop(1, 90, 7)), tmp_path / "shop.bsk"
    for mine, reading in (
        (
            basketry.mine_itemsets,
            {"value": "amount / 4", "parent": ["aisle", "dept"], "per": "store"},
        ),
        (basketry.mine_next, VISITS),
    ):
        with running(way):
            basketry.encode(lines, store, **LONG, **reading)
            assert (
                list(mine(store, min_count=2))
                == list(mine(lines, **LONG, **reading, min_count=2))
                != []
            )


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
def test_results_load_as_they_were_saved(tmp_path, suffix):
    lines, path = table(shop(2, 90, 7)), tmp_path / f"saved.{suffix}"
    for result in (
        basketry.mine_itemsets(lines, **LONG, value="amount", per="store", min_count=2),
        basketry.mine_rules(
            lines, **LONG, value="amount / 4", per="day % 2", min_count=2, measures="all"
        ),
        basketry.compare(lines, **LONG, first="store = 'a'"),
        basketry.compare(lines, **LONG, first="store = 'a'", rules=True, min_count=5),
    ):
        result.write(path)
        assert type(loaded := basketry.load(path)) is type(result)
        assert loaded.to_arrow().to_pandas().equals(result.to_arrow().to_pandas())


def test_recount_and_recommend_ask_for_one_segment():
    lines = table(shop(2, 90, 7))
    rules = basketry.mine_rules(lines, **LONG, per="store", min_count=2, min_confidence=0.1)
    for use in (lambda: rules.recount(lines), lambda: rules.recommend(["p00"])):
        with pytest.raises(BasketryError, match="segment = 'a'"):
            use()
    own = rules.filter("segment = 'b'")
    assert rule_rows(own.recount(lines)) == rule_rows(own) != []


def test_a_segment_is_recounted_alone_with_columns_given_again():
    lines = table(shop(2, 90, 7))
    own = basketry.mine_rules(lines, **LONG, per="store", min_count=2).filter("segment = 'b'")
    assert rule_rows(own.recount(lines, **LONG)) == rule_rows(own) != []


def test_a_typed_item_brings_its_parents(write):
    path = write("basket,sku,cat\n1,a,X\n1,c,Z\n2,b,X\n2,c,Z\n3,d,Y\n")
    rules = basketry.mine_rules(path, **LONG, parent="cat", min_count=2)
    assert set(rules.recommend(["a"])["item"].to_pylist()) == {"c", "cat=Z"}
    assert not rules.recommend(["a", "c"])
    with pytest.raises(BasketryError, match="items from parent"):
        rules.recommend([["a"], ["b"]])


@pytest.mark.parametrize(("suffix", "new_only"), [("csv", False), ("csv", True), ("jsonl", True)])
def test_next_rules_from_a_text_file(tmp_path, suffix, new_only):
    lines, path = table(shop(3, 90, 7)), tmp_path / f"next.{suffix}"
    options = {"min_count": 3, "min_confidence": 0, "new_only": new_only}
    (rules := basketry.mine_next(lines, **LONG, **VISITS, **options)).write(path)
    loaded = basketry.load(path)
    assert list(loaded) == list(rules) != []
    assert list(loaded.recount(lines, **LONG, **VISITS)) == list(rules)
    assert loaded.recommend(["p00", "p01"]).equals(rules.recommend(["p00", "p01"]))
    with pytest.raises(BasketryError, match="needs customer and time"):
        loaded.recount(lines, **LONG)


def test_amounts_and_times_as_they_are_typed(write):
    path = write("basket;sku;v;w;c;t\n1;a;1.200;2,50;x;01/02/2025\n2;b;950;3,10;x;02/01/2025\n")
    sets = basketry.mine_itemsets(path, **LONG, value="v", min_count=1)
    assert [row["value"] for row in sets] == [1200, 950]
    with pytest.raises(BasketryError, match="strptime"):
        basketry.mine_next(path, **LONG, customer="c", time="t", min_count=1)
    time = "strptime(t, '%d/%m/%Y')"
    rules = basketry.mine_next(path, **LONG, customer="c", time=time, min_count=1)
    assert rule_rows(rules) == [(("b",), ("a",), 1, 1, 1)]


def test_long_whole_times_keep_their_order():
    times = [20250101120000000, 20250101120000001]
    lines = pa.table({"basket": [2, 1], "sku": ["a", "b"], "customer": [7, 7], "day": times})
    rules = basketry.mine_next(lines, **LONG, **VISITS, min_count=1)
    assert rule_rows(rules) == [(("a",), ("b",), 1, 1, 1)]


def test_a_time_that_is_no_number_is_named(write):
    path = write("basket,sku,customer,invoice\n1,a,7,536365\n2,b,7,C536379\n3,a,7,536380\n")
    with pytest.raises(BasketryError, match="because it holds 'C536379'"):
        basketry.mine_next(path, **LONG, customer="customer", time="invoice", min_count=1)


@pytest.mark.parametrize("dates", [("01022025", "31012025"), (1022025, 31012025)])
def test_a_date_without_separators_is_not_taken_for_a_number(dates):
    lines = pa.table({"basket": [1, 2], "sku": ["a", "b"], "customer": [7, 7], "day": dates})
    with pytest.raises(BasketryError, match=r"'day' holds 0?1022025") as refusal:
        basketry.mine_next(lines, **LONG, **VISITS, min_count=1)
    day_first, _, plain = map(ast.literal_eval, re.findall("time=(.*)  if", str(refusal.value)))
    for time, earlier in ((day_first, "b"), (plain, "a")):
        rules = basketry.mine_next(lines, **LONG, customer="customer", time=time, min_count=1)
        assert [rule["antecedent"] for rule in rules] == [[earlier]]


def test_spmf_utilities_bring_their_values(write):
    sets = basketry.mine_itemsets(
        write("1 2:9:2 7\n2 3:5:1 4\n1 2 3:6:1 2 3\n", "u.txt"), min_value=10
    )
    assert {tuple(r["items"]): r["value"] for r in sets} == {(2,): 10, (1, 2): 12, (2, 3): 10}


LINES = "basket,sku,amount,customer,day\n1,a,2,7,2025-01-01\n1,b,lots,7,2025-01-01\n2,a,3,7,soon\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"value": "amount"}, "'amount'.*'lots'"),
        (VISITS, "'day'.*'soon'"),
        ({"customer": "customer"}, "both customer and time"),
        ({"value": "basket / 0"}, "'basket / 0' gives inf"),
        ({"min_value": 3}, "min_value needs value"),
        ({"join": table([{"code": "a", "aisle": "x"}])}, "share no column"),
        ({"join": table([{"sku": "a", "aisle": n} for n in "xy"])}, "2 rows .* 'a' in 'sku'"),
        ({"names": table([{"sku": "a", "aisle": "x", "dept": "u"}])}, "use join"),
        ({"parent": "aisle"}, "aisle"),
        ({"join": table([{"sku": "A", "aisle": "x"}])}, "no row has a match"),
        ({"customer": "amount", "time": "basket"}, "two customers, '?2'? and 'lots'"),
    ],
)
def test_refusals_name_the_column_and_a_cell(write, options, words):
    with pytest.raises(BasketryError, match=f"(?s){words}"):
        basketry.mine_itemsets(write(LINES), **LONG, min_count=1, **options)


def test_an_empty_answer_blames_the_condition_that_failed(caplog):
    lines = [{"basket": n // 2, "sku": "ab"[n % 2], "amount": 1} for n in range(6)]
    for options, reason in [
        ({"min_value": 1, "min_count": 9}, "min_count=3"),
        ({"min_value": 100, "min_count": 1, "kind": "maximal"}, "The best is worth 6."),
    ]:
        assert not basketry.mine_itemsets(table(lines), **LONG, value="amount", **options)
        assert reason in caplog.messages[-1]
    assert not basketry.mine_rules([[1, 2, 3]] * 5, min_count=1, min_length=4, non_redundant=True)
    assert "passes min_length" in caplog.messages[-1]


def test_segments_when_an_item_is_only_in_skipped_rows(write):
    path = write("basket,sku,store\n1,a,x\n1,b,x\n,c,x\n")
    assert basketry.count_itemsets(path, **LONG, per="store", min_count=1) == {"x": {1: 2, 2: 1}}


@pytest.mark.parametrize("keys", [[-3, -2, -1], [1.5, 2.5, 10.5], ["009", "10", "a"]])
def test_visits_at_one_time_go_by_their_keys(keys):
    lines = pa.table({"basket": keys, "sku": ["a", "b", "c"], "customer": [0] * 3, "day": [1] * 3})
    rules = rule_rows(basketry.mine_next(lines, **LONG, **VISITS, min_count=1))
    assert [rule[:2] for rule in rules] == [(("a",), ("b",)), (("b",), ("c",))]
