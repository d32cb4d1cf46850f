"""The search for the top, findings and partners, against the definitions."""

import contextlib
import re

import oracle
import pytest
from conftest import EXAMPLES, running
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    CAFE,
    ORDERS,
    WAYS,
    any_baskets,
    command,
    dense,
    itemset_rows,
    letters,
    seeds,
    sparse,
)
from test_oracle import itemset_options, options_for, rule_options, some

import basketry
from basketry import BasketryError, TooManyResults
from basketry.common.options import EXTRA_MEASURES, USUAL_MEASURES
from basketry.itemsets import top as search

MEASURES = ["count", *USUAL_MEASURES, *EXTRA_MEASURES]


@contextlib.contextmanager
def in_small_rounds(way="whole", allowance=search.ALLOWANCE):
    with running(way), pytest.MonkeyPatch.context() as patch:
        for name in ("FIRST_ITEMS", "FEW_TIES", "FEW_SETS", "OVERSHOOT"):
            patch.setattr(search, name, 1)
        patch.setattr(search, "ALLOWANCE", allowance)
        patch.setattr("basketry.rules.top.RuleGoal.first_rank", 1)
        patch.setattr("basketry.rules.top.FIRST_BATCH", 1)
        patch.setattr("basketry.questions.findings.RULES_PER_FINDING", 1)
        yield


def in_order(result):
    names = "count", "antecedent_count", "consequent_count"
    return [(tuple(r["antecedent"]), tuple(r["consequent"]), *map(r.get, names)) for r in result]


def or_as_advised(mine, baskets, options):
    """The answer, and the options that gave it. An explicit limit ends any refusal."""
    try:
        return mine(baskets, **options), options
    except TooManyResults as refusal:
        assert len(mine(baskets, **options, limit=10**9)) <= options["top"]
        name, value = re.search(r"(max_\w+)=(\d+)", str(refusal)).groups()
        if name == "max_basket_size":
            return mine(baskets, **options, limit=10**9), options
        return mine(baskets, **(options := options | {name: int(value)})), options


@given(
    baskets=any_baskets,
    way=st.sampled_from(WAYS),
    allowance=st.sampled_from([0, 40, 10**6]),
    data=st.data(),
)
def test_top_itemsets(baskets, way, allowance, data):
    options = {"top": data.draw(st.integers(1, 9))} | data.draw(itemset_options(baskets))
    with in_small_rounds(way, allowance):
        sets, options = or_as_advised(basketry.mine_itemsets, baskets, options)
    assert [(tuple(r["items"]), r["count"]) for r in sets] == oracle.itemsets(baskets, **options)


@pytest.mark.parametrize("by", MEASURES)
@settings(max_examples=EXAMPLES // 3)
@given(
    baskets=any_baskets,
    way=st.sampled_from(WAYS[:3]),
    allowance=st.sampled_from([40, 10**6]),
    data=st.data(),
)
def test_top_rules(by, baskets, way, allowance, data):
    """The measures themselves are checked elsewhere, so all rules in their order are the oracle."""
    options = data.draw(rule_options(baskets)) | {"top": data.draw(st.integers(1, 9)), "by": by}
    options |= data.draw(st.just({}) | st.just({"significance": 0.9}))
    with in_small_rounds(way, allowance):
        rules, options = or_as_advised(basketry.mine_rules, baskets, options)
    top = options.pop("top")
    assert in_order(rules) == in_order(basketry.mine_rules(baskets, **options).sort(by).head(top))


@given(baskets=any_baskets, top=st.integers(1, 12))
def test_top_rules_by_leverage_and_the_note_on_those_left_out(baskets, top):
    def rank(row):
        left, right, both, left_count, right_count = row
        return left_count * right_count - both * len(baskets), -both, len(left + right), left, right

    notes = []
    with in_small_rounds(), pytest.MonkeyPatch.context() as patch:
        patch.setattr("basketry.rules.question.note", notes.append)
        rules = in_order(basketry.mine_rules(baskets, top=top))
    assert rules == sorted(oracle.rules(baskets), key=rank)[:top]
    hidden = [rule for rule in oracle.rules(baskets, min_confidence=0) if 2 * rule[2] < rule[3]]
    better = [rule for rule in hidden if len(rules) < top or rank(rule)[:3] < rank(rules[-1])[:3]]
    assert bool(notes) == bool(rules and better)


def test_counts_beyond_the_exact_bands():
    baskets = dense(3, 5000, 7)
    with in_small_rounds():
        for top in (1, 9, 60):
            assert itemset_rows(basketry.mine_itemsets(baskets, top=top)) == oracle.itemsets(
                baskets, top=top
            )


def test_a_hopeless_search_is_refused_with_a_flag_that_works(write, monkeypatch):
    monkeypatch.setattr(search, "ALLOWANCE", 20_000)
    baskets = dense(5, 300, 40)
    with pytest.raises(TooManyResults, match=r"Add max_length=\d") as refusal:
        basketry.mine_rules(baskets, top=20)
    assert "min_" not in str(refusal.value)
    longest = int(re.search(r"max_length=(\d+)", str(refusal.value))[1])
    assert len(basketry.mine_rules(baskets, top=20, max_length=longest)) == 20


@pytest.mark.parametrize("threshold", [{"min_count": 1}, {"min_support": 0.5}])
def test_advice_names_only_the_threshold_that_was_given(threshold):
    with pytest.raises(TooManyResults) as refusal:
        basketry.mine_rules(letters("pqr"), **threshold, limit=3)
    assert re.findall(r"min_\w+", str(refusal.value)) == list(threshold)


def test_long_sets_are_found_without_the_short_ones():
    sets = basketry.mine_itemsets([list(range(400))] * 4, min_count=4, min_length=399)
    assert len(sets) == 401 and sets.stats["nodes"] < 200_000


def planted(seed):
    """With items that follow others closely, and two that are one in all but name."""
    return [
        b + [i + 10 for i in b if (n + i) % 5] + [20] * (0 in b) + [21] * ({1, 2} <= set(b))
        for n, b in enumerate(sparse(seed, 90, 5, 3))
    ]


@given(seed=seeds, way=st.sampled_from(WAYS), data=st.data())
def test_findings(seed, way, data):
    baskets = planted(seed)
    optional = {
        "top": st.integers(1, 4),
        "max_antecedent": st.just(1),
        "significance": st.just(0.9),
    }
    optional |= {"consequent": some(baskets, 2), "antecedent": some(baskets, 4)}
    options = data.draw(options_for(baskets, **optional))
    with in_small_rounds(way):
        assert in_order(basketry.findings(baskets, **options)) == oracle.findings(
            baskets, **options
        )


@given(
    baskets=any_baskets, way=st.sampled_from(WAYS), workers=st.sampled_from([1, 3]), data=st.data()
)
def test_partners(baskets, way, workers, data):
    optional = {"top": st.integers(1, 9), "of": some(baskets, 3), "exclude": some(baskets, 1)}
    options = data.draw(
        st.fixed_dictionaries({}, optional=optional | {"min_count": st.integers(1, 4)})
    )
    options |= data.draw(
        st.sampled_from([{}, {"by": "lift"}, {"by": "confidence"}, {"apart": True}])
    )
    with running(way):
        found = basketry.partners(baskets, workers=workers, **options)
    assert [tuple(row.values())[:6] for row in found] == oracle.partners(baskets, **options)


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize("name", ["p.csv", "p.jsonl", "p.parquet", "p/"])
def test_partners_with_codes_are_saved_and_loaded(tmp_path, name, apart):
    lines = [
        {"basket": n, "item": f"={item}", "name": f"-{item},\n{item}"}
        for n, own in enumerate(letters("pq*3 rs*2 pr t"))
        for item in own
    ]
    found = basketry.partners(lines, label="name", apart=apart)
    assert {(r["item"], r["item_label"]) for r in found} >= {("=p", "-p,\np")}
    found.write(f"{tmp_path}/{name}")
    loaded = basketry.load(f"{tmp_path}/{name}")
    assert (type(loaded), loaded.baskets, list(loaded)) == (basketry.Partners, 7, list(found))
    assert loaded.filter("rank = 1").top(1, "lift").to_arrow()["rank"].to_pylist() == [1]


def test_the_reason_for_no_partner_or_no_finding(caplog):
    baskets = letters("pq*3 r*3 st rp u")
    assert len(basketry.partners(baskets, of=["p", "s", "r"])) == 1
    assert "'s' has no partner: it is in 1 basket" in caplog.text and "'r' has no" in caplog.text
    assert len(basketry.findings(letters("pq*2 p*2 q*2 r*2"))) == 0
    assert "than chance could explain" in caplog.text
    with pytest.raises(BasketryError, match="Did you mean 'tea'"):
        basketry.partners(CAFE, **ORDERS, of="tee")


def test_every_output_states_the_thresholds(tmp_path):
    line = "Thresholds: in at least 15 baskets, confidence at least 50% (default)."
    rules = basketry.mine_rules(CAFE, **ORDERS, min_support=0.01, output=tmp_path / "r.parquet")
    rules.write(tmp_path / "r.html")
    piped = command("rules", CAFE, "--basket=order", "--item=product", "--min-support=1%")
    shown = command("show", tmp_path / "r.parquet")
    texts = repr(rules), rules._repr_html_(), (tmp_path / "r.html").read_text("utf-8")
    assert all(line in text for text in (*texts, piped.stderr, shown.stderr))
    findings = repr(basketry.findings(CAFE, **ORDERS))
    assert "significant at 0.05" in findings and " 1. Of the " in findings


def test_equal_chances_tie():
    baskets = letters("bce*4 bc*3 bcef bcd bcde*2 ab b af ade")
    rules = basketry.mine_rules(baskets, top=10, by="fisher_p", min_confidence=0.8)
    ranks = [(oracle.fisher_p(*row[2:], len(baskets)), -row[2]) for row in in_order(rules)]
    assert ranks == sorted(ranks)


@pytest.mark.parametrize("name", ["p.parquet", "p.csv"])
def test_show_keeps_the_order_of_partners(tmp_path, name):
    (apart := basketry.partners(CAFE, **ORDERS, top=3, apart=True)).write(tmp_path / name)
    shown = [line.split(",")[:2] for line in command("show", tmp_path / name).stdout.splitlines()]
    assert [int(rank) for _, rank in shown[1:]] == [row["rank"] for row in apart]


def test_advice_can_be_followed(caplog):
    basketry.mine_rules(CAFE, **ORDERS, top=9, by="lift", antecedent="tea")
    assert "a lower min_confidence" in caplog.text
    assert not basketry.findings(CAFE, **ORDERS, consequent="apple")
    assert "of the rules that meet consequent" in caplog.text
    with in_small_rounds(allowance=0), pytest.raises(TooManyResults, match="exclude some"):
        basketry.mine_itemsets(
            [[n for n in range(30) if n % k] for k in range(5, 40)], top=5, min_length=9
        )
