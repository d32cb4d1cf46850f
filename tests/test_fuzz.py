"""The parsers that the project wrote, on hostile bytes."""

import contextlib
import csv
import io
import re

import oracle
from conftest import running
from hypothesis import given, settings
from hypothesis import strategies as st
from support import itemset_rows

import basketry
from basketry.common.arrays import texts
from basketry.data.labels import as_integers_if_all_are

ways = st.sampled_from(["whole", "split"])
PIECES = [*map(str.encode, ",;\t \"'\n\r\n1 2 tea é@#%{}[]:?="), b"\xff", b"\0", b"x" * 70, b"id"]
STARTS = [
    b"",
    b"a,b\n",
    b"@ITEM=1=x\n",
    b"@relation r\n@attribute a {t}\n@attribute b real\n@data\n",
    b'{"a": [',
    b"\x89BSKTRY\n",
]
OPTIONS = [
    {},
    {"layout": "lines", "header": False},
    {"basket": "a", "item": "b"},
    {"layout": "table"},
    {"layout": "onehot"},
    {"split": ","},
]


@settings(max_examples=600)
@given(
    st.sampled_from(STARTS),
    st.lists(st.sampled_from(PIECES), max_size=40),
    st.sampled_from(OPTIONS),
    ways,
)
def test_any_bytes_give_baskets_or_a_message(start, pieces, options, way):
    with running(way), contextlib.suppress(basketry.BasketryError):
        assert len(basketry.read(io.BytesIO(start + b"".join(pieces)), **options)) > 0


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.text('ab ,"\n\ré' + "x" * 3, max_size=80), max_size=4), max_size=12), ways
)
def test_lines_are_cut_as_the_csv_module_writes_them(rows, way):
    text = io.StringIO()
    csv.writer(text).writerows([["first"], *rows])
    baskets = [
        basket for row in [["first"], *rows] if (basket := [c.strip() for c in row if c.strip()])
    ]
    with running(way):
        options = {"layout": "lines", "header": False, "separator": ",", "encoding": "utf-8"}
        sets = basketry.mine_itemsets(io.BytesIO(text.getvalue().encode()), min_count=1, **options)
    assert (sets.baskets, itemset_rows(sets)) == (len(baskets), oracle.itemsets(baskets))


@given(
    st.text("-019 ", max_size=4)
    | st.sampled_from([-(2**63), 2**63]).flatmap(
        lambda edge: st.integers(edge - 12, edge + 12).map(str)
    )
)
def test_only_text_that_reads_back_the_same_is_an_integer(text):
    is_integer = re.fullmatch(r"0|-?[1-9]\d*", text) and -(2**63) <= int(text) < 2**63
    assert as_integers_if_all_are(texts([text]))[0].as_py() == (int(text) if is_integer else text)
