"""Writing, loading and using results."""

import csv
import json
import math

import openpyxl
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.stats
from conftest import running
from support import CAFE, ORDERS, ROOT, dense, found, letters

import basketry
from basketry import BasketryError

NASTY = ["=1+1", "<script>", "a,b", "$(x)", 'q"\\', "\x1b[31m", "two\nlines", "@é", "2024-01-01"]
COLUMNS = (
    "antecedent consequent count antecedent_count consequent_count support confidence lift "
    "leverage conviction"
)


@pytest.fixture(scope="module")
def rules():
    return basketry.mine_rules(CAFE, **ORDERS, min_count=10, min_confidence=0.1, measures="all")


def test_columns_and_metadata():
    table = basketry.mine_rules(letters("pq r"), min_count=1).to_arrow()
    assert table.column_names == COLUMNS.split()
    assert table.schema.metadata[b"baskets"] == b"2"


@pytest.mark.parametrize("name", ["r.csv", "r.jsonl", "r.parquet", "r.arrow", "R.CSV", "r/"])
@pytest.mark.parametrize(
    "baskets", [[NASTY[:5], NASTY[4:], NASTY[3:6]], [[-(2**63), 0, 2**63 - 1], [0, 10]]]
)
def test_saved_results_read_back_exactly(tmp_path, name, baskets):
    for mine in (basketry.mine_rules, basketry.mine_itemsets):
        expected = mine(baskets, min_count=1)
        with running("pickled"):
            streamed = mine(baskets, min_count=1, output=f"{tmp_path}/{name}")
        assert len(streamed) == len(expected)
        assert list(streamed) == list(expected)
        expected.write(f"{tmp_path}/{name}")
        loaded = basketry.load(f"{tmp_path}/{name}")
        assert (type(loaded), loaded.baskets, list(loaded)) == (
            type(expected),
            len(baskets),
            list(expected),
        )
        assert [path.name for path in tmp_path.iterdir()] == [name.rstrip("/")]


@pytest.mark.parametrize("name", ["r.csv", "r.parquet", "r.arrow", "r/"])
def test_empty_results_keep_their_columns(tmp_path, name):
    basketry.mine_rules(letters("p q"), min_count=1, output=f"{tmp_path}/{name}")
    loaded = basketry.load(f"{tmp_path}/{name}")
    assert loaded.to_arrow().column_names == COLUMNS.split()
    assert (
        len(loaded.recommend(["p"])) == len(loaded.sort()) == len(loaded.recount(letters("p"))) == 0
    )


@pytest.mark.large
def test_many_batches_make_one_parquet_file(tmp_path):
    baskets = [[f"item {n}" for n in basket] for basket in dense(3, 30, 19)]
    expected = basketry.mine_itemsets(baskets, min_count=2).to_arrow()
    with running("split"):
        basketry.mine_itemsets(baskets, min_count=2, output=tmp_path / "x.parquet")
    assert pq.ParquetFile(tmp_path / "x.parquet").num_row_groups > 1
    assert pq.read_table(tmp_path / "x.parquet").equals(expected)


def test_text_stays_text(tmp_path):
    sets = basketry.mine_itemsets([[label] for label in NASTY], min_count=1)
    for name in ("s.csv", "s.jsonl", "s.xlsx"):
        sets.write(tmp_path / name)
    with open(tmp_path / "s.csv", newline="", encoding="utf-8") as file:
        assert sorted(json.loads(row["items"])[0] for row in csv.DictReader(file)) == sorted(NASTY)
    lines = (tmp_path / "s.jsonl").read_text("utf-8").splitlines()
    assert sorted(
        json.loads(line, parse_constant=pytest.fail)["items"][0] for line in lines
    ) == sorted(NASTY)
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "s.xlsx").active]
    assert {cell.data_type for cell in cells} == {"s"}
    assert {"=1+1", "<script>"} < {cell.value for cell in cells}
    assert "\x1b" not in repr(sets)
    assert "<script>" not in sets._repr_html_()


def test_workbook(tmp_path, rules, monkeypatch):
    rules.write(tmp_path / "r.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "r.xlsx").active
    assert [cell.value for cell in sheet[1]] == rules.to_arrow().column_names
    assert (sheet.max_row, sheet.freeze_panes) == (len(rules) + 1, "A2")
    assert sheet.auto_filter.ref.startswith("A1:")
    assert (sheet["G2"].value, sheet["G2"].number_format) == (
        pytest.approx(rules.top(1)[0]["confidence"]),
        "0.0%",
    )
    monkeypatch.setattr("basketry.output.formats.workbook.MOST_ROWS", 10)
    with pytest.raises(BasketryError, match="Excel holds 10 rows"):
        rules.write(tmp_path / "r.xlsx")


@pytest.mark.parametrize("name", ["r.csv", "r.parquet", "r/"])
def test_a_failed_run_leaves_the_earlier_file(tmp_path, name):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    basketry.mine_itemsets(letters("pq"), min_count=1, output=f"{tmp_path}/{name}")
    before = contents()
    with pytest.raises(basketry.TooManyResults):
        basketry.mine_itemsets(dense(1, 9, 9), min_count=1, limit=5, output=f"{tmp_path}/{name}")
    assert contents() == before


@pytest.mark.parametrize("name", ["r.csv", "r/"])
def test_a_generators_own_error_is_not_blamed_on_the_output(tmp_path, name):
    def baskets():
        yield ["p", "q"]
        yield (tmp_path / "absent.txt").read_text().split()

    with pytest.raises(FileNotFoundError, match=r"absent\.txt"):
        basketry.mine_itemsets(baskets(), min_count=1, output=f"{tmp_path}/{name}")
    assert not list(tmp_path.iterdir())


def test_bad_outputs(tmp_path, write):
    path = write("p,q\np\n")
    for output, message in (
        (tmp_path / "no" / "r.csv", "cannot be written"),
        (tmp_path / "r.txt", "must end in"),
        (path, "is the input"),
        (f"{tmp_path}/", "holds other files"),
    ):
        with pytest.raises(BasketryError, match=message):
            basketry.mine_rules(path, min_count=1, output=output)
    assert path.read_text() == "p,q\np\n"


def test_a_folder_is_a_result_only_when_whole(tmp_path, rules):
    rules.write(f"{tmp_path}/r/")
    assert len(pq.read_table(tmp_path / "r")) == len(rules)
    next((tmp_path / "r").glob("part-*")).unlink()
    with pytest.raises(BasketryError, match="not a complete result"):
        basketry.load(tmp_path / "r")


def test_the_first_result_format_still_opens():
    rules = basketry.load(ROOT / "tests/data/released/rules-format-1.parquet")
    assert (len(rules), rules.baskets, rules.origin["options"]) == (
        2,
        5,
        {"min_count": 2, "consequent": ["r"]},
    )
    assert rules.recommend(["p"])["item"].to_pylist() == ["r"]


def test_a_newer_format_is_refused(tmp_path, rules):
    table = rules.to_arrow().replace_schema_metadata({"baskets": "1", "basketry": '{"format": 2}'})
    pq.write_table(table, tmp_path / "r.parquet")
    with pytest.raises(BasketryError, match="format 2"):
        basketry.load(tmp_path / "r.parquet")


def test_filter_and_sort(rules):
    chosen = rules.filter("lift > 4 and 'jam' in consequent").sort("confidence")
    expected = [r["confidence"] for r in rules if r["lift"] > 4 and "jam" in r["consequent"]]
    assert [r["confidence"] for r in chosen] == sorted(expected, reverse=True) != []
    assert next(iter(rules.top(1, "fisher_p")))["fisher_p"] == min(r["fisher_p"] for r in rules)
    assert rules.to_polars().shape == rules.to_pandas().shape == rules.to_arrow().shape


def test_measures_equal_scipy(rules):
    for rule in rules:
        both, left, right = rule["count"], rule["antecedent_count"], rule["consequent_count"]
        cells = [[both, left - both], [right - both, rules.baskets - left - right + both]]
        fisher = scipy.stats.fisher_exact(cells, alternative="greater")
        chi_squared = scipy.stats.chi2_contingency(cells, correction=False).statistic
        expected = {
            "fisher_p": fisher.pvalue,
            "odds_ratio": fisher.statistic,
            "chi_squared": chi_squared,
            "phi": math.copysign(math.sqrt(chi_squared / rules.baskets), rule["leverage"]),
            "cosine": math.sqrt(both / left * both / right),
            "all_confidence": min(both / left, both / right),
            "imbalance": abs(left - right) / (left + right - both),
        }
        assert {name: rule[name] for name in expected} == pytest.approx(
            expected, rel=1e-9, abs=1e-300
        )


def test_recommending_for_many_baskets(rules):
    baskets = {"b": ["tea"], "a": ["soup", "unheard of"], "c": []}
    table = rules.recommend(basketry.read(baskets), top=2)
    assert table.column_names[:4] == ["basket", "rank", "item", "antecedent"]
    assert table["basket"].to_pylist() == ["a", "a", "b", "b"]
    assert table["item"].to_pylist() == [
        i for k in "ab" for i in rules.recommend(baskets[k], 2)["item"].to_pylist()
    ]


def test_evaluate(rules):
    score = rules.evaluate(CAFE, **ORDERS, top=3)
    assert score["coverage"] > score["hit_rate"] > 2 * score["bestseller_hit_rate"] > 0
    with running("pickled"):
        assert rules.evaluate(CAFE, **ORDERS, top=3) == score
    assert rules.evaluate(CAFE, **ORDERS, top=3, seed=1) != score
    pairs = basketry.mine_rules(letters("pq*2 r*9 s*8"), min_count=2)
    assert pairs.evaluate(letters("pq rs p xy"), top=1) == {
        "baskets": 3,
        "top": 1,
        "hit_rate": 1 / 3,
        "coverage": 1 / 3,
        "bestseller_hit_rate": 1 / 3,
    }


def test_store(tmp_path, write):
    path = write("o,code,name\n1,A,tea\n1,B,bun\n2,A,tea\n")
    with running("split"):
        stored = basketry.encode(path, tmp_path / "s.bsk", basket="o", item="code", label="name")
    assert (
        found(stored)
        == found(ROOT / "tests/data/released/store-version-1.bsk")
        == {"tea": 2, "bun": 1, "bun tea": 1}
    )
    content = (tmp_path / "s.bsk").read_bytes()
    with pytest.raises(BasketryError, match=r"s\.bsk is a store of format version 3"):
        found(write(content[:8] + b"\3" + content[9:], "s.bsk"))
    flipped = [
        content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
        for at in (100, 500, len(content) - 30)
    ]
    for damaged in (content[:-1], content[:200], *flipped):
        with pytest.raises(BasketryError, match=r"s\.bsk is a damaged"):
            found(write(damaged, "s.bsk"))


def test_other_data_is_matched_by_code_and_by_the_same_bins(caplog):
    def orders(name):
        return {"o": [1, 1, 2], "code": [7, 8, 9], "name": ["tea", name, "jam"]}

    columns = {"basket": "o", "item": "code", "label": "name"}
    rules = basketry.mine_rules(orders("bun"), **columns, min_count=1)
    assert [rule["count"] for rule in rules.recount(orders("iced bun"), **columns)] == [1, 1]
    assert rules.recommend([7])["item"].to_pylist() == ["bun"]
    assert rules.recommend(orders("x") | {"o": [1, 2, 3]}, **columns)["item"].to_pylist() == [
        "bun",
        "tea",
    ]
    rules.evaluate(letters("pq"))
    assert "2 of the result's 2 items never occur" in caplog.text

    people = pa.table({"age": range(0, 200, 5), "old": [age >= 150 for age in range(0, 200, 5)]})
    rules = basketry.mine_rules(people, layout="table", min_count=5, consequent="old=true")
    assert [rule["count"] for rule in rules.recount(people[22:], layout="table")] == [10]


def test_a_nightly_folder(tmp_path):
    for day, columns in (
        ("2025-01-01", {"o": [1, 1], "i": [5, 6]}),
        ("2025-01-02", {"o": ["1"], "i": [5.0]}),
        ("2025-01-03", {}),
    ):
        (tmp_path / f"in/day={day}").mkdir(parents=True)
        pq.write_table(pa.table(columns), tmp_path / f"in/day={day}/0.parquet")
    options = {"basket": ["day", "o"], "item": "i", "min_count": 1}
    for source, output in (
        (tmp_path / "in", f"{tmp_path}/out/"),
        (tmp_path / "in/*/*.parquet", tmp_path / "out"),
    ):
        basketry.mine_itemsets(source, **options, where="year(day) = 2025", output=output)
        assert polars.read_parquet(f"{tmp_path}/out/")["count"].to_list() == [2, 1, 1]
    with pytest.raises(BasketryError, match="inside the input's folder"):
        basketry.mine_itemsets(tmp_path / "in", **options, output=f"{tmp_path}/in/out/")


def test_two_sets_never_print_alike():
    sets = basketry.mine_itemsets([['"a', 'b"'], ["a, b"]], min_count=1)
    assert '"""a", b"' in repr(sets)
    assert '"a, b"' in repr(sets)


def test_top_goes_by_what_was_mined_by():
    rules = basketry.mine_rules(CAFE, **ORDERS, min_count=5, by="lift")
    assert rules.top(1)[0]["lift"] == rules["lift"].max()


def test_a_position_in_a_filter_is_no_code():
    lines = pa.table({"basket": [1, 1], "item": [1, 2], "name": ["tea", "bun"]})
    rules = basketry.mine_rules(lines, label="name", min_count=1)
    assert len(rules.filter("array_length(antecedent, 1) = 1 and 1 in antecedent")) == 1


def test_plain_rows_make_no_report(tmp_path):
    rules = basketry.mine_rules([[1, 2]], min_count=1)
    for rows in (rules.flat(), rules[["antecedent", "lift"]]):
        with pytest.raises(BasketryError, match="shows mined results"):
            rows.write(tmp_path / "report.html")
