"""Databases, Delta tables, nested fields, and folders of many files."""

import contextlib
import json
import sqlite3
import sys
from urllib.parse import quote

import adbc_driver_postgresql.dbapi
import deltalake
import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import running
from hypothesis import given
from hypothesis import strategies as st
from support import CAFE, ORDERS, command, found

import basketry
from basketry import BasketryError

LINES = pd.read_csv(CAFE)
ASKED = ORDERS | {"min_count": 9}


@pytest.fixture(scope="module")
def databases(postgresql, tmp_path_factory):
    (port, password), folder = postgresql, tmp_path_factory.mktemp("databases")
    address = f"postgresql://shop:{quote(password, '')}@127.0.0.1:{port}/postgres"
    with (
        adbc_driver_postgresql.dbapi.connect(address, autocommit=True) as link,
        link.cursor() as cursor,
    ):
        cursor.adbc_ingest("lines", pa.table(LINES))
    with contextlib.closing(sqlite3.connect(folder / "shop.db")) as link:
        LINES.to_sql("lines", link, index=False)
    with duckdb.connect(folder / "shop.duckdb") as link:
        link.from_df(LINES).create("lines")
    return {"postgresql": address, "sqlite": folder / "shop.db", "duckdb": folder / "shop.duckdb"}


@pytest.fixture(params=["postgresql", "sqlite", "duckdb"])
def database(request, databases):
    return databases[request.param]


@pytest.mark.parametrize("way", ["whole", "crews"])
def test_a_query_gives_what_its_export_gives(database, way):
    where = "quantity > 1 and date >= '2025-02-01'"
    with running(way):
        assert found(database, query="lines", **ASKED) == found(CAFE, **ASKED)
        expected = found(CAFE, where=where, **ORDERS)
        assert found(database, query="select * from lines; ", where=where, **ORDERS) == expected
        query = f"with own as (select * from lines where {where}) select * from own -- all"
        assert found(database, query=query, **ORDERS) == expected


def test_bad_queries(database):
    for query, message in {
        None: "Its tables are 'lines'",
        "select * from nowhere": "nowhere",
        "select * from lines where 1 = 0": "no baskets",
        "delete from lines returning *": "query",
    }.items():
        with pytest.raises(BasketryError, match=message):
            found(database, query=query, **ORDERS)
    with pytest.raises(BasketryError, match="commonest values of 'product'"):
        found(database, query="lines", where="product = 'TEA'", **ORDERS)
    assert found(database, query="lines", **ASKED) == found(CAFE, **ASKED)
    with pytest.raises(BasketryError, match="is for a database"):
        found(CAFE, query="lines", **ORDERS)


def test_types_of_postgresql(databases):
    query = """select md5((n / 2)::text)::uuid as basket, (array['a', 'b'])[n % 2 + 1] as item,
        (n * 2.5)::numeric(9, 2) as price, now() as at, interval '1 day' as wait,
        '{}'::jsonb as more from generate_series(2, 5) n"""
    assert found(databases["postgresql"], query=query, where="price > 7") == {
        "a": 1,
        "b": 2,
        "a b": 1,
    }
    rules = basketry.mine_rules([["a", "b"], ["c"]], min_count=1)
    advised = rules.recommend(databases["postgresql"], query=query, where="price > 7")
    assert advised["basket"].to_pylist() == ["c4ca4238-a0b9-2382-0dcc-509a6f75849b"]


def test_values_mean_what_they_mean_in_the_database(databases):
    rows = """select * from (values
        (1, 'a', 'void'::char(8), 5::money, 'infinity'::date, 1.5, '10.0.0.1'::inet),
        (2, 'b', 'paid', 60::money, '2020-01-01', 1.50, null)) as own (o, s, st, m, d, n, ip)"""

    def items(item="s", **options):
        return found(databases["postgresql"], query=rows, basket="o", item=item, **options)

    assert items(where="st <> 'void'") == items(where="m > 50") == {"b": 1}
    assert items(where="d > '2025-01-01'") == {"a": 1}
    assert (items("n"), items("ip")) == ({"1.5": 2}, {"10.0.0.1/32": 1})
    assert found(databases["duckdb"], query="select 1 as basket, 5::bignum as item") == {"5": 1}


def test_sqlite_with_a_column_of_mixed_types(tmp_path):
    with contextlib.closing(sqlite3.connect(path := tmp_path / "mixed.sqlite")) as link, link:
        link.execute("create table t (basket, item)")
        rows = [(0, None)] * 40_000 + [(1, 7), (1, "tea"), ("A2", 7.0), ("A2", 1.5)]
        link.executemany("insert into t values (?, ?)", rows)
    assert found(f"sqlite:///{path}", query="t", max_length=1) == {"7": 2, "tea": 1, "1.5": 1}


def test_passwords_reach_no_message_or_result(postgresql, tmp_path):
    port, password = postgresql
    for address in (
        f"postgresql+psycopg2://shop:{password}@127.0.0.1:{port}/postgres",
        f"postgres://127.0.0.1:{port}/postgres?user=shop&password={quote(password, '')}",
    ):
        query = "select 1 as basket, 'a' as item -- s3cr"
        done = command("itemsets", address, "--query", query, "--top=1", "-o", tmp_path / "r.arrow")
        wrong = command("itemsets", address.replace("s3cr", "s3cr3"), "--query", query, "--top=1")
        assert (done.returncode, wrong.returncode) == (0, 1), done.stderr
        assert "s3cr" not in done.stderr + wrong.stderr + str(
            basketry.load(tmp_path / "r.arrow").origin
        )


def test_a_missing_extra_is_named(databases, monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_sqlite.dbapi", None)
    with pytest.raises(BasketryError, match=r"pip install adbc-driver-sqlite.*\[databases\]"):
        found(databases["sqlite"], query="lines")


@pytest.mark.parametrize("features", [{}, {"delta.enableDeletionVectors": "true"}])
def test_a_delta_table_gives_its_current_rows(tmp_path, features):
    rows = LINES.assign(shop=LINES.order.map(lambda order: f"a b/{order % 3}%"))
    settings = {"partition_by": ["shop"], "configuration": features}
    deltalake.write_deltalake(tmp_path, rows.assign(product="old"), **settings)
    deltalake.write_deltalake(tmp_path, rows[:2000], mode="overwrite")
    deltalake.write_deltalake(
        tmp_path, rows[2000:].assign(late=1), mode="append", schema_mode="merge"
    )
    deltalake.DeltaTable(tmp_path).delete("product = 'tea'")
    current = rows.assign(late=[None] * 2000 + [1] * (len(rows) - 2000)).query("product != 'tea'")
    for where in (None, "shop = 'a b/1%'", "late is null"):
        assert found(tmp_path, where=where, **ASKED) == found(current, where=where, **ASKED) != {}


@pytest.mark.parametrize("ending", ["parquet", "jsonl", "arrow table"])
def test_a_field_of_a_list_of_structs(tmp_path, ending):
    orders = [
        {"id": {"n": 1}, "lines": [{"sku": "tea", "qty": 1}, {"sku": "bun", "qty": 2}]},
        {"id": {"n": 2}, "lines": [{"sku": "tea", "qty": 1}, {"sku": None, "qty": 1}, None]},
        {"id": {"n": 2}, "lines": [{"sku": "jam", "qty": 1}]},
        {"id": {"n": 3}, "lines": None},
    ]
    data = pa.Table.from_pylist(orders)
    if ending == "parquet":
        pq.write_table(data, data := tmp_path / "o.parquet")
    elif ending == "jsonl":
        (data := tmp_path / "o.jsonl").write_text("\n".join(map(json.dumps, orders)))
    each = {"tea": 2, "bun": 1, "jam": 1, "bun tea": 1}
    assert found(data, item="lines.sku") == each
    assert found(data, item="Lines.SKU", basket="id.n") == each | {"jam tea": 1}
    for wrong in ("lines", "lines.code"):
        with pytest.raises(BasketryError, match=r"'lines\.sku', 'lines\.qty'"):
            found(data, item=wrong)


def test_a_file_whose_lists_are_all_empty(tmp_path):
    pq.write_table(pa.table({"lines": [[{"sku": "tea"}]]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"lines": [[]]}), tmp_path / "2.parquet")
    assert len(basketry.read(tmp_path, item="lines.sku")) == 2


def test_a_json_field_keeps_a_late_text(write):
    rows = [{"lines": [{"sku": 7}]}] * 3000 + [{"lines": [{"sku": "A7"}]}]
    path = write("\n".join(map(json.dumps, rows)), "o.jsonl")
    assert found(path, item="lines.sku") == {"7": 3000, "A7": 1}


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_column_that_only_some_files_have(tmp_path, ending):
    for day in range(7):
        extra = {0: {"old": 1}, 6: {"new": 2}}.get(day, {})
        getattr(LINES[day::7].assign(**extra), f"to_{ending}")(
            tmp_path / f"{day}.{ending}", index=False
        )
    assert found(tmp_path, **ASKED) == found(CAFE, **ASKED)
    for used in (
        {"where": "new = 2", **ORDERS},
        {"where": "old = 1", **ORDERS},
        {"layout": "table"},
    ):
        with pytest.raises(BasketryError, match="columns differ"):
            found(tmp_path, **used)


@pytest.fixture(scope="module")
def partitioned(tmp_path_factory):
    rows = LINES.assign(
        shop=LINES.order.map(lambda n: ["north", "south", None][n % 3]),
        month=LINES.date.str[5:7].astype(int),
    )
    rows.to_parquet(folder := tmp_path_factory.mktemp("lake"), partition_cols=["shop", "month"])
    return rows, folder


terms = st.sampled_from(
    [
        "shop = 'north'",
        "shop is null",
        "month >= 2",
        "quantity > 1",
        "not Shop like 's%'",
        "month in (1, 3)",
    ]
)
conditions = st.recursive(
    terms,
    lambda own: st.builds("({} {} {})".format, own, st.sampled_from(["and", "or"]), own),
    max_leaves=4,
)


@given(where=conditions)
def test_skipping_partitions_changes_no_answer(partitioned, where):
    def outcome(data):
        with contextlib.suppress(BasketryError):
            return found(data, where=where, **ASKED)

    rows, folder = partitioned
    assert outcome(folder) == outcome(rows)


def test_a_skipped_partition_is_never_opened(tmp_path, caplog):
    LINES.assign(year=2025).to_parquet(tmp_path, partition_cols=["year"])
    (tmp_path / "year=2024").mkdir()
    (tmp_path / "year=2024/a.parquet").write_text("damaged")
    assert found(tmp_path, where="quantity > 0 and year = 2025", **ASKED) == found(CAFE, **ASKED)
    assert "1 file skipped by the condition" in caplog.text
