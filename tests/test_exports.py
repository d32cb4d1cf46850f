"""Exports as shops really write them: read rightly, or refused with the cause."""

import pyarrow as pa
import pytest
from support import items

from basketry import BasketryError


@pytest.mark.parametrize(
    ("name", "text", "options", "counts"),
    [
        (
            "a.csv",
            "Tea::Green,bun\nTea::Black,jam,bun\nTea::Green\n",
            {},
            {"Tea::Green": 2, "bun": 2, "Tea::Black": 1, "jam": 1},
        ),
        (
            "r.tsv",
            '"basket"\t"item"\n"1"\t10\t"a"\n"2"\t10\t"b"\n"3"\t11\t"a"\n',
            {"item": "item"},
            {"a": 2, "b": 1},
        ),
        ("a.csv", "basket,item\n------,----\n1,a\n1,b\n2,a\n", {}, {"a": 2, "b": 1}),
        ("a.csv", "basket,item\nNA,a\nNA,b\nEU,a\n", {}, {"a": 2, "b": 1}),
        ("a.csv", "basket,item\n1,250\n1,V58.6\n2,250.0\n", {}, {"250": 1, "250.0": 1, "V58.6": 1}),
        (
            "a.csv",
            "basket,item,s\n1,a,\n1,b,x\n2,a,x\n2,b,\n",
            {"where": "s = 'x'"},
            {"a": 1, "b": 1},
        ),
        ("a.csv", "a,b\n✓,\n✓,✓\n", {"layout": "onehot"}, {"a": 2, "b": 1}),
        ("a.csv", "t,plan\n# 1,a\n# 2,a\n", {"layout": "table", "drop": "t"}, {"plan=a": 2}),
        ("a.json", '{"1": ["a", "b"],\n "2": ["a"]}', {}, {"a": 2, "b": 1}),
        ("a.txt", "a::b c::d\ne::f c::d g\nc::d\n", {}, {"a::b": 1, "c::d": 3, "e::f": 1, "g": 1}),
        ("a.txt", "1 2|7\n1|8\n", {}, {"1": 2, "2": 1}),
    ],
)
def test_exports_that_are_easily_misread(write, name, text, options, counts):
    assert items(write(text, name), **options) == counts


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        (["@ITEM=1=a\n1\n", "@ITEM=1=b\n1\n"], {}, "numbers its items otherwise"),
        (["@ITEM=1=a\n1\n", "@ITEM=2=a\n2\n"], {}, "numbers its items otherwise"),
        (["basket,item\n1,10,a\n2,10,b\n"], {}, "one name fewer"),
        ([",q,q,q\nitem,a,b,c\nbasket,,,\n1,1,,1\n"], {}, "several header rows"),
        (["basket,item\n1,a\n"], {"encoding": "utf-16"}, "is not utf-16"),
        (
            ["".join(f"{n // 2},{100 + n % 5},{'5' * (n % 3 == 0)}\n" for n in range(40))],
            {},
            "doubt",
        ),
        (["basket,item,d\n1,a,15/01/24\n"], {"where": "d > '01/06/24'"}, "strptime"),
        (["şeker,yoğurt,soğan\nkaşar,İçecek\n".encode("cp1254")], {}, "cp1254"),
    ],
)
def test_exports_that_cannot_be_read_safely(write, files, options, cause):
    with pytest.raises(BasketryError, match=cause):
        items([write(text, f"{at}.txt") for at, text in enumerate(files)], **options)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([(n % 30, 100 + n // 20) for n in range(90)], {}, "basket=1, item=2"),
        ([[n % 2 == 0, True, n % 3 == 0] for n in range(9)], {}, "onehot"),
        (pa.table({"basket": [1], "item": [2], "c": [["a", "b"]]}), {"label": "c"}, "one label"),
    ],
)
def test_objects_that_cannot_be_read_safely(data, options, cause):
    with pytest.raises(BasketryError, match=cause):
        items(data, **options)
