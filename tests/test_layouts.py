"""The same baskets in every layout and format give one answer."""

import csv
import decimal
import io
import json

import duckdb
import numpy as np
import openpyxl
import oracle
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from conftest import running
from hypothesis import given, settings
from hypothesis import strategies as st
from support import found, items_of, itemset_rows

import basketry
from basketry import BasketryError

labels = st.sampled_from(["tea", "bun", "café au lait", "a,b", 'say "hi"', "007", "NA", "=1+1"])
text_baskets = st.lists(
    st.lists(labels, min_size=1, max_size=4, unique=True), min_size=1, max_size=12
)


def layouts(baskets):
    """Each layout as columns, with its options."""
    items, longest = items_of(baskets), max(map(len, baskets))
    pairs = sorted((item, at) for at, basket in enumerate(baskets) for item in basket)
    long = {"day": [at % 2 for _, at in pairs], "n": [f"t{at // 2}" for _, at in pairs]}
    yield long | {"what": [item for item, _ in pairs]}, {"basket": ["day", "n"], "item": "what"}
    yield {"what": ["/".join(basket) for basket in baskets]}, {"item": "what", "split": "/"}
    yield {item: [int(item in b) * 2 for b in baskets] for item in items}, {"layout": "onehot"}
    flags = {item: [item in basket for basket in baskets] for item in items}
    yield (
        {"id": [f"b{at}" for at in range(len(baskets))]} | flags,
        {"layout": "onehot", "basket": "id"},
    )
    cells = {
        f"c{at}": [(basket + [None] * longest)[at] for basket in baskets] for at in range(longest)
    }
    yield cells, {"layout": "lines", "header": True}


def formats(columns, folder):
    table, rows = pa.table(columns), [list(columns), *zip(*columns.values(), strict=True)]
    for name, separator in (("t.csv", ","), ("t.tsv", "\t")):
        with open(folder / name, "w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows(rows)
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save(folder / "t.xlsx")
    pq.write_table(table, folder / "t.parquet", row_group_size=3)
    pyarrow.feather.write_feather(table, folder / "t.arrow", chunksize=2)
    (folder / "t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    yield from (
        folder / f"t.{ending}" for ending in ("csv", "tsv", "xlsx", "parquet", "arrow", "jsonl")
    )
    frame = pd.DataFrame(columns)
    yield from (table, table.to_reader(2), frame, frame.astype("category"), pl.DataFrame(columns))
    yield duckdb.from_arrow(table)


@settings(max_examples=15)
@given(baskets=text_baskets, way=st.sampled_from(["whole", "pickled", "spilled"]))
def test_one_answer(baskets, way, tmp_path_factory):
    folder, expected = tmp_path_factory.mktemp("formats"), oracle.itemsets(baskets)
    sources = [
        (s, options)
        for at, (c, options) in enumerate(layouts(baskets))
        for s in formats(c, tmp_path_factory.mktemp("f"))
    ]
    (folder / "lists.jsonl").write_text("".join(json.dumps(basket) + "\n" for basket in baskets))
    (folder / "lists.json").write_text(json.dumps(baskets))
    plain = [
        folder / "lists.jsonl",
        folder / "lists.json",
        pa.table({"x": baskets}),
        pd.Series(baskets),
        pl.Series(baskets),
    ]
    plain += [
        iter(map(set, baskets)),
        dict(enumerate(baskets)),
        basketry.encode(baskets, folder / "store"),
    ]
    with running(way):
        for source, options in sources + [(source, {}) for source in plain]:
            sets = basketry.mine_itemsets(source, min_count=1, **options)
            assert (sets.baskets, itemset_rows(sets)) == (len(baskets), expected), (source, options)


def test_matrices():
    matrix = np.array([[1, 0, 1], [0, 0, 0], [1, 1, 1]])
    frame = pd.DataFrame(matrix)
    sparse = [
        scipy.sparse.csc_array(matrix),
        scipy.sparse.coo_matrix(matrix * 3),
        frame.astype(pd.SparseDtype(int, 0)),
    ]
    for source in (
        matrix,
        matrix.astype(bool),
        np.asfortranarray(matrix),
        frame,
        frame.astype(bool),
        *sparse,
    ):
        sets = basketry.mine_itemsets(source, min_count=2)
        assert (sets.baskets, itemset_rows(sets)) == (3, [((0,), 2), ((2,), 2), ((0, 2), 2)])
    with pytest.raises(BasketryError, match="layout='onehot'"):
        basketry.read(matrix * 2)
    assert found(matrix * 2, layout="lines") == {"0": 2, "2": 2, "0 2": 1}


def test_sparse_input_is_never_made_dense():
    size = 1_000_000
    matrix = scipy.sparse.coo_array(([1, 1], ([5, 5], [0, size - 1])), (size, size))
    assert found(matrix) == {"0": 1, "999999": 1, "0 999999": 1}


def test_one_hot_with_quantities_or_gaps(write):
    for source in (
        pd.DataFrame({"p": [2, 2, np.nan], "q": [3, 0, 1]}),
        write("p,q\n2,3\n2,0\nNaN,1\n"),
    ):
        assert found(source, layout="onehot") == {"p": 2, "q": 2, "p q": 1}


def test_one_hot_is_found_with_its_id_column(write):
    for header in ("order_id", ""):
        baskets = basketry.read(write(f"{header},p,q\n1,TRUE,true\n2,FALSE,FALSE\n3,1,0\n,,\n"))
        assert (len(baskets), found(baskets)) == (3, {"p": 2, "q": 1, "p q": 1})
    with pytest.raises(BasketryError, match="'q' holds 'lots'"):
        found(write("p,q\n1,0\n1,lots\n1,0\n"), layout="onehot")


def test_the_same_value_in_two_columns(write):
    expected = {"rain=yes": 1, "rain=no": 1, "wind=yes": 1, "wind=no": 1}
    assert found(write("rain,wind\nyes,no\nno,yes\n"), layout="table", max_length=1) == expected


@pytest.mark.parametrize("way", ["whole", "split"])
def test_bins(write, way, caplog):
    frame = pd.DataFrame({"PassengerId": range(40), "age": np.arange(40) / 2, "class": [1, 2] * 20})
    frame["name"] = [f"person {n}" for n in range(40)]
    quarters = {"age=[0, 5)": 10, "age=[5, 10)": 10, "age=[10, 15)": 10, "age=[15, 19.5]": 10}
    edges = {"age=(-inf, 1)": 2, "age=[1, 7)": 12, "age=[7, 18]": 23, "age=(18, inf)": 3}
    for source in (frame, write(frame.to_csv(index=False, sep=";", decimal=","))):
        with running(way):
            assert found(source, layout="table", max_length=1) == quarters | {
                "class=1": 20,
                "class=2": 20,
            }
            assert found(source, bins={"AGE": [1, 7, 18]}, drop="class") == edges
    assert "'PassengerId', 'name' left out" in caplog.text


SALES = """Invoice , Code,Description,Quantity,Date
1,A,Tea,2,{0}
1,B,Bun,1,{0}
2,A,tea,1,{1}
2,C,Bun,-1,{1}
3,A,Tea,10,{1}
C4,?,,1,{1}
,A,Tea,1,{1}
"""
ISO = SALES.format("2024-01-31", "2024-02-13 10:30:00")
CODES = {"basket": "invoice", "item": "code", "max_length": 1}


def test_shaping(write, caplog):
    path = write(ISO)
    assert found(path, **CODES, missing="?") == {"A": 3, "B": 1, "C": 1}
    assert "2 rows skipped (1 with no basket, 1 with no item)" in caplog.text
    assert found(path, **CODES, label="description") == {
        "Tea": 3,
        "Bun (B)": 1,
        "Bun (C)": 1,
        "?": 1,
    }
    assert found(path, **CODES | {"item": "description"}, ignore_case=True) == {"Tea": 3, "Bun": 2}
    assert found(path, **CODES, min_basket_size=2) == {"A": 2, "B": 1, "C": 1}
    assert len(basketry.read(path, basket="invoice", item="code", max_basket_size=1)) == 2
    for names in ({"A": "hot", "B": "hot"}, write("code;kind\nA;hot\nB;hot\n", "names.csv")):
        assert found(path, **CODES, names=names) == {"hot": 3, "C": 1, "?": 1}


@pytest.mark.parametrize("way", ["whole", "split"])
@pytest.mark.parametrize(
    "dates",
    [
        ("2024-01-31", "2024-02-13T10:30:00Z"),
        ("31/01/2024", "13.02.2024 10:30"),
        ("1/31/2024", "2/13/2024"),
        ("31 Jan 2024", "13-Feb-2024"),
    ],
)
def test_where(write, dates, way):
    path = write(SALES.format(*dates))
    with running(way):
        assert found(path, **CODES, where="quantity > 1") == {"A": 2}
        assert found(path, **CODES, where="Date < '2024-02-01'") == {"A": 1, "B": 1}
        assert found(path, **CODES, where="Invoice like 'C%' or Description = 'tea'") == {
            "?": 1,
            "A": 1,
        }


@pytest.mark.parametrize("kind", [object, "category"])
def test_where_reads_dates_in_the_text_of_typed_sources(kind):
    days = pd.Series(["31.01.2024", "13.02.2024", None], dtype=kind)
    frame = pd.DataFrame({"basket": [1, 2, 3], "item": ["a", "b", "c"], "day": days})
    assert found(frame, where="day >= '2024-02-01'") == {"b": 1}
    assert found(frame, where="day like '31%' or item = 'c'") == {"a": 1, "c": 1}


def test_where_does_not_compare_serial_numbers_with_a_date(write):
    with pytest.raises(BasketryError, match="with a date or time, but it holds '45658'"):
        found(write("basket,item,day\n1,a,45658\n"), where="day >= '2025-01-02'")


def test_where_learns_of_later_rows(write):
    path = write("o,i,d\n" + "1,a,01/02/2024\n" * 9000 + "C2,b,01/31/2024\n")
    assert found(path, basket="o", item="i", where="o <> '1'") == {"b": 1}
    assert found(path, basket="o", item="i", where="d < '2024-01-15'") == {"a": 1}
    with pytest.raises(BasketryError, match="'o' is text, because it holds 'C2'"):
        found(path, basket="o", item="i", where="o > 0")


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("Date > '2024-01-15'", "day-first dates or month-first dates"),
        ("Quantty > 0", "Did you mean 'Quantity'"),
        ("Quantity", "true or false"),
        ("Quantity >", "cannot be used"),
        ("Code in (select column0 from read_csv('{path}'))", "disabled"),
        ("true; copy (select 1) to '{path}'", "cannot be used"),
    ],
)
def test_where_refusals(write, where, message):
    path = write(text := SALES.format("01/02/2024", "03/02/2024"))
    with pytest.raises(BasketryError, match=message):
        found(path, **CODES, where=where.format(path=path))
    assert path.read_text() == text


def test_partitioned_parquet(tmp_path):
    table = pa.table({"day": [1, 1, 2, 2], "till": [7, 7, 7, 8], "what": ["p", "q", "p", "q"]})
    pq.write_to_dataset(table, tmp_path, partition_cols=["day"])
    assert found(tmp_path, basket=["day", "till"], item="what") == {"p": 2, "q": 2, "p q": 1}
    assert found(tmp_path, basket="till", item="what", where="day > 1") == {"p": 1, "q": 1}


def test_sheets(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"about": ["x"]}).to_excel(book, sheet_name="Notes")
        pd.DataFrame({"o": [1, 1], "i": [10, 20]}).to_excel(
            book, sheet_name="Sales", startrow=2, startcol=1, index=False
        )
    with pytest.raises(BasketryError, match="sheet='Sales'"):
        found(tmp_path / "book.xlsx", basket="o", item="i")
    assert found(tmp_path / "book.xlsx", basket="o", item="i", sheet="sales") == {
        "10": 1,
        "20": 1,
        "10 20": 1,
    }


def test_python_oddities():
    frame = pd.DataFrame({"o": [1, 1, 2, None], "i": [7, "tea", 7.0, "x"]})
    assert found(frame, basket="o", item="i") == {"7": 2, "tea": 1, "7 tea": 1}
    assert found([(1, "p"), (1, "q")], basket=1, item=2) == found(io.StringIO("p,q\n"))
    for wrong in (["tea", "bun"], [1, 2], 5, [[["nested"]]], [[2**70]], [["\ud800"]]):
        with pytest.raises(BasketryError):
            basketry.read(wrong)


def test_info_points_out_what_spoils_results():
    baskets = [["bag", "Tea" if n % 2 else "tea"] for n in range(99)] + [list(map(str, range(60)))]
    info = basketry.read(baskets).info()
    assert (info["baskets"], info["items"], info["lengths"]) == (100, 63, {"2": 99, "33-64": 1})
    assert info["thresholds"][0] == {"support": 0.9, "min_count": 90, "items": 1, "itemsets": 1}
    for warning, flag in zip(
        info["warnings"], ["exclude='bag'", "ignore_case", "max_basket_size=2"], strict=True
    ):
        assert flag in warning


def test_what_pandas_users_build():
    frame = pd.DataFrame(
        {"age": pd.cut([5, 50], [0, 18, 99]), "month": pd.Period("2020-01"), "sex": ["f", "m"]}
    )
    expected = {"age=(0, 18]": 1, "age=(18, 99]": 1, "month=2020-01": 2}
    assert found(frame, layout="table", drop="sex", max_length=1) == expected
    assert found(pd.get_dummies(frame["age"])) == {"(0, 18]": 1, "(18, 99]": 1}
    assert found(frame.groupby("month")["sex"].unique()) == {"f": 1, "m": 1, "f m": 1}
    assert len(basketry.read(pd.DataFrame({"basket": [1, "1", "C2"], "item": list("abc")}))) == 2


def test_a_dictionary_of_columns_is_a_table():
    assert found({"basket": [1, 1, 2], "item": list("aba")}) == {"a": 2, "b": 1, "a b": 1}
    assert found({"a": [1, 0, 1], "b": [1, 0, 0]}) == {"a": 2, "b": 1, "a b": 1}


@given(keys=st.lists(st.integers(-3, 40), min_size=1, max_size=150), is_sorted=st.booleans())
def test_a_baskets_rows_may_lie_in_any_shards(keys, is_sorted):
    rows = [(key, at % 3) for at, key in enumerate(sorted(keys) if is_sorted else keys)]
    baskets = [[item for own, item in rows if own == key] for key in set(keys)]
    with running("split"):
        sets = basketry.mine_itemsets(rows, basket=1, item=2, min_count=1, workers=4)
    assert (sets.baskets, itemset_rows(sets)) == (len(baskets), oracle.itemsets(baskets))


def test_bins_of_large_numbers_that_lie_close():
    table = pa.table({"y": [20240101 + day for day in range(28)] * 2})
    assert list(found(table, layout="table").values()) == [14] * 4


@pytest.mark.parametrize("kind", [bool, int])
def test_rows_of_a_frame_that_share_a_named_index_are_one_basket(kind):
    frame = pd.DataFrame({"a": [1, 0, 1], "b": [0, 1, 0]}, pd.Index([7, 7, 8], name="order"))
    assert found(frame.astype(kind)) == {"a": 2, "b": 1, "a b": 1}


def test_whole_numbers_are_integers_whatever_their_type():
    long = pd.DataFrame({"o": [1, 1, 2, 3], "i": [7, 8, 7, None]})
    decimals = pa.table({"items": [[decimal.Decimal("7.00"), decimal.Decimal(8)], [7]]})
    for data in (pd.crosstab(long.o, long.i), decimals):
        assert basketry.read(data).item_counts()["item"].to_pylist() == [7, 8]


def test_an_integer_and_its_text_are_refused_when_counting_too():
    with pytest.raises(BasketryError, match="integer 7 and the text '7'"):
        basketry.count_itemsets([[7], ["7"]], min_count=1)
