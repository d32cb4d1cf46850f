"""Results as tables: frames, slices, flat files, and what can be made from them."""

import csv
import inspect
import io
import subprocess
import sys
from functools import partial

import duckdb
import openpyxl
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import running
from hypothesis import given
from hypothesis import strategies as st
from support import CAFE, ORDERS, ROOT, WAYS, any_baskets, command, items_of, letters, rule_rows
from test_oracle import rule_options

import basketry
from basketry import BasketryError

VISITS = ROOT / "examples" / "visits.csv"
LINES = (
    'order,code,name\n1,9,"tea, green"\n1,10,=jam\n2,9,"tea, green"\n2,10,=jam\n2,3,bun\n3,3,bun\n'
)
CODED = {"basket": "order", "item": "code", "label": "name"}


@pytest.fixture(scope="module")
def rules():
    return basketry.mine_rules(CAFE, **ORDERS, min_count=10, min_confidence=0.2)


def test_a_frames_sides_group_merge_sort_and_are_saved(rules, tmp_path):
    frame = rules.to_pandas()
    assert frame.groupby("consequent").size()[[("jam",)]].item() == len(
        rules.filter("consequent = ['jam']")
    )
    assert len(frame.merge(frame, on=["antecedent", "consequent"])) == len(rules)
    assert list(frame.sort_values("antecedent")["antecedent"]) == sorted(rules["antecedent"])
    frame.to_parquet(tmp_path / "rules.parquet")
    again = basketry.Rules.from_frame(pd.read_parquet(tmp_path / "rules.parquet"))
    assert (list(again), again.baskets, again.origin) == (list(rules), rules.baskets, rules.origin)


def test_duckdb_and_polars_read_results_and_give_them_back(rules):
    strong = duckdb.sql("select * from rules where lift > 3")
    assert list(basketry.Rules.from_frame(strong)) == list(rules.filter("lift > 3")) != []
    again = basketry.Rules.from_frame(pl.DataFrame(rules).drop("lift", "conviction"))
    assert (list(again), again.baskets) == (list(rules), rules.baskets)


def test_every_kind_of_result_survives_pandas():
    for result in (
        basketry.mine_itemsets([[1, "a"], [1, "a", 10]], min_count=1),
        basketry.partners(VISITS, **ORDERS, per="branch"),
        basketry.compare(VISITS, **ORDERS, first="branch = 'park'"),
        basketry.mine_next(VISITS, **ORDERS, customer="card", time="date", min_count=20),
        basketry.mine_rules(CAFE, **ORDERS, min_count=10**6),
    ):
        again = type(result).from_frame(result.to_pandas())
        assert (list(again), again.origin) == (list(result), result.origin)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda frame: frame.drop(columns="count"), "missing: 'count'"),
        (lambda frame: frame.assign(antecedent="tea"), "must hold sets"),
        (lambda frame: frame.assign(count=None), "blanks in 'count'"),
        (lambda frame: frame.assign(count=frame["count"] * 9), "impossible"),
        (lambda frame: frame.assign(support=frame["support"].round(2)), "no one number"),
        (lambda frame: frame.assign(count="many"), "not a result"),
    ],
)
def test_a_frame_that_is_no_result(rules, change, words):
    with pytest.raises(BasketryError, match=words):
        basketry.Rules.from_frame(change(rules.to_pandas()))


def test_rules_about_the_next_visit_stay_so_in_any_frame():
    visits = ORDERS | {"customer": "card", "time": "date"}
    rules = basketry.mine_next(VISITS, **visits, min_count=20, min_confidence=0)
    for frame in (rules.to_polars(), duckdb.sql("from rules"), pd.DataFrame(rules)):
        assert list(basketry.Rules.from_frame(frame).recount(VISITS, **visits)) == list(rules)
    with pytest.raises(BasketryError, match="spans two baskets"):
        basketry.holding(VISITS, **ORDERS, include=rules[0])


def test_slices_columns_and_masks(rules):
    rows = list(rules)
    assert (rules[-1], list(rules[3:9]), list(rules[::-7])) == (rows[-1], rows[3:9], rows[::-7])
    assert list(rules[rules["lift"] > 3]) == [row for row in rows if row["lift"] > 3]
    jam = list(rules.filter("consequent = ['jam']"))
    assert list(rules[rules["consequent"] == ("jam",)]) == jam != []
    assert list(rules[rules.to_pandas().sort_values("lift")["consequent"] == ("jam",)]) == jam
    assert rules[["lift", "count"]].to_pylist()[0] == {n: rows[0][n] for n in ("lift", "count")}
    with pytest.raises(BasketryError, match="Did you mean 'lift'"):
        rules["lifts"]


def test_sorting_by_several_columns(rules):
    def key(row):
        return row["consequent"], -row["confidence"], row["count"]

    ordered = rules.sort(["consequent", "confidence", "count"], reverse=[False, False, True])
    assert list(map(key, ordered)) == sorted(map(key, rules))
    assert list(rules.top(5, ["count", "lift"])) == list(rules.sort(["count", "lift"]))[:5]


def test_what_is_shown_is_the_best_unless_it_was_sorted(rules, tmp_path):
    rules.write(tmp_path / "rules.parquet")
    kept = basketry.load(tmp_path / "rules.parquet").filter("lift > 1")
    for text in (repr(kept), kept._repr_html_()):
        assert "the best 10 by leverage" in text and "croissant" in text
    assert "the first 10" in repr(kept.sort("lift"))
    assert "<li>Of the 295 baskets" in basketry.findings(CAFE, **ORDERS)._repr_html_()


def test_recommendations_and_item_counts_print_readably(rules):
    advice, counts = rules.recommend(["tea"]), basketry.read(letters("pq*2 p")).item_counts()
    assert repr(advice).splitlines()[3].split()[:2] == ["1", "scone"]
    assert (advice["item"][0].as_py(), advice.num_rows) == ("scone", len(advice.to_pandas()))
    assert counts[:1].to_pylist() == duckdb.sql("from counts limit 1").to_arrow_table().to_pylist()
    assert "<td" in counts._repr_html_() and repr(counts).startswith("2 items")


@pytest.mark.parametrize("name", ["flat.csv", "flat.parquet", "flat.xlsx", "flat.jsonl", "flat/"])
def test_flat_files(write, tmp_path, name):
    path, output = write(LINES), f"{tmp_path}/{name}"
    basketry.mine_itemsets(path, **CODED, min_count=2, min_length=2, flat=True, output=output)
    readers = {"csv": pd.read_csv, "xlsx": partial(pd.read_excel, engine="openpyxl")}
    readers["jsonl"] = lambda file: pd.read_json(file, lines=True)
    (row,) = readers.get(name.partition(".")[2], pd.read_parquet)(output).to_dict("records")
    text = "'" * name.endswith("csv") + '=jam, "tea, green"'
    assert list(row.items())[:4] == [
        *[("items", text), ("items_codes", "10, 9"), ("items_size", 2), ("count", 2)]
    ]
    with pytest.raises(BasketryError, match=r"flat|cannot be loaded"):
        basketry.load(output)


def test_flat_codes_match_where_labels_have_drifted(write):
    years = [write(LINES), write(LINES.replace("=jam", "zest"), "later.csv")]
    first, second = (basketry.mine_rules(p, **CODED, min_count=1).flat().to_pandas() for p in years)
    assert len(first.merge(second, on=["antecedent_codes", "consequent_codes"])) == len(first) > 4


def test_flat_rows_from_the_command(rules, tmp_path):
    rules.write(saved := tmp_path / "rules.parquet")
    shown = command("show", saved, "--flat", "--measures", "phi", "--by", "count", "--by", "lift")
    row = next(csv.DictReader(io.StringIO(shown.stdout)))
    assert (row["antecedent"], row["consequent_size"], list(row)[-1]) == ("croissant", "1", "phi")


def test_a_workbook_is_sorted_and_explains_its_columns(rules, tmp_path):
    rules.with_measures("all").write(tmp_path / "rules.xlsx", flat=True)
    book = openpyxl.load_workbook(tmp_path / "rules.xlsx")
    names, *rows = book["Rules"].values
    leverages = [row[names.index("leverage")] for row in rows]
    assert leverages == sorted(leverages, reverse=True)
    assert tuple(name for name, meaning in book["Columns"].values if meaning) == names


def test_measures_can_be_added_later():
    options = ORDERS | {"min_count": 10, "per": "branch", "value": "1"}
    later = basketry.mine_rules(VISITS, **options).with_measures("all")
    assert later.to_arrow().equals(
        basketry.mine_rules(VISITS, **options, measures="all").to_arrow()
    )
    usual = later["consequent_count"] / later["baskets"]
    assert later["added_value"] == pytest.approx(later["confidence"] - usual)


@given(baskets=any_baskets, way=st.sampled_from(WAYS), data=st.data())
def test_rules_from_itemsets(baskets, way, data):
    options = data.draw(rule_options(baskets))
    sets = basketry.mine_itemsets(baskets, min_count=1, as_is=True)
    with running(way):
        rules = basketry.mine_rules(sets, **options)
        best = basketry.mine_rules(sets, **options, top=3, by="lift")
    assert rule_rows(rules) == oracle.rules(baskets, **options)
    assert list(best) == list(rules.top(3, "lift"))


@pytest.mark.parametrize("name", ["sets.parquet", "sets.csv", "sets/"])
def test_rules_from_saved_itemsets(tmp_path, name):
    options = ORDERS | {"min_count": 10, "max_length": 3, "value": "quantity / 4"}
    basketry.mine_itemsets(CAFE, **options, output=(saved := f"{tmp_path}/{name}"))
    assert command("rules", saved, "-o", tmp_path / "rules.parquet").returncode == 0
    rules, expected = (
        basketry.load(tmp_path / "rules.parquet"),
        basketry.mine_rules(CAFE, **options),
    )
    assert (list(rules.sort()), rules.baskets) == (list(expected.sort()), expected.baskets)


@pytest.mark.parametrize(
    ("mined", "asked", "words"),
    [
        ({"kind": "maximal"}, {}, "every subset"),
        ({"min_length": 2}, {}, "every subset"),
        ({}, {"min_count": 5}, "only go down to 10"),
        ({"max_length": 2}, {"max_length": 3}, "at most 2 items"),
        ({}, {"where": "true"}, "itemsets, so where"),
    ],
)
def test_itemsets_that_cannot_give_the_rules(mined, asked, words):
    with pytest.raises(BasketryError, match=words):
        basketry.mine_rules(basketry.mine_itemsets(CAFE, **ORDERS, min_count=10, **mined), **asked)


@given(baskets=any_baskets, way=st.sampled_from(WAYS), is_keyed=st.booleans(), data=st.data())
def test_the_baskets_that_hold_items(baskets, way, is_keyed, data):
    some = st.lists(st.sampled_from(items_of(baskets)), min_size=1, max_size=2)
    wanted, barred = data.draw(some), data.draw(some)[1:]
    keys = [f"k{-at}" if is_keyed else at for at in range(len(baskets))]
    lines = [(key, item) for key, basket in zip(keys, baskets, strict=True) for item in basket]
    source = pd.DataFrame(lines, columns=["basket", "item"]) if is_keyed else baskets
    with running(way):
        found = basketry.holding(source, include=wanted, exclude=barred, as_is=True)
    assert found["basket"].to_pylist() == sorted(
        key
        for key, basket in zip(keys, baskets, strict=True)
        if set(wanted) <= set(basket) and not set(barred) & set(basket)
    )


def test_the_baskets_behind_a_row(rules):
    assert len(basketry.holding(CAFE, **ORDERS, include=rules[7])) == rules[7]["count"]
    row = basketry.mine_rules(VISITS, **ORDERS, per="branch", top=1)[0]
    assert len(basketry.holding(VISITS, **ORDERS, per="branch", include=row)) == row["count"]


def test_editors_and_help_see_the_options(tmp_path):
    (tmp_path / "user.py").write_text(
        "import basketry\n"
        "rules = basketry.mine_rules('a.csv', basket='order', min_support='1%', memory='1GB')\n"
        "basketry.mine_rules('a.csv', min_suport=0.1)\n"
        "basketry.mine_itemsets('a.csv', kind='closd')\n"
        "rules.evaluate('a.csv', wher='true')\n"
    )
    mypy = [sys.executable, "-m", "mypy", "--no-site-packages", "--ignore-missing-imports"]
    paths = {"MYPYPATH": f"{ROOT / 'engine'}:{ROOT / 'workers'}"}
    done = subprocess.run(
        [*mypy, "--follow-imports=silent", "user.py"],
        cwd=tmp_path,
        env=paths,
        capture_output=True,
        text=True,
    )
    assert [line.split(":")[1] for line in done.stdout.splitlines() if ": error" in line] == list(
        "345"
    )
    assert (ROOT / "engine/basketry/py.typed").exists()
    assert "all, closed, maximal, generators" in basketry.mine_itemsets.__doc__
    assert inspect.signature(basketry.findings).parameters["top"].default == 20


def test_results_that_lack_something_still_show(tmp_path):
    baskets = letters("ab*60 cd*40 ef*30 g*20")
    shown = repr(basketry.findings(baskets).recount(letters("ab*6 ef*3")))
    assert "There is no basket with c" in shown and shown.count("Of the") == 2
    lines = pa.table({"order": [1, 1], "product": ["a", "b"], "price": [1, 2]})
    rules = basketry.mine_rules(lines, **ORDERS, value="price", by="value", min_count=1)
    assert "2 rules in 150 baskets" in repr(rules.recount(baskets))
    rules[["antecedent", "consequent", "leverage"]].write(tmp_path / "some.xlsx")
    frame = rules.to_pandas().assign(first_seen=1, store_count=9)
    assert list(basketry.Rules.from_frame(frame)) == list(rules)


def test_show_ranks_as_the_question_did(tmp_path):
    basketry.mine_rules(
        letters("ab*60 pq*6 c*50"), min_count=5, by="lift", output=tmp_path / "r.parquet"
    )
    assert '""p""' in command("show", tmp_path / "r.parquet", "--top", 1).stdout


def test_rules_from_itemsets_are_complete_or_refused():
    baskets = letters("abc*5 ab*3 de*4 d c")
    with pytest.raises(basketry.BasketryError, match="need all the frequent itemsets"):
        basketry.mine_rules(basketry.mine_itemsets(baskets, min_count=2, kind="generators"))
    best = basketry.mine_itemsets(baskets, top=6)
    with pytest.raises(basketry.BasketryError, match="only go down to 6 baskets"):
        basketry.mine_rules(best, min_count=5)
    expected = basketry.mine_rules(baskets, min_count=6)
    assert rule_rows(basketry.mine_rules(best)) == rule_rows(expected)


def test_text_files_give_back_what_their_figures_imply(tmp_path):
    def again(result, name):
        result.write(tmp_path / name)
        return basketry.load(tmp_path / name)

    never = basketry.mine_rules(letters("ab*2 c"), min_count=1).recount(letters("a b"))
    assert list(again(never, "a.csv").with_measures("phi")) == list(never.with_measures("phi"))
    partners = basketry.partners(VISITS, **ORDERS, per="branch")
    assert again(partners, "b.csv").baskets == partners.baskets
    changes = basketry.compare(letters("ab*3"), letters("c*3"), rules=True, min_count=1)
    assert repr(again(changes, "c.jsonl")).splitlines()[1:] == repr(changes).splitlines()[1:]
