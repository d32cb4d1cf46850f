"""Known baskets, saved in any way, come back: at once, or by a refusal's first suggestion."""

import random
import re

import oracle
import pytest
import savings
from conftest import running
from hypothesis import given, settings
from hypothesis import strategies as st
from support import seeds

import basketry

WORDS = ["tea", "bun", "jam", "whole milk", "café", "rye bread", "eggs", "figs", "7up", "soup"]


def shop(seed, size, items):
    """Baskets of several sizes in which every item comes again."""
    chance = random.Random(seed)
    baskets = [chance.sample(items, chance.randint(1, 5)) for _ in range(size)]
    return [*baskets, items[:4], items[4:], items[::3], items[1:2]]


sizes = st.integers(12, 90)
numbers = st.builds(shop, seeds, sizes, st.sampled_from([[*range(1, 11)], [*range(101, 110)]]))
shops = numbers | st.builds(shop, seeds, sizes, st.just(WORDS))
ways = st.sampled_from(["whole", "split", "pickled", "spilled"])


def one_of(choices):
    return st.sampled_from(list(choices))


def check(path, baskets, way):
    def mine(**options):
        with running(way):
            return basketry.mine_itemsets(path, min_count=1, **options)

    try:
        sets = mine()
    except basketry.BasketryError as refusal:
        first = re.search(r"Add\n  (.*?)  if ", str(refusal))
        assert first, refusal
        sets = mine(**eval(f"dict({first[1]})"))
    expected = oracle.itemsets([list(map(str, basket)) for basket in baskets])
    found = {frozenset(map(str, row["items"])): row["count"] for row in sets}
    assert (sets.baskets, found) == (len(baskets), {frozenset(s): n for s, n in expected})


@st.composite
def saved(draw, folder, name, text):
    encoding, packing = draw(one_of(savings.ENCODINGS)), draw(one_of(savings.PACKINGS))
    content = text.replace("\n", draw(one_of(savings.BREAKS))).encode(encoding)
    (path := folder / (name + packing)).write_bytes(savings.PACKINGS[packing](content))
    return path


@pytest.mark.parametrize("layout", [*savings.TABLES, *savings.LINES])
@settings(max_examples=20)
@given(baskets=shops, way=ways, data=st.data())
def test_text_with_separators(layout, baskets, way, data, tmp_path_factory):
    rows = (savings.TABLES | savings.LINES)[layout](baskets)
    separator = data.draw(one_of(savings.SEPARATORS))
    is_quoted = data.draw(st.booleans())
    text = savings.as_csv(rows, separator, quoting=int(is_quoted))
    if layout in savings.TABLES and data.draw(st.booleans()):
        text = f"Sales of the week\n\n{text}"
    check(data.draw(saved(tmp_path_factory.mktemp("t"), "t.csv", text)), baskets, way)


@pytest.mark.parametrize("name", [*savings.TEXTS, *savings.NUMBER_TEXTS])
@settings(max_examples=12)
@given(way=ways, data=st.data())
def test_other_texts(name, way, data, tmp_path_factory):
    baskets = data.draw(shops if name in savings.TEXTS else numbers)
    text = (savings.TEXTS | savings.NUMBER_TEXTS)[name](baskets)
    check(data.draw(saved(tmp_path_factory.mktemp("t"), name, text)), baskets, way)


@pytest.mark.parametrize("name", savings.WRITERS)
@settings(max_examples=40)
@given(layout=one_of(savings.TABLES), baskets=shops, way=ways)
def test_other_formats(name, layout, baskets, way, tmp_path_factory):
    savings.WRITERS[name](
        path := tmp_path_factory.mktemp("t") / name, savings.TABLES[layout](baskets)
    )
    check(path, baskets, way)


@pytest.mark.parametrize("ending", ["xlsx", "ods"])
def test_merged_cells_need_no_option(tmp_path, ending):
    rows = savings.TABLES["key on the first row"]([["tea", "bun"], ["tea"], ["jam", "tea", "bun"]])
    getattr(savings, f"write_{ending}")(path := tmp_path / f"t.{ending}", rows, is_merged=True)
    counts = basketry.count_itemsets(path, basket="receipt", item="product", min_count=2)
    assert counts == {1: 2, 2: 1}
