"""Data that could be misread is read right or refused, and honest data like it stays readable."""

import collections
import decimal
import gzip
import sqlite3

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import running
from support import CAFE, ORDERS, items, suggestions

import basketry
from basketry import BasketryError

PAIRS = [(order, 100 + (order + n) % 7) for order in range(1, 13) for n in range(2)]
AGES = [f"{20 + 3 * n},{'gold' if n % 3 else 'basic'},{n % 4},{n + n % 4}" for n in range(24)]
MEMBERS = "age,plan,visits,spent\n" + "".join(f"{row}\n" for row in AGES)


@pytest.mark.parametrize(
    ("text", "options", "named", "honest"),
    [
        ("a,b,END\nb,END\nc,a,END\n" * 2, {}, "'END'", "END"),
        ("1 2 -1\n2 -1\n3 1 -1\n" * 2, {}, "'-1'", "-1"),
        ("1 7 8\n2 8\n3 7 9\n4 9\n5 7\n", {}, "drop='1'", "5"),
        ("tea~bun\nbun~jam\njam~tea\ntea~jam~bun\nbun~tea\n", {}, "separator='~'", "tea~bun"),
        ("Milk (whole, 1l),bun\nbun,tea\ntea\nbun\n", {}, "inside brackets", "1l)"),
        ("milk 1,5%,bun\nbun,milk 1,5%\nmilk 1,5%\nbun\n", {}, "decimal comma", "5%"),
        ("1,5 2,5\n2,5 3,25 1,5\n1,5\n", {}, "separator='space'", "5 2"),
        ("basket,item\n1,\"['a', 'b']\"\n1,['c']\n2,['a']\n2,['c']\n", {}, "split=','", "['c']"),
        ('basket,item\n1,"7,8"\n2,"8,9"\n3,7\n', {}, "split=','", "7,8"),
        ("basket,item\n1,a\n,b\n2,a\n", {}, "fill=['basket']", "a"),
        ("basket,item,s\n1,a,x\n1,b,\n2,a,x\n", {"where": "s = 'x'"}, "fill=['s']", "a"),
        ("basket,item\n1,a\n1,b\n2,a\nTotal,3 items\n", {}, "'Total'", "3 items"),
        ("id,a,b,Total\n1,1,,1\n2,1,2,3\n", {"layout": "onehot"}, "'Total'", "Total"),
        (
            "id,a,b\n" + "".join(f"{n},1,{n % 2}\n" for n in range(8)) + "All,8,4\n",
            {"layout": "onehot"},
            "'All'",
            "a",
        ),
        (
            "plan,n\ngold,1\ngold,2\nbasic,2\nTotal,5\n",
            {"layout": "table"},
            "'Total'",
            "plan=Total",
        ),
        (
            MEMBERS.replace("\n", "\nyears,,times,EUR\n", 1),
            {"layout": "table"},
            "'years'",
            "visits=times",
        ),
        (MEMBERS + f"{24 * 20 + 3 * 276},,,\n", {"layout": "table"}, "'1308'", "plan=gold"),
        (
            "a,b,c\n" + "".join(f"{n},{n % 3},{n + n % 3}\n" for n in range(9)),
            {"layout": "table"},
            "'c' sums up",
            "c=0",
        ),
        (MEMBERS.replace("\n29,", "\nunknown,"), {"layout": "table"}, "'unknown'", "plan=gold"),
        (
            "basket,item,s\n1,a,x\n,b,\n2,a,x\n,c,\n",
            {"where": "s = 'x'"},
            "fill=['s', 'basket']",
            "a",
        ),
        (
            "basket,item\n" + "".join(f"{n},a\n{n},Subtotal\n" for n in range(6)),
            {},
            "'Subtotal'",
            "Subtotal",
        ),
        ("basket,item\n1,a\n1,b\n2,a\nTotal,3\nPrinted on Monday,\n", {}, "'Total'", "3"),
        ("basket,item\n1,a\n1,b\nNULL,a\nNULL,c\n", {}, "missing=['NULL']", "c"),
        ("id,a,b,All\n1,1,3,2\n2,,1,1\nAll,1,2,1.7\n", {"layout": "onehot"}, "drop='All'", "All"),
        (MEMBERS.replace("\n29,", "\ninf,"), {"layout": "table"}, "'inf'", "plan=gold"),
    ],
)
def test_nonsense_is_refused_and_each_way_on_works(write, text, options, named, honest):
    message, ways = suggestions(path := write(text), **options)
    assert named in message
    outcomes = [items(path, **way) for way in ways if way.get("layout") == options.get("layout")]
    assert all(outcomes)
    assert honest in items(path, **options, as_is=True)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("1 -1 -2\n2 -1 -2\n", {"1", "2", "-1", "-2"}),
        ("1 2:7:3 4\n", {"1", "2:7:3", "4"}),
        ("['a', 'b']\n['a']\n", {"['a'", "'b']", "['a']"}),
        ("a=2,b\na,b\n", {"a=2", "a", "b"}),
        ("1,2.0\n2\n", {"1", "2.0", "2"}),
        ("1 2\n# 3\n", {"1", "2", "#", "3"}),
    ],
)
def test_the_lines_layout_takes_fields_as_they_are(write, text, fields):
    assert set(items(write(text, "t.txt"), layout="lines", header=False)) == fields


@pytest.mark.parametrize("way", ["whole", "pickled"])
def test_a_whole_number_is_one_item_and_one_basket(write, tmp_path, way):
    write("basket,item\n1,7\n2,8\n2,POST\n", "csv/a.csv")
    write("basket,item\n1.0,8.0\n2.0,7.0\n", "csv/b.csv")
    large, nine = 1_234_567_890_123, pa.decimal128(38, 9)
    parts = [
        {"basket": [0, 2], "item": [large, 0]},
        {"basket": [0.0, 2.5], "item": [0.0, 0.5]},
        {"basket": [2.0, 2.5], "item": [float(large), 0.5]},
        {
            "basket": pa.array([decimal.Decimal(0)], nine),
            "item": pa.array([decimal.Decimal(0)], nine),
        },
    ]
    for at, part in enumerate(parts):
        pq.write_table(pa.table(part), write("", f"parquet/{at}.parquet"))
    with running(way):
        assert items(tmp_path / "csv") == {"7": 2, "8": 2, "POST": 1}
        assert items(tmp_path / "parquet") == {str(large): 2, "0": 2, "0.5": 1}
        assert len(basketry.read(tmp_path / "parquet")) == 3
    assert items([[7, 7.0, decimal.Decimal("7.00"), np.float32(7)], [0.1, np.float32(0.1)]]) == {
        "7": 1,
        "0.1": 1,
    }
    assert items(write("rooms\n2\n2.0\n2.5\n"), layout="table") == {"rooms=2": 2, "rooms=2.5": 1}


def test_codes_that_look_like_numbers_stay_apart(write):
    codes = ["250", "250.0", "250.00", "1.1", "1.10"]
    assert set(items(write(",".join(codes) + "\n250\n"))) == set(codes)
    assert set(items(write("2.0,beta\nbeta\n2.0\n"))) == {"2.0", "beta"}


def test_present_means_above_zero_everywhere():
    quantities = {"tea": -1, "bun": np.nan, "jam": 2, "pie": 0, "fig": None}
    frame = pd.DataFrame([quantities], dtype=float)
    for source in ([quantities], frame, frame.astype(pd.SparseDtype(float))):
        assert items(source, layout=None if isinstance(source, list) else "onehot") == {"jam": 1}
    for kind in (bool, int, float):
        assert items(np.ma.array(np.ones((1, 2), kind), mask=[[True, False]])) == {"1": 1}


def test_records_and_cursors_are_long_data():
    database = sqlite3.connect(":memory:")
    database.execute("create table t (basket, item)")
    database.executemany("insert into t values (?, ?)", PAIRS)
    expected, line = items(PAIRS, basket=1, item=2), collections.namedtuple("Line", "basket item")
    for source in (
        database.execute("select * from t"),
        [{"basket": order, "item": item} for order, item in PAIRS],
        [line(*pair) for pair in PAIRS],
        np.array(PAIRS, [("basket", int), ("item", int)]),
    ):
        assert items(source) == expected
    for source in (PAIRS, [{"o": order, "i": item} for order, item in PAIRS]):
        assert items(source, **suggestions(source)[1][0]) == expected
    assert len(basketry.read(PAIRS, layout="lines")) == len(PAIRS)


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A"])
def test_a_spreadsheets_error_is_missing(write, error):
    expected = items(write(MEMBERS.replace("\n29,", "\n,")), layout="table")
    path = write(MEMBERS.replace("\n29,", f"\n{error},"))
    assert "age=[20, 38)" in expected or any("age=[20," in item for item in expected)
    assert items(path, layout="table") == expected
    assert items(pd.read_csv(path, keep_default_na=False), layout="table") == expected


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["молоко", "хлеб"]),
        ("cp1250", ["masło", "żółty ser"]),
        ("cp949", ["우유", "김치"]),
        ("gb18030", ["牛奶", "面包"]),
        ("cp932", ["お茶", "パン"]),
    ],
)
def test_a_few_rows_of_another_script(write, encoding, words):
    text = "basket,item,note\n" + "".join(f"1,{word},paid in cash at the till\n" for word in words)
    path = write(text.encode(encoding))
    try:
        assert set(items(path)) == set(words)
    except BasketryError as refusal:
        assert f"encoding='{encoding}'" in str(refusal)


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_the_encoding_is_judged_by_the_whole_file(write, packed):
    text = "tea,«bun»\n" + "tea,bun\ntea\n" * 300_000 + "молоко свежее,хлеб ржаной\n"
    assert items(write(packed(text.encode("cp1251"))))["хлеб ржаной"] == 1


def test_a_mix_of_encodings_is_refused(write):
    with pytest.raises(BasketryError, match="encoding"):
        items(write("café,bun\nbun\n".encode() * 9 + "crème,bun\n".encode("cp1252")))


@pytest.mark.parametrize("words", ["молоко хлеб", "日本茶 牛乳", "Käsebrötchen crème", "café"])
@pytest.mark.parametrize("stray", [b"Tom\x92s", b"tea\xff"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_stray_byte_in_utf8_is_named(write, words, stray, mark):
    rows = "".join(f"{n // 2},{word}\n" for n, word in enumerate((words.split() * 20)[:20]))
    with pytest.raises(BasketryError, match="line 22: this is not utf-8"):
        items(write(f"{mark}basket,item\n{rows}9,".encode() + stray))


def test_a_few_utf8_rows_among_others_of_their_script(write):
    older = "молоко,хлеб\n яблоки,пиво\n чай,лимон\n".encode("cp1251")
    with pytest.raises(BasketryError, match="line 1: this is not utf-8"):
        items(write(older + "кофе,tea\n".encode()))


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", "masło żółty śmietana mąka jabłko ogórek kiełbasa śledź STÓŁ pieczeń"),
        ("cp1251", "хлеб молоко пиво чай лимон яблоки кофе КІВІ"),  # noqa: RUF001
        ("gb18030", "牛奶 面包 鸡蛋 苹果 香蕉 咖啡 绿茶 巧克力 西红柿 矿泉水"),
        ("cp932", "お茶 パン 牛乳 りんご みかん コーヒー たまご チョコレート"),
    ],
)
@pytest.mark.parametrize("is_late", [False, True])
def test_one_utf8_row_is_refused_in_any_script(write, encoding, words, is_late):
    names = [f"{word} {n}" for n in range(400 if is_late else 1) for word in words.split()]
    rows = "basket,item\n" + "".join(f"{n // 3},{name}\n" for n, name in enumerate(names * 3))
    older = rows.encode(encoding)
    assert set(items(write(older))) == set(names)
    mixed = write(older + f"0,{words.split()[0]}\n".encode(), "mixed.csv")
    for options in ({}, {"layout": "table"}, {"layout": "lines", "header": True}):
        with pytest.raises(BasketryError, match=r"(?i)utf-8"):
            items(mixed, **options)


def test_results_are_never_baskets(tmp_path):
    pairs = (basketry.mine_itemsets, basketry.partners), (basketry.mine_rules, basketry.mine_rules)
    for mine, mine_other in pairs:
        result = mine(CAFE, **ORDERS, min_count=20)
        names = [f"{tmp_path}/r{ending}" for ending in (".csv", ".jsonl", ".parquet", ".xlsx", "/")]
        for name in names:
            result.write(name)
        for source in (result, result.to_pandas(), result.to_arrow(), list(result), *names):
            with pytest.raises(BasketryError, match="not baskets"):
                mine_other(source, min_count=1, sheet=1)


@pytest.mark.parametrize(
    ("log", "data", "kind"),
    [("_delta_log/0.json", "day=1", "Delta"), ("metadata/v1.metadata.json", "data", "Iceberg")],
)
def test_tables_that_keep_removed_files_are_refused(write, tmp_path, log, data, kind):
    if kind == "Delta":
        pytest.importorskip("deltalake")  # an extra, which .ci/platforms leaves out
    write("{}", f"t/{log}")
    parts = [write("", f"t/{data}/{n}.parquet") for n in range(2)]
    for part in parts:
        pq.write_table(pa.table({"items": [["a"]]}), part)
    for source in (tmp_path / "t", f"{tmp_path}/t/**/*.parquet", (tmp_path / "t").as_uri(), parts):
        with pytest.raises(
            BasketryError, match=f"{kind} table.*(current rows|folder alone|cannot be)"
        ):
            items(source)
    assert items(parts, as_is=True) == {"a": 2}


def test_two_stars_are_any_number_of_folders(write, tmp_path):
    for name in ("a.csv", "x/b.csv", "x/y/z/c.csv", "x/y/d.txt"):
        write("tea,bun\ntea\n", f"in/{name}")
    for start in (tmp_path, tmp_path.as_uri()):
        assert items(f"{start}/in/**/*.csv") == {"tea": 6, "bun": 3}
        assert items(f"{start}/in/*/*.csv") == {"tea": 2, "bun": 1}


def test_arff_by_its_specification(write):
    header = (
        "% @attribute no {x}\n@relation 'a b'\n@attribute \"it's\" string\n"
        "@attribute\tday date 'yyyy-MM-dd'\n@attribute n INTEGER % how many\n@DATA\n"
    )
    rows = (
        "'50% off, \\'new\\'',2025-01-31,1 % one\n  % none\n\"a,b\" , ?,1,{2}\n'?'\t2025-01-31\t?\n"
    )
    assert items(write(header + rows, "t.arff")) == {
        "it's=50% off, 'new'": 1,
        "it's=a,b": 1,
        "it's='?'": 1,
        "day=2025-01-31": 2,
        "n=1": 2,
    }
    with pytest.raises(BasketryError, match=r"line 8: the row has 2 fields"):
        items(write(header + "a,2025-01-31,1\nb,1\n", "t.arff"))


@pytest.mark.parametrize("separator", ["::", "<|>", "¦"])
def test_a_separator_of_several_bytes(write, separator):
    path = write('1@"a@b"\n1@c\n2@c\n'.replace("@", separator))
    expected = {f"a{separator}b": 1, "c": 2}
    assert items(path, separator=separator, header=False, basket=1, item=2) == expected
    assert items(path, separator=separator, layout="lines", drop=1) == expected


def test_printed_collections(write):
    cells = [
        "set()",
        "('a, b',)",
        'c("c", "it\'s")',
        "[np.str_('x]'), nan]",
        "{c,d e}",
        "['\\u00e9' 'c']",
    ]
    frame = pd.DataFrame({"goods": [*cells, "(red) apple,pear (big)"]})
    expected = dict.fromkeys(["a, b", "it's", "x]", "d e", "é", "(red) apple", "pear (big)"], 1)
    assert items(frame, item="goods", split=",") == expected | {"c": 3}


def test_an_unclosed_quote_in_the_header(write):
    for later in ('12" pizza', '12"'):
        with pytest.raises(BasketryError, match="line 1: a quote opens"):
            items(write(f'basket,item,"note\n1,a,x\n1,b,x\n2,a,{later}\n3,a,x\n3,b,x\n'))


def test_one_odd_cell_is_named(write):
    flags = "a,b,c\n" + "1,0,1\n0,1,0\n" * 10
    assert "'b' holds 'l'" in suggestions(write(flags + "1,l,0\n"))[0]
    assert "has the columns 'age'" in suggestions(write(MEMBERS + "30,plan,1,1,stray\n"))[0]


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        (
            "order_details_id,order_id,pizza_id,quantity",
            "{line},{order},{word},1",
            ("order_id", "pizza_id"),
        ),
        ("user,artist,plays", "u{order},{word},{line}7", ("user", "artist")),
        ("a,b,c,d", "{line},{order},{code},{line}.5", ("b", "c")),
        (
            "Date,Time,Receipt,Item Price,Name",
            "2025-01-31,9:{order:02},{order},2.5,{word}",
            ("Receipt", "Name"),
        ),
    ],
)
def test_suggested_columns_go_by_the_values_too(write, header, row, expected):
    lines = [row.format(line=n, order=o, code=i, word=f"w{i}") for n, (o, i) in enumerate(PAIRS)]
    first = suggestions(write("\n".join([header, *lines])))[1][0]
    assert (first["basket"], first["item"]) == expected


@pytest.mark.parametrize("value", ["Qty", "Qty * 2.5"])
@pytest.mark.parametrize("quantity", ["-2", "-0.5"])
def test_returns_are_pointed_out_though_a_value_nets_them(write, caplog, value, quantity):
    rows = "".join(f"{order},{item},1\n" for order, item in PAIRS * 60)
    items(write(f"basket,item,Qty\n{rows}1,tea,{quantity}\n"), value=value)
    assert "1 row with a negative 'Qty'" in caplog.text


def test_returns_and_words_for_nothing_are_pointed_out(write, caplog):
    rows = "".join(f"{order},{item},1\n" for order, item in PAIRS * 60)
    path = write(f"basket,item,Qty\n{rows}1,NONE,-2\n")
    items(path)
    assert "where='Qty > 0'" in caplog.text
    assert "missing='NONE'" in caplog.text
    caplog.clear()
    items(path, where="qty > 0")
    assert "Consider" not in caplog.text


def test_a_thousand_with_a_dot_is_not_one(write):
    orders = write("order;item\n1;a\n999;a\n1.000;a\n1.001;a\n")
    assert items(orders, basket="order", item="item") == {"a": 4}
    assert items(orders, basket="item", item="order").keys() == {"1", "999", "1.000", "1.001"}
    assert items(write("basket,item\n1,7.000\n1,8.000\n")) == {"7": 1, "8": 1}


def test_totals_are_seen_though_a_column_is_filled(write):
    rows = "".join(f"{n},paid,tea\n{n},,bun\n" for n in range(8))
    _, (way, _) = suggestions(path := write(f"basket,s,item\n{rows}Total,,16\n"), fill="s")
    assert items(path, **way) == {"tea": 8, "bun": 8}


def test_a_printed_dictionary_is_refused(write):
    with pytest.raises(BasketryError, match="printed dictionary"):
        items(write("{'tea': 2, 'bun': 1}\n{'tea': 1, 'jam': 0}\n", "orders.txt"))


def test_what_is_missing_is_so_in_every_spelling_and_layout(write):
    assert items(write("basket,item\n1,5.0\n1,-1.0\n2,5.0\n"), missing="-1") == {"5": 2}
    assert items(write("basket;item\n1;a\n1;-1,00\n"), missing="-1") == {"a": 1}
    table = write("a\n1.500\n-999.000\n9.900\n")
    assert items(table, layout="table", missing=["-999", "9.9"]) == {"a=1.500": 1}
    assert items(write("tea,bun,#N/A\ntea,#REF!\nbun\n")) == {"tea": 2, "bun": 2}


def test_a_list_of_one_may_be_written_as_its_value(write):
    path = write('{"items": [1, 2]}\n{"items": 3}\n{"items": 1}\n', "orders.jsonl")
    assert items(path, item="items") == {"1": 2, "2": 1, "3": 1}
    path = write('{"items": ["a", "(b)"]}\n{"items": "a;c"}\n', "orders.jsonl")
    assert items(path, item="items", split=";") == {"a": 2, "(b)": 1, "c": 1}
    assert len(basketry.read(write('{"o1": [], "o2": ["a"], "o3": ["a", "b"]}', "o.json"))) == 3


@pytest.mark.parametrize("text", ['{"o1": ["a", "b"], "o2": "a"}', '{"o2": "a", "o1": ["a", "b"]}'])
def test_one_object_of_lists_and_values_may_be_one_basket_or_several(write, text):
    with pytest.raises(BasketryError, match="none under 'o2'"):
        items(path := write(text, "orders.json"))
    assert items(path, item="o1") == {"a": 1, "b": 1}


def test_a_late_leading_zero_leaves_a_column_numeric(write):
    rows = "".join(f"{n},a,{10_000 + n}\n" for n in range(1200))
    assert items(write(f"basket,item,zip\n{rows}0,b,02134\n"), where="zip >= 11000") == {"a": 200}
