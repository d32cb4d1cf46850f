"""Text files as people save them."""

import bz2
import gzip
import lzma

import pytest
from conftest import running
from support import found

import basketry
from basketry import BasketryError

LINES = "café,bun\ncafé,bun,jam\njam\n"
LONG = "Order,Product,Price\n1,café,1.5\n2,café,1.5\n1,bun,2.5\n2,bun,2.5\n2,jam,3.5\n3,jam,3.5\n"
COLUMNS = {"basket": "order", "item": "product"}
ANSWER = {
    "café": 2,
    "bun": 2,
    "jam": 2,
    "bun café": 2,
    "bun jam": 1,
    "café jam": 1,
    "bun café jam": 1,
}


def quoted(text):
    return "".join(
        ",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in text.splitlines()
    )


SAVINGS = {
    "plain": str,
    "semicolons and decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs": lambda t: t.replace(",", "\t"),
    "bars": lambda t: t.replace(",", "|"),
    "declared separator": lambda t: "sep=;\n" + t.replace(",", ";"),
    "CRLF": lambda t: t.replace("\n", "\r\n"),
    "CR": lambda t: t.replace("\n", "\r"),
    "no last break": str.rstrip,
    "empty rows": lambda t: "\n" + t.replace("\n", "\n\n,,\n  \n"),
    "spaces": lambda t: t.replace(",", " , "),
    "trailing separators": lambda t: t.replace("\n", ",\n"),
    "quotes": quoted,
    "quotes after spaces": lambda t: quoted(t).replace(",", ", "),
    "comment": lambda t: "# exported, by the till\n" + t,
    "decomposed": lambda t: t.replace("é", "e\u0301"),
    **{
        name: lambda t, name=name: t.encode(name)
        for name in ("utf-8-sig", "cp1252", "utf-16", "utf-16-be")
    },
    **{m.__name__: lambda t, m=m: m.compress(t.encode()) for m in (gzip, bz2, lzma)},
}


@pytest.mark.parametrize("way", ["whole", "pickled"])
@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(("text", "options"), [(LINES, {}), (LONG, COLUMNS)], ids=["lines", "long"])
def test_savings_give_the_clean_result(write, text, options, saving, way):
    with running(way):
        baskets = basketry.read(write(SAVINGS[saving](text)), **options)
        assert (len(baskets), found(baskets)) == (3, ANSWER)


def test_title_and_ragged_rows(write, caplog):
    text = (
        "Sales, January\nShop 4\n\n"
        + LONG.replace("bun,2.5", "bun").replace("3.5", "3.5,,")
        + "Total\n"
    )
    assert found(write(text), **COLUMNS) == ANSWER
    assert "3 baskets, 3 items, 1 row skipped (1 with no item); 3 lines above" in caplog.text


@pytest.mark.parametrize("way", ["whole", "split"])
def test_quoted_line_breaks(write, way):
    rows = "".join(f'{n},"two\nlines, ""quoted""",x\n{n},12" pizza,y\n' for n in range(40))
    with running(way):
        assert found(write("order,product,note\n" + rows), **COLUMNS, max_length=1) == {
            'two\nlines, "quoted"': 40,
            '12" pizza': 40,
        }
        assert found(write('"a\nb",12" pizza\n12" pizza\n' * 40), max_length=1) == {
            "a\nb": 40,
            '12" pizza': 80,
        }


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("label", "encoding"),
    [("£5 voucher", "cp1252"), ("£5 voucher", "utf-8"), ("молоко свежее", "cp1251")],
)
def test_the_first_special_letter_may_come_late(write, label, encoding, packed):
    assert (
        found(write(packed(("tea,bun\ntea\n" * 30_000 + f"{label}\n").encode(encoding))))[label]
        == 1
    )


def test_padding(write):
    assert found(write("tea,bun,jam\ntea,,\nbun,,\n"), max_length=1) == {
        "tea": 2,
        "bun": 2,
        "jam": 1,
    }


def test_label_types(write):
    def labels(text):
        return sorted(basketry.read(write(text, "data.dat")).item_counts()["item"].to_pylist())

    assert labels("1 2 10 \n2  3\n") == [1, 2, 3, 10]
    assert labels("7 007\n7 1\n") == ["007", "1", "7"]
    with running("split"):
        assert labels("1 2 3\n" * 50 + "2 x\n") == ["1", "2", "3", "x"]


def test_a_basket_in_one_quoted_field(write):
    path = write('"tea,bun"\n"tea,bun"\n"jam"\n')
    with pytest.raises(BasketryError, match="split=','"):
        found(path)
    assert found(path, split=",") == {"tea": 2, "bun": 2, "jam": 1, "bun tea": 2}


def test_lists_saved_by_pandas(write):
    path = write("id,items\n1,\"['tea', 'bun, iced']\"\n2,['tea']\n")
    assert found(path, item="items", split=",") == {"tea": 2, "bun, iced": 1, "bun, iced tea": 1}


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (LONG, "basket='Order', item='Product'"),
        ("1,tea\n1,bun\n2,tea\n3,jam\n", "basket='1', item='2'"),
        ("rain,wind\nyes,no\nno,yes\n", "layout='table'"),
        ("p,q\n2,3\n2,0\n", "layout='onehot'"),
        ("Item 1,Item 2\ntea,bun\nbun,\n", "layout='lines', header=True"),
        ("items\ntea,bun\nbun\n", "header=True"),
        ("T1,tea,bun\nT2,tea\nT3,bun,jam,tea\n", "drop='1'"),
        ("TID,Items\n1,milk,bread\n2,milk\n3,bread,eggs,milk\n", "drop='TID'"),
        (",0,1\n0,a,b\n1,a,\n2,b,c\n", "layout='lines', header=True, drop="),
        ("0,1\na,b\na,\nb,c\n", "layout='lines', header=True"),
        ("whole milk\nrye bread\n", "separator='space'"),
    ],
)
def test_doubt_is_refused_with_the_flags_to_add(write, text, flags):
    with pytest.raises(BasketryError, match=flags):
        found(write(text))


def test_dropping_a_column_of_lines(write):
    path = write("T1,tea,bun\nT2,tea\nT3,bun,jam,tea\n")
    assert found(path, layout="lines", header=False, drop="1", max_length=1) == {
        "tea": 3,
        "bun": 2,
        "jam": 1,
    }


@pytest.mark.parametrize("way", ["whole", "split"])
@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "is empty"),
        (b"\n \n", {}, "is empty"),
        (bytes(range(256)) * 9, {}, "is not text"),
        (gzip.compress(LINES.encode() * 999)[:-20], {}, "cut off"),
        ("Order,Product\n", COLUMNS, "no baskets"),
        (LINES * 20 + 'tea,"bun\njam\n', {}, "line 61: a quote opens"),
        (LINES * 20 + '"tea\njam,12" pizza\n', {}, "line 61: a quote opens"),
        (LONG + "4,tea,1\n" * 40 + "5,bun, iced,2\n", COLUMNS, "line 48: the row has 4 fields"),
        (LONG, {"basket": "ordr", "item": "product"}, "Did you mean 'Order'"),
        (LONG.encode("cp1252"), COLUMNS | {"encoding": "utf-8"}, "line 2: this is not utf-8"),
        ("a,b,b\n1,2,3\n", {"basket": "a", "item": "b"}, "several columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_broken_files(write, content, options, message, way):
    with (
        running(way),
        pytest.raises(BasketryError, match=rf"data\.csv.*{message}|{message}.*data\.csv"),
    ):
        found(write(content), **options)


def test_a_missing_file_gets_the_nearest(write):
    with pytest.raises(BasketryError, match=r"does not exist. Did you mean 'data.csv'"):
        basketry.read(write(LINES).with_name("dta.csv"))


def test_a_line_past_the_limit(write, monkeypatch):
    monkeypatch.setattr("basketry.reading.detect.encodings.LONGEST_LINE", 100_000)
    with pytest.raises(BasketryError, match="longer than"):
        found(write("tea," * 200_000))


def test_several_files(write, tmp_path):
    write("Order,Product\n1,café\n2,café\n2,jam\n", "shop/a.csv")
    write("PRODUCT;order\nbun;1\nbun;2\njam;3\n".encode("utf-16"), "shop/b.csv")
    write("", "shop/_SUCCESS")
    for source in (
        tmp_path / "shop",
        f"{tmp_path}/shop/*.csv",
        sorted(tmp_path.glob("shop/*.csv")),
    ):
        assert found(source, **COLUMNS) == ANSWER
    write("Order,Product,Shop\n4,tea,x\n", "shop/c.csv")
    with pytest.raises(BasketryError, match=r"c\.csv: its columns differ.*'Shop'"):
        found(tmp_path / "shop", **COLUMNS, where="Shop = 'x'")


def test_spmf(write):
    path = write(
        "@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n@ITEM=2=bun\n@ITEM=3=bun\n1 2\n# note\n1 3 4\n", "s.txt"
    )
    assert found(path, max_length=1) == {"tea": 2, "bun (2)": 1, "bun (3)": 1, "4": 1}


def test_arff(write):
    header = "% about\n@relation r\n@attribute 'big sale' {t}\n@ATTRIBUTE size {s, 'x l'}\n@data\n"
    expected = {"big sale=t": 1, "size=x l": 2}
    assert found(write(header + "t, 'x l'\n% note\n?,'x l'\n", "a.arff"), max_length=1) == expected
    assert (
        found(write(header + "{0 t, 1 'x l'}\n{1 'x l'}\n{}\n", "a.arff"), max_length=1) == expected
    )


@pytest.mark.parametrize(
    "text", ["milk,bread\nmilk,eggs,jam\nbread\n", "milk,bread\nbeer,eggs,jam\nbread,milk\n"]
)
def test_a_short_first_basket_is_no_title(write, text):
    assert len(basketry.read(write(text))) == 3


def test_one_column_of_unquoted_lists(write):
    assert found(write("items\ntea,bun\ntea\n"), item="items", split=",") == {
        "tea": 2,
        "bun": 1,
        "bun tea": 1,
    }


def test_spellings_that_differ_in_case_are_pointed_out(write, caplog):
    assert found(write("Tea\ntea\0\n" + "tea,\n" * 30)) == {"tea": 31, "Tea": 1}
    assert "differ only in case" in caplog.text


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_files_joined_end_to_end(write, caplog, mark):
    header, *rows = LONG.splitlines(keepends=True)
    path = write("".join([mark, header, *rows[:3], mark, header, *rows[3:]]))
    assert found(path, **COLUMNS, where="price > 0") == ANSWER
    assert "1 repeating the header" in caplog.text


def test_a_row_like_the_header_stays_if_its_names_are_values(write):
    path = write("a,b\na,b\na,\n")
    assert found(path, layout="table", header=True) == {"a=a": 2, "b=b": 1, "a=a b=b": 1}


@pytest.mark.large
def test_many_files_whose_encoding_shows_late_are_read_once(write, tmp_path):
    for number, encoding in enumerate(["cp1252", "utf-8", "cp1252", "cp1252"]):
        text = "tea,bun\ntea\n" * 30_000 + "£5 voucher,crème brûlée\n" * 20
        write(text.encode(encoding), f"days/{number}.csv")
    sets = basketry.mine_itemsets(tmp_path / "days", min_count=1, include="£5 voucher")
    assert [row["count"] for row in sets] == [80, 80]
    assert sets.stats["passes"] == 1


def test_short_rows_keep_their_place(write):
    rules = basketry.mine_rules([["a=x", "c=z"], ["a=y"]], min_count=1)
    path = write('a,b\ny,"1\n2"\nx\n\ny,1\nx\ny,1\n')
    assert rules.recommend(path, layout="table")["basket"].to_pylist() == [1, 3]


def test_a_one_hot_key_may_stand_last(write):
    assert found(write("a,b,Order\n1,0,7\n1,1,8\n")) == {"a": 2, "b": 1, "a b": 1}


def test_one_hot_columns_named_by_numbers(write):
    assert found(write("id,101,102\n1,1,0\n2,1,1\n3,0,1\n")) == {"101": 2, "102": 2, "101 102": 1}


@pytest.mark.parametrize("split", [",", ", "])
def test_spaces_stay_in_bracketed_lists(write, split):
    path = write('items\n"[whole milk, bun]"\n"whole milk, bun"\n"[\'whole milk\',\'bun\']"\n')
    assert found(path, item="items", split=split, min_length=2) == {"bun whole milk": 3}


@pytest.mark.parametrize("way", ["whole", "split"])
@pytest.mark.parametrize(
    ("text", "options", "counts"),
    [
        ('{"a":1}\n' * 10_000 + '{"b":1}\n', {"layout": "onehot"}, {"a": 10_000, "b": 1}),
        ('{"a":1}\n' * 10_000 + '{"b":2}\n', {"layout": "table"}, {"a=1": 10_000, "b=2": 1}),
        ("[1]\n" * 100 + '[1,"gift"]\n', {}, {"1": 101, "gift": 1}),
        ('["2024-01-01"]\n' * 20 + '["2024-01-01","x"]\n', {}, {"2024-01-01": 21, "x": 1}),
        ("[9007199254740993,7.0]\n", {}, {"7": 1, "9007199254740993": 1}),
        (
            '{"basket":12345678901234567890,"item":"a"}\n{"basket":12345678901234567891,"item":"a"}\n',
            {},
            {"a": 2},
        ),
    ],
    ids=["late flag", "late column", "mixed", "dates", "among floats", "long keys"],
)
def test_json_lines_are_read_as_written(write, way, text, options, counts):
    with running(way):
        assert found(write(text, "a.jsonl"), max_length=1, **options) == counts


def test_nested_json_is_refused(write):
    with pytest.raises(BasketryError, match="struct<sku"):
        found(write('{"items":[{"sku":"a"}]}\n', "a.jsonl"))


def test_a_fault_in_the_names_file_is_placed(write):
    names = write("".join(f"c{n},name\n" for n in range(20_000)) + "x,a,b\n", "names.csv")
    with pytest.raises(BasketryError, match=r"names\.csv, line 20,001: the row has 3 fields"):
        found([["c1"]], names=names)
