"""Rules on other data: recounting, recommending and evaluating."""

import json
import math
import re

import openpyxl
import pytest
from support import CAFE, ORDERS, letters

import basketry
from basketry import BasketryError


def test_a_recounts_report_has_only_its_own_figures(write, tmp_path):
    earlier = write(
        "basket,item,n\n" + "".join(f"{n},a,1\n{n},b,1\n{n},c,1\n" for n in range(50)), "jan.csv"
    )
    later = write("basket,item\n1,a\n1,b\n2,a\n2,c\n", "feb.csv")
    rules = basketry.mine_rules(earlier, min_count=47, where="n = 1", exclude="c")
    for name in ("r.parquet", "r.html", "r.xlsx"):
        rules.recount(later, item="item").write(tmp_path / name)
    basketry.load(tmp_path / "r.parquet").write(tmp_path / "again.html")
    for name in ("r.html", "again.html"):
        text, _, rest = (tmp_path / name).read_text("utf-8").partition('<script id="data"')
        data = json.loads(re.search(r">(.*?)</script>", rest)[1])
        assert dict(zip(data["labels"], data["counts"], strict=True)) == {"a": 2, "b": 1, "c": 1}
        assert ("jan.csv" in text, "feb.csv" in text, "n = 1" in text, "at least" in text) == (
            True,
            True,
            False,
            False,
        )
    settings = dict(openpyxl.load_workbook(tmp_path / "r.xlsx")["Settings"].values)
    assert (settings["source"], settings["mined_from"], "where" in settings) == (
        "feb.csv",
        "jan.csv",
        False,
    )


def test_other_data_is_read_as_the_mined_data_was(tmp_path):
    reading = ORDERS | {"where": "quantity > 0"}
    store = basketry.encode(CAFE, tmp_path / "s.bsk", **reading)
    rules = basketry.mine_rules(store, min_count=20)
    assert rules.origin["reading"]["where"] == "quantity > 0"
    assert list(rules.recount(CAFE)) == list(rules.recount(tmp_path / "s.bsk")) == list(rules)
    assert rules.recount(CAFE, where="true").baskets == len(basketry.read(CAFE, **ORDERS))
    assert rules.recount([["tea"]]).baskets == 1


def test_a_tables_column_is_hidden_and_predicted(write, tmp_path):
    rows = ["f,a,yes"] * 8 + ["f,b,no"] * 2 + ["m,a,no"] * 16 + ["m,b,yes"] * 4
    path = write("sex,deck,saved\n" + "\n".join(rows))
    mined = basketry.mine_rules(
        path, layout="table", min_count=1, antecedent="sex=*", consequent="saved=*"
    )
    mined.write(tmp_path / "r.csv")
    for rules in (mined, basketry.load(tmp_path / "r.csv")):
        assert rules.evaluate(path, layout="table") == {
            "baskets": 30,
            "top": 1,
            "hit_rate": 0.8,
            "coverage": 1,
            "bestseller_hit_rate": 0.6,
            "column": "saved",
            "majority_class": "saved=no",
        }
        predicted = rules.recommend(path, layout="table")["item"].to_pylist()
        assert predicted == ["saved=yes"] * 10 + ["saved=no"] * 20
    assert mined.recommend(["sex=f", "saved=yes"])["item"].to_pylist() == ["saved=yes"]


@pytest.mark.parametrize("code", [7, "7"])
def test_an_items_code_stands_for_its_label(code, caplog):
    orders = {"o": [1, 1, 2], "code": [7, 8, 9], "name": ["tea", "bun", "jam"]}
    rules = basketry.mine_rules(orders, basket="o", item="code", label="name", min_count=1)
    assert rules.recommend([code])["item"].to_pylist() == ["bun"]
    for text in (f"{code!r} in antecedent and count < 7", f"list_has_any(antecedent, [{code!r}])"):
        assert [rule["antecedent"] for rule in rules.filter(text)] == [["tea"]]
    assert not len(rules.recommend(["teas"]))
    assert "Did you mean 'tea'" in caplog.text


def test_measures_that_json_lacks_read_back(tmp_path):
    rules = basketry.mine_rules(letters("ab*2 cd*2 e"), min_count=2, measures="all")
    recounted = rules.recount(letters("ab*2 e"))
    recounted.write(tmp_path / "r.jsonl")
    assert str(list(basketry.load(tmp_path / "r.jsonl"))) == str(list(recounted))
    assert {str(rule["conviction"]) for rule in recounted} == {str(math.inf), str(math.nan)}
    rules.filter("false").write(tmp_path / "r.jsonl")
    assert len(basketry.load(tmp_path / "r.jsonl")) == 0


def test_long_ids_keep_their_digits_in_a_workbook(tmp_path):
    from basketry.cli.printing import deliver

    long = 1_234_567_890_123_456_789
    rules = basketry.mine_rules([[1, long], [2]], min_count=1)
    deliver(rules.recommend({long + 1: [1]}), str(tmp_path / "r.xlsx"))
    row = list(openpyxl.load_workbook(tmp_path / "r.xlsx").active.values)[1]
    assert row[:3] == (str(long + 1), 1, str(long))


def test_options_are_taken_alike_everywhere(write):
    assert len(basketry.mine_itemsets(letters("p*99 q"), min_support="1%")) == 2
    assert len(basketry.read(write("a,b\nx,2\ny,3\n"), bins=4)) == 2
    with pytest.raises(BasketryError, match="Did you mean 'workers'"):
        basketry.read([["a"]]).info(wokers=1)


def test_lists_are_recounted_with_the_saved_basket_sizes():
    baskets = [[1, 2, 3]] * 3 + [[1, 2]] * 5
    rules = basketry.mine_rules(baskets, min_count=1, min_basket_size=3)
    assert list(rules.recount(baskets)) == list(rules)


def test_names_that_were_not_saved_are_asked_for(write):
    path, names = write("a b\na b\n", "baskets.txt"), {"a": "tea"}
    rules = basketry.mine_rules(path, min_count=1, names=names)
    with pytest.raises(BasketryError, match="mined with names"):
        rules.recount(path)
    assert list(rules.recount(path, names=names)) == list(rules.recount([["tea", "b"]] * 2))


def test_a_flat_row_names_no_baskets():
    baskets = [[1, 2], [12], [12]]
    (row,) = basketry.mine_itemsets(baskets, min_count=2).flat().to_pylist()
    with pytest.raises(BasketryError, match="row is flat"):
        basketry.holding(baskets, include=row)
