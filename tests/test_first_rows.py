"""Headers, titles and comments are told from data, or asked about."""

import pytest
from support import items, suggestions

import basketry
from basketry import BasketryError


def test_columns_by_number_do_not_make_the_first_row_a_header(write):
    path = write("1,tea,2.5\n1,bun,1.5\n2,tea,2.5\n2,jam,3\n")
    assert items(path, basket=1, item=2, value=3) == {"tea": 2, "bun": 1, "jam": 1}
    names = "".join(f"{name},tea\n{name},bun\n" for name in ("bob", "cy", "di", "ed"))
    assert items(write(f"ann,caviar\nann,tea\n{names}"), basket=1, item=2)["caviar"] == 1
    assert items(write(f"customer,bought\n{names}"), basket=1, item=2) == {"tea": 4, "bun": 4}
    assert items(write("1,0\n1,1\n0,1\n"), layout="onehot") == {"1": 2, "2": 2}


@pytest.mark.parametrize(
    ("text", "options", "item"),
    [
        ("ann,caviar\nbob,tea\nbob,bun\ncy,tea\n", {"basket": 1, "item": 2}, "caviar"),
        ("red,small\nblue,small\nred,big\n", {"layout": "table"}, "1=blue"),
        ("0,1\n1,0\n1,0\n", {"layout": "onehot"}, "2"),
        ("x,y\nx,\nx,\n", {"layout": "onehot"}, "2"),
        ("0,2,2\n1,0,2\n1,0,1\n", {"layout": "onehot"}, "2"),
        ("5.1,3.5,a\n4.9,3.0,b\n7.0,3.2,c\n", {"layout": "table"}, "3=a"),
        ("ann,Gift basket\nbob,tea\nbob,bun\ncy,tea\n", {"basket": 1, "item": 2}, "Gift basket"),
        ("user ann,jam\nuser bo,tea\nuser bo,bun\nuser cy,tea\n", {"basket": 1, "item": 2}, "jam"),
        ("0,1\n100,14\n100,10\n101,10\n", {"basket": 1, "item": 2}, "1"),
    ],
)
def test_a_first_row_that_may_be_data_is_asked_about(write, text, options, item):
    message, (_, as_data) = suggestions(path := write(text), **options)
    assert "may be a header" in message
    assert items(path, **as_data)[item] == 1


@pytest.mark.parametrize(
    "header", ["V1,V2", "_c0,_c1", "CustomerName,ProductName", "session_id,page"]
)
def test_generated_and_joined_headings_need_no_question(write, header):
    path = write(f"{header}\nann,tea\nann,jam\nbob,tea\n")
    assert items(path, basket=1, item=2) == {"tea": 2, "jam": 1}


@pytest.mark.parametrize(("yes", "no"), [("1", ""), ("x", ""), ("Yes", "No"), ("1.0", "0.0")])
def test_flags_without_a_header_keep_their_first_row(write, yes, no):
    rows = [f"{yes},{no},{no}", f"{yes},{yes},{yes}", f"{no},{yes},{yes}", f"{yes},{no},{yes}"]
    assert items(write("\n".join(rows)), layout="onehot") == {"1": 3, "2": 2, "3": 3}
    keyed = write("".join(f"T{at},{row}\n" for at, row in enumerate(rows)))
    assert items(keyed, layout="onehot", basket=1) == {"2": 3, "3": 2, "4": 3}
    assert items(write("x,y\n1,1\n1,0\n"), layout="onehot") == {"x": 2, "y": 1}


@pytest.mark.parametrize("title", ["2025,,,", "31.03.2025,,,", "Store,1,,"])
def test_a_padded_title_is_no_basket(write, title):
    rows = "".join(f"T{n},1,{n % 2},0\n" for n in range(8))
    assert len(basketry.read(write(f"{title}\n{rows}"), layout="onehot", basket=1)) == 8


def test_a_key_by_number_beside_items_that_are_numbers(write):
    path = write("order,1,2\n500,1,0\n501,1,1\n502,1,1\n")
    assert items(path, layout="onehot", basket=1) == {"1": 3, "2": 2}


def test_a_heading_may_also_be_a_value(write):
    rows = "m,smoker,north\nf,never,south\n" * 10
    assert items(write(f"sex,smoker,region\n{rows}"), layout="table")["smoker=smoker"] == 10


def test_a_title_as_wide_as_the_table_is_not_its_header(write):
    rows = "1001,1002\n1,0\n1,1\n"
    with pytest.raises(BasketryError, match="may be a title or the header"):
        items(write(f"# Shop 12, March\n{rows}"), layout="onehot", header=True)
    assert items(write(f"# Shop 12, March\n\n{rows}"), layout="onehot") == {"1001": 2, "1002": 1}


def test_lines_that_start_like_a_comment(write):
    assert items(write("# Order,Item\n1,a\n2,a\n"), basket="# Order", item="item") == {"a": 2}
    assert items(write("# of kids,city\n1,Rome\n1,Rome\n"), layout="table")["city=Rome"] == 2
    assert items(write("1,a\n# by Ann, today\n2,a\n"), basket=1, item=2) == {"a": 2}
    assert items(write("# 9,835 baskets\na,b\n# 1,b\na\n")) == {"a": 2, "b": 1}
    assert (
        items(write("# kids,city\r\r\n1,Rome\r\r\n1,Rome\r\r\n"), layout="table")["city=Rome"] == 2
    )
    keyed = "# 1001,a\n# 1001,b\n# 1002,a\n"
    with pytest.raises(BasketryError, match="which are comments"):
        items(write(keyed), basket=1, item=2)
    _, (way, _) = suggestions(path := write(f"Kunde,Ware\n{keyed}"), basket=1, item=2)
    assert items(path, **way) == {"a": 2, "b": 1}
    for remark in ("# by Ann, today", "# 2025 sales, north"):
        _, (way, _) = suggestions(path := write(f"basket,item\n1,a\n{remark}\n1,b\n"))
        assert items(path, **way) == {"a": 1, "b": 1}
