"""Later rows, further files and typed columns mean what the first rows of a text file would."""

import decimal

import numpy as np
import oracle
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ORDERS, items, itemset_rows

import basketry
from basketry import BasketryError


def values(data, **options):
    sets = basketry.mine_itemsets(data, **ORDERS, value="p", min_count=1, max_length=1, **options)
    return {row["items"][0]: row["value"] for row in sets}


def test_later_decimals_may_have_more_places():
    prices = [("a", "1.5")] * 1000 + [("b", "0.04")] * 100
    rows = [
        {"order": at, "product": n, "p": decimal.Decimal(p)} for at, (n, p) in enumerate(prices)
    ]
    assert values(rows) == {"a": 1500, "b": 4}


def test_typed_numbers_have_blanks_as_text_does():
    table = pa.table({"order": [1, 2, 3], "product": ["a"] * 3, "p": [5, -999, np.nan]})
    assert values(table, missing="-999") == {"a": 5}
    assert items(table, **ORDERS, where="p > 0") == {"a": 1}
    assert items(table, **ORDERS, where="p < 9", missing="-999") == {"a": 1}
    flags = pa.table({"a": [1, 99, 0], "b": [1, 1, 1]})
    assert items(flags, layout="onehot", missing="99") == {"a": 1, "b": 3}


@given(
    lines=st.lists(st.tuples(st.integers(0, 5), st.integers(1, 9)), min_size=1, max_size=12),
    step=st.sampled_from([1, -1, 10**8]),
    kind=st.sampled_from([pa.int32(), pa.int64()]),
)
def test_keys_that_are_close_or_come_in_runs(lines, step, kind):
    rows = [(key * step, at + n) for at, (key, run) in enumerate(lines) for n in range(run)]
    keys, products = zip(*rows, strict=True)
    table = pa.table({"order": pa.array(keys, kind), "product": products})
    baskets = [[item for key, item in rows if key == own] for own in set(keys)]
    sets = basketry.mine_itemsets(table, **ORDERS, min_count=1, max_length=2)
    assert itemset_rows(sets) == oracle.itemsets(baskets, min_count=1, max_length=2)


def test_baskets_without_items_have_one_type():
    blank, empty = (basketry.mine_itemsets(own, min_count=1) for own in ([[""], [" "]], [[], []]))
    assert blank.to_arrow().schema == empty.to_arrow().schema


def test_a_columns_number_counts_blank_and_unshared_ones(write):
    blank = write("order,,item,colour\n1,,tea,red\n2,,bun,blue\n")
    assert items(blank, basket=1, item=3, header=True) == {"tea": 1, "bun": 1}
    with pytest.raises(BasketryError, match=r"column 2 of .* is blank"):
        items(blank, basket=1, item=2, header=True)
    files = [write(f"order,{n},item,colour\n{n},x,tea,red\n", f"{n}.csv") for n in ("note", "memo")]
    assert items(files, basket=1, item=3, header=True) == {"tea": 2}


@pytest.mark.parametrize("header", ["", "id,items\n"])
@pytest.mark.parametrize("step", [1, -1])
def test_files_of_different_widths(write, header, step):
    files = [
        write(header + "T1,a,b\nT2,a\n", "1.csv"),
        write(header + "T3,a,b,x\nT4,a,b,y\n", "2.csv"),
    ]
    found = items(files[::step], basket=1, layout="lines", header=bool(header))
    assert found == {"a": 4, "b": 3, "x": 1, "y": 1}


def test_a_column_that_is_filled_only_late(write):
    path = write("id,items,,\n" + "".join(f"{n},a,b,\n" for n in range(1100)) + "2000,a,b,z\n")
    assert items(path, basket="id", layout="lines") == {"a": 1101, "b": 1101, "z": 1}


def test_lists_beside_single_values(write):
    assert items([{"i": [1, 2]}, {"i": 3}, {"i": None}], item="i") == {"1": 1, "2": 1, "3": 1}
    rows = [f'{{"o":{n},"i":"[new] a"}}\n' for n in range(1000)]
    assert items(write("".join(rows), "a.jsonl"), basket="o", item="i") == {"[new] a": 1000}
    with pytest.raises(BasketryError, match="holds a list in some rows"):
        items(write("".join(rows) + '{"o":1,"i":[1,2]}\n', "b.jsonl"), basket="o", item="i")


def test_fill_stays_within_a_json_file(write):
    first = write('{"o":1,"i":"a"}\n{"o":null,"i":"b"}\n', "1.jsonl")
    second = write('{"o":null,"i":"z"}\n{"o":2,"i":"a"}\n', "2.jsonl")
    assert items([first, second], basket="o", fill="o", layout="table") == {"i=a": 2, "i=b": 1}


def test_codes_that_differ_only_in_their_zeros(write):
    path = write("order,product\n1,7.0\n2,7.00\n3,8.0\n")
    assert items(path, **ORDERS) == {"7.0": 1, "7.00": 1, "8.0": 1}


def test_a_star_skips_what_its_folder_would(write, tmp_path):
    write("a,b\n", "g/1.csv"), write("begun,today\n", "g/_started"), write("a,c\n", "g/_2.csv")
    assert items(f"{tmp_path}/g/*", layout="lines") == {"a": 1, "b": 1}
    assert items(f"{tmp_path}/g/*.csv", layout="lines") == {"a": 2, "b": 1, "c": 1}


def test_utilities_with_times(write):
    sets = basketry.mine_itemsets(write("1 2:5:2 3:100\n1:4:4:101\n", "u.txt"), min_count=2)
    assert [(row["items"], row["value"]) for row in sets] == [([1], 6)]


def test_case_stays_ignored(write, tmp_path):
    path = write("order,product\n1,milk\n1,tea\n2,Milk\n2,tea\n3,milk\n")
    basketry.encode(path, store := tmp_path / "s.bsk", **ORDERS, ignore_case=True)
    assert items(store, include="MILK") == {"milk": 3}
    sets = basketry.mine_itemsets(path, **ORDERS, ignore_case=True, min_count=2)
    assert list(sets.recount(path, **ORDERS)) == list(sets)


@pytest.mark.parametrize("wide", [2**30, 2**31, 2**32, 4006381333931, -1, -(2**63)])
def test_a_late_wide_integer_among_small_ones(wide):
    baskets = [[0]] * 300 + [[wide, *range(2000)]] + [[7]] * 300  # no sample foresees its length
    counts = basketry.read(baskets).item_counts()
    expected = dict.fromkeys([wide, *range(2000)], 1) | {0: 301, 7: 301}
    assert {row["item"]: row["count"] for row in counts.to_pylist()} == expected
