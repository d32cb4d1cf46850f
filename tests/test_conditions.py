"""`where`, `having` and `fill`, against DuckDB on the whole table."""

import csv
import datetime
import decimal
import os
import random
import uuid

import duckdb
import oracle
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import running
from hypothesis import given, settings
from hypothesis import strategies as st
from support import command, found, itemset_rows, seeds

import basketry
from basketry import BasketryError

COLUMNS = ["bill", "item", "n", "price", "shop", "day", "sold", "paid", "clock"]
LONG = {"basket": "bill", "item": "item"}
WAYS = ["whole", "split", "pickled", "spilled"]


def sales(seed):
    """A price is whole and a bill is a number until late in the table."""
    chance, rows, size = random.Random(seed), [], 150
    for at in range(size):
        hours = chance.choice([0, 9, -8, 5.5])
        sold = datetime.datetime(2025, 1, 31, 12, tzinfo=datetime.UTC)
        sold += datetime.timedelta(milliseconds=chance.randrange(86_400_000))
        zoned = sold.astimezone(datetime.timezone(datetime.timedelta(hours=hours)))
        bill = chance.randrange(40) if seed % 2 else at // 4
        rows.append(
            [
                f"C{bill}" if at > 140 and seed % 3 == 0 else bill,
                chance.choice("abcdef"),
                chance.choice([-1, 1, 1, 2, 10, None]),
                chance.randrange(30) / 4 if at > 120 else chance.randrange(8),
                chance.choice(["north", "south", "O'Hare", None]),
                sold.date().isoformat(),
                zoned.isoformat(timespec="milliseconds"),
                chance.choice(["true", "false"]),
                f"{sold.hour}:{sold.minute:02}:00",
            ]
        )
    return rows


def combined(tests):
    def join(parts):
        both = st.tuples(parts, st.sampled_from(["and", "or", "and not"]), parts)
        return both.map(lambda words: "({}) {} ({})".format(*words))

    return st.recursive(st.sampled_from(tests), join, max_leaves=3)


row_conditions = combined(
    [
        *("n > 1", "n is null", "n * price >= 7.5", "price between 2 and 5.25", "paid"),
        *("shop = 'O''Hare'", "shop <> 'north'", "upper(Shop) like '%TH'", "item in ('a', 'b')"),
        *("day >= '2025-02-01'", "month(day) = 1", "clock < '9:30'", "hour(sold) < 9"),
        *("sold > '2025-02-01 00:00:00'", "sold < '2025-02-01 09:00:00.25+09'"),
        *("sold::date = day", "millisecond(sold) % 1000 > 500", "bill::text like '%1'"),
    ]
)
basket_conditions = combined(
    [
        *("sum(price) > 12", "count(*) > 3", "count(distinct item) = 2", "min(n) > 0"),
        *("bool_or(item = 'a')", "max(shop) = 'south'", "first(item) < 'c'", "avg(n * price) < 9"),
        *("max(sold) - min(sold) > interval 12 hours", "count(*) filter (paid) = 1"),
        "bill::text like '%2'",
    ]
)


def on_the_whole_table(path, where, having, fill):
    filled = "last_value({0} ignore nulls) over (partition by bill order by at_row) as {0}"
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute("set TimeZone = 'UTC'")
        database.execute(f"create table t as from read_csv('{path}', sample_size = -1)")
        rows = "select *, rowid as at_row from t"
        if fill:
            rows = f"select * replace ({', '.join(map(filled.format, fill))}) from ({rows})"
        kept = f"from ({rows}) where {where or 'true'} order by at_row"
        baskets = f"select list(item) from ({kept}) group by bill having {having or 'true'}"
        return [basket for (basket,) in database.sql(baskets).fetchall()]


@settings(max_examples=120)
@given(
    seed=seeds,
    where=st.none() | row_conditions,
    having=st.none() | basket_conditions,
    fill=st.lists(st.sampled_from(["n", "shop"]), unique=True),
    way=st.sampled_from(WAYS),
    is_typed=st.booleans(),
)
def test_conditions_agree_with_duckdb(seed, where, having, fill, way, is_typed, tmp_path_factory):
    source = path = tmp_path_factory.mktemp("sales") / "sales.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *sales(seed)])
    if is_typed:
        table = duckdb.connect().read_csv(str(path), sample_size=-1).to_arrow_table()
        pq.write_table(table, source := path.with_suffix(".parquet"), row_group_size=20)
    baskets = on_the_whole_table(path, where, having, fill)
    options = {"where": where, "having": having, "fill": fill, "as_is": True, "min_count": 1}
    with running(way), pytest.MonkeyPatch.context() as patch:
        patch.setattr("basketry.reading.detect.separators.SAMPLE_ROWS", 30)
        if not baskets:
            with pytest.raises(BasketryError, match=r"No (row|basket) of"):
                basketry.mine_itemsets(source, **LONG, **options)
            return
        sets = basketry.mine_itemsets(source, **LONG, **options)
    assert (sets.baskets, itemset_rows(sets)) == (len(baskets), oracle.itemsets(baskets))


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
def test_the_machines_time_zone_does_not_matter(tmp_path, zone):
    times = [datetime.datetime(2025, 1, 31, hour, tzinfo=datetime.UTC) for hour in (1, 12, 23)]
    table = pa.table({"basket": [1, 2, 3], "item": list("abc"), "sold": times})
    pq.write_table(table, tmp_path / "t.parquet")
    where = "sold::date = '2025-01-31' and sold > '2025-01-31 11:00'"
    flags = "--min-count", 1, "--count", "--where", where, "--having", "max(hour(sold)) > 11"
    done = command("itemsets", tmp_path / "t.parquet", *flags, env=os.environ | {"TZ": zone})
    assert done.stdout == "length 1: 2\n2\n"


@pytest.mark.parametrize(
    ("early", "late", "where"),
    [
        ("2025-01-31 23:59:59.4", "2025-01-31 23:59:59.6", "t > '2025-01-31 23:59:59.5'"),
        ("2025-02-01 08:00:00 +0900", "2025-01-31 20:00:00 -0500", "t > '2025-02-01'"),
        ("31/01/2025 11:00 AM", "31/01/2025 1:05 PM", "hour(t) = 13"),
        ("January 9, 2025", "Feb 1, 2025", "t > '2025-01-31'"),
        ("9:30 AM", "1:05 PM", "t > '12:00'"),
        ("999,5", "1.234,5", "t > 1000"),
        ("999.5", "1,234.50", "t > 1000"),
        ("\u22123", "1 000", "t > 0"),
        ("12345678901234567890", "12345678901234567891", "t = 12345678901234567891"),
        ("#DIV/0!", "5", "t > 0"),
        ("01/02/2025", "03/02/2025", "strptime(t, '%d/%m/%Y') > '2025-02-02'"),
    ],
)
def test_text_gets_its_type(write, early, late, where):
    path = write(f"basket;item;t\n1;a;{early}\n2;b;{late}\n")
    assert found(path, where=where) == {"b": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "sum(n) over (partition by bill) > 2"}, "having="),
        ({"where": "sum(n) > 2"}, "having tests each basket"),
        ({"having": "n > 2"}, "inside aggregates"),
        ({"having": "rank() over (order by sum(n)) = 1"}, "A window"),
        ({"where": "day > '01/02/2025'"}, "cannot be used"),
        ({"where": "shop = 'North'"}, "No row .* commonest values of 'shop' are 'north', 'south'"),
        ({"having": "sum(n) > 99"}, "No basket .* meets having"),
        ({"max_basket_size": 1}, "no baskets.*2 baskets left out for their size"),
        ({"fill": "shops"}, "Did you mean 'shop'"),
    ],
)
def test_refusals(write, options, message):
    rows = "1,a,1,north,2025-01-31\n1,b,2,north,2025-01-31\n2,a,1,south,2025-02-13\n2,c,1,north,\n"
    with pytest.raises(BasketryError, match=message):
        found(write("bill,item,n,shop,day\n" + rows), **LONG, **options)


@pytest.mark.parametrize("way", WAYS)
def test_fill_never_crosses_files(write, tmp_path, way):
    write("bill,item,status\n1,a,paid\n" + ",b,\n" * 40 + "2,a,\n,c,paid\n,d,\n", "in/1.csv")
    write("bill,item,status\n,x,paid\n2,y,\n3,a,paid\n,b,\n", "in/2.csv")
    options = {"fill": ["bill", "status"], "where": "status = 'paid'", "max_length": 1}
    with running(way):
        assert found(tmp_path / "in", **LONG, **options) == {"a": 2, "b": 2, "c": 1, "d": 1}


def test_having_where_each_row_is_a_basket(write):
    path = write("goods,total\na/b,9\nb/c,1\n")
    assert found(path, item="goods", split="/", having="sum(total) > 5", min_length=2) == {"a b": 1}


def test_every_type_of_column(tmp_path):
    ids = [uuid.UUID(int=n) for n in (1, 1, 2)]
    amounts = [decimal.Decimal(n) for n in (1, 2, 0)]
    for kind in (pa.decimal32(5, 2), pa.decimal64(12, 2), pa.decimal128(38, 9)):
        table = pa.table(
            {"basket": ids, "item": pa.array(amounts, kind), "n": pa.array(amounts, kind)}
        )
        assert found(table, having="sum(n) < 9", min_length=1) == {"0": 1, "1": 1, "2": 1, "1 2": 1}
    unused = pl.Series([2**100] * 3, dtype=pl.Int128)
    frame = pl.DataFrame({"basket": [1, 1, 2], "item": list("abc"), "big": unused})
    for own in (frame, frame.with_columns(pl.col("item").cast(pl.Categorical))):
        assert found(own, where="item <> 'a'") == {"b": 1, "c": 1}


def test_a_window_in_a_filter():
    sets = basketry.mine_itemsets([["a", "b"], ["a"], ["c"], ["a", "c"]], min_count=1)
    best = sets.filter("count = max(count) over (partition by len(items))")
    assert sorted(row["items"] for row in best) == [["a"], ["a", "b"], ["a", "c"]]


@pytest.mark.parametrize(
    ("left_out", "kept", "condition"),
    [
        ("1.20", "1.10", "3 * c <= 3.30"),
        ("0.6", "0.7", "c + 0.1 >= 0.8"),
        ("1e-9", "2e-9", "c > 1.5e-9"),
        ("9:30AM", "1:15PM", "c >= '12:00'"),
        ("1.1", "1.10", "c = '1.10'"),
        ("", "None", "c = 'None'"),
        ("00001.10", "00019.99", "c > 2"),
        ("7", "007", "c = '007'"),
        ("2024-05-02 10:00:00", "2024-06-12 10:00:00", "c >= '2024-06'"),
        ("2024-06-02", "2024-06-12", "c like '2024-06%' and c >= '2024-06-10'"),
    ],
)
def test_a_column_is_what_the_condition_means_by_it(write, left_out, kept, condition):
    path = write(f"basket,item,c\n1,out,{left_out}\n2,in,{kept}\n")
    assert basketry.read(path, where=condition).item_counts()["item"].to_pylist() == ["in"]
