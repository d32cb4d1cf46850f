"""The page, as its readers use it."""

import itertools
import re

import pytest
from playwright.sync_api import expect
from support import CAFE, ORDERS, ROOT, letters

import basketry
from basketry.output.report import keeping

VISITS = ROOT / "examples" / "visits.csv"
PHONE = 360
NASTY = [
    "<script>alert(1)</script>",
    "</script><img src=x onerror=alert(1)>",
    "=1+1",
    '<a href="http://x.invalid">b</a>',
]


@pytest.fixture(scope="module")
def rules():
    return basketry.mine_rules(CAFE, **ORDERS, min_count=10, min_confidence=0.2)


def dots(page):
    return page.evaluate("document.getElementById('scatter').data[0]")


def downloaded(page, tmp_path):
    page.evaluate("() => { URL.createObjectURL = (file) => ((window.saved = file), '#'); }")
    page.evaluate("() => { HTMLAnchorElement.prototype.click = () => {}; }")
    page.click("#download")
    (tmp_path / "saved.csv").write_bytes(bytes(page.evaluate("saved.bytes().then((b) => [...b])")))
    return basketry.load(tmp_path / "saved.csv")


def click_middle(page, shape):
    """As a mouse would, since Plotly's layers lie on top of its shapes."""
    shape.scroll_into_view_if_needed()
    box = shape.bounding_box()
    page.mouse.move(x := box["x"] + box["width"] / 2, y := box["y"] + box["height"] / 2)
    page.wait_for_selector(".hovertext")
    page.mouse.click(x, y)


def test_filters_reach_every_view_and_survive_back_and_reload(visit, rules, tmp_path):
    page = visit(rules)
    for name, least in {"confidence": "60", "lift": "4", "count": "40"}.items():
        page.fill(f"#min-{name}", least)
    wanted = rules.filter("confidence >= 0.6 and lift >= 4 and count >= 40")
    status = f"{len(wanted)} of {len(rules)} rules"
    expect(page.locator("#status")).to_have_text(status)
    assert len(dots(page)["x"]) == page.locator("#table tbody tr").count() == len(wanted)
    assert page.locator("#items li").count() == len(
        {*itertools.chain(*wanted["antecedent"], *wanted["consequent"])}
    )
    assert "espresso" not in "".join(map(page.text_content, ["#network", "#matrix", "#sentences"]))
    page.click("th button:text-is('Baskets')")
    assert page.evaluate("document.activeElement.textContent") == "Baskets ▼"
    saved = downloaded(page, tmp_path)
    assert (saved.schema.names, list(saved.sort())) == (rules.schema.names, list(wanted.sort()))
    assert list(saved["count"]) == sorted(wanted["count"], reverse=True)
    page.reload()
    expect(page.locator("#status")).to_have_text(status)
    page.click("#clear")
    expect(page.locator("#status")).to_have_text(f"{len(rules)} rules")
    page.evaluate("history.back()")
    expect(page.locator("#status")).to_have_text(status)
    expect(page.locator("#min-lift")).to_have_value("4")


def test_an_item_a_dot_and_a_node_lead_to_their_rules(visit, rules):
    page = visit(rules)
    page.click("#sentences a:text-is('soup')")
    assert page.evaluate("document.activeElement.textContent") == "soup"
    page.select_option("#side", "right")
    assert len(dots(page)["x"]) == len(rules.filter("'soup' in consequent"))
    page.click("#chips button:has-text('soup')")
    expect(page.locator("#side")).to_be_hidden()
    commonest = max(
        enumerate(zip(*map(dots(page).get, "xy"), strict=True)), key=lambda dot: dot[1]
    )[0]
    click_middle(page, page.locator("#scatter .points .point").nth(commonest))
    expect(page.locator("#chosen")).to_contain_text("with croissant, 80% also have espresso")
    expect(page.locator("#detail td").first).to_have_text("235")
    page.keyboard.press("Escape")
    expect(page.locator("#detail")).to_be_hidden()
    page.evaluate("change({ search: 'jam' })")
    expect(page.locator(".hovertext:has-text('croissant')")).to_have_count(0)
    page.fill("#search", "")
    nodes = page.locator("#network .sankey-node:has-text('%') rect")
    click_middle(page, nodes.nth(1))
    expect(page.locator("#chosen")).to_contain_text("with bread roll, 74% also have soup")
    boxes = [node.bounding_box() for node in page.locator("#network .sankey-node rect").all()]
    for a, b in itertools.combinations(boxes, 2):
        assert abs(a["x"] - b["x"]) > a["width"] or not -a["height"] < a["y"] - b["y"] < b["height"]


def test_looking_up_tells_the_reasons_apart(visit, monkeypatch):
    monkeypatch.setattr(keeping, "FIRST_ROWS", 2)
    monkeypatch.setattr(keeping, "PER_EXTREME", 1)
    baskets = [["butter", "whole milk"]] * 9 + [["Crème", *"12345"]] * 3 + [["doormat"]]
    baskets += [["fig"]] * 9 + [["pear"]] * 9 + [["fig", "pear"]] * 2
    page = visit(basketry.mine_rules(baskets, min_count=2))
    expect(page.locator("#summary")).to_contain_text("the best of each item")
    for text, answer in {
        "doormat": "too rare: it is in 1 basket, and the threshold is 2",
        "dormat": "No item is named like “dormat”. Did you mean doormat?",
        "butter milk": "No item is named like",
        "FIG": "confidence floor of 50%",
        "creme": "has 422 rules. The result is too large for one page",
    }.items():
        page.fill("#search", text)
        expect(page.locator("#lookup")).to_contain_text(answer)
    expect(page.locator("#items li")).to_have_count(1)
    assert page.locator("#table tbody tr").count() >= 2 * keeping.PER_ITEM


def test_the_page_says_what_it_holds(visit, rules):
    strong = rules.filter("lift > 3")
    page = visit(strong.top(20, "lift"))
    steps = f"20 of {len(rules)} rules (those with lift > 3; then the best 20 by lift)"
    expect(page.locator("#summary")).to_contain_text(steps)
    expect(page.locator("#thresholds")).to_contain_text("10 baskets, confidence at least 20%")
    assert "times the usual rate" in page.text_content("#help")
    page = visit(rules.sort("lift", reverse=True))
    assert "The first rules, as sorted by lift" in page.inner_text("body")
    assert "strongest" not in page.inner_text("body")
    page = visit(basketry.mine_rules(CAFE, **ORDERS, min_count=1000))
    expect(page.locator("#nothing")).to_contain_text("the best count is 235. Try --min-count 235.")


def test_headlines_axes_and_figures(visit):
    baskets = letters("pq*300 p*200 rs*60 rst*40 u*400 vw*3")
    page = visit(basketry.mine_rules(baskets, min_count=2, measures="fisher_p"))
    lines = page.locator("#sentences li").all_inner_texts()
    assert [re.findall(r"\b[p-w]\b", line) for line in lines] == [
        ["q", "p"],
        ["r", "s"],
        ["v", "w"],
    ]
    assert "0000" not in page.inner_text("#table") and "e-" in page.inner_text("#table")
    page.fill("#search", "v")
    low, high = page.evaluate("document.getElementById('scatter').layout.yaxis.range")
    assert 0 <= low < high <= 1


def test_a_large_scatter_keeps_its_extremes(visit):
    rules = basketry.mine_rules(CAFE, **ORDERS, min_count=1, min_confidence=0)
    shown = dots(visit(rules))
    assert len(shown["x"]) < 1000 < keeping.FIRST_ROWS < len(rules)
    for drawn, name in (
        (shown["x"], "support"),
        (shown["y"], "confidence"),
        (shown["marker"]["color"], "lift"),
    ):
        assert (min(drawn), max(drawn)) == (rules[name].min(), rules[name].max())


@pytest.mark.parametrize(
    ("mine", "options", "sentence"),
    [
        (basketry.findings, {"per": "branch"}, "park: Of baskets with marshmallows, 82%"),
        (basketry.partners, {}, "With espresso: croissant"),
        (basketry.compare, {"first": "branch = 'park'"}, "espresso: 19% in the first part, 42% in"),
        (basketry.mine_itemsets, {"value": "1 + 1", "by": "value", "top": 9}, "they bring in 928"),
        (
            basketry.mine_next,
            {"customer": "card", "time": "date", "top": 9},
            "Of return visits after",
        ),
    ],
)
def test_each_kind_has_its_words_and_its_download(visit, tmp_path, mine, options, sentence):
    page = visit(result := mine(VISITS, **ORDERS, **options), PHONE)
    expect(page.locator("#sentences")).to_contain_text(sentence)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    by = [options["by"]] if "by" in options else []  # a download does not say how it was mined
    assert list(downloaded(page, tmp_path).sort(*by)) == list(result.sort())
    if "per" in options:
        page.click("#segments button:has-text('station')")
        assert "park" not in page.inner_text("#table")


def test_a_phone_shows_labels_as_typed_and_keeps_the_filter_in_view(visit):
    page = visit(basketry.mine_rules([NASTY[:2], NASTY[2:], ["x"]], min_count=1), PHONE)
    assert all(label in page.inner_text("#table") for label in NASTY)
    assert page.locator("img, svg a").count() == 0
    page.locator("#table a").first.click()
    page.locator("#download").scroll_into_view_if_needed()
    assert 0 <= page.locator("#chips button").first.bounding_box()["y"] < 200
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    page.click("#theme")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 30)"


def test_a_segment_cannot_turn_the_text_round(visit):
    lines = {"order": [1, 1], "product": ["tea", "bun"], "shop": ["a\u202eb"] * 2}
    text = visit(basketry.mine_rules(lines, **ORDERS, per="shop", min_count=1)).inner_text("body")
    assert r"a\u202eb" in text and "\u202e" not in text


def test_notebook_charts(visit, rules):
    frame = visit(rules.plot()._repr_html_()).frames[-1]
    frame.fill("#min-lift", "3")
    assert len(dots(frame)["x"]) == len(rules.filter("lift >= 3"))
    assert (
        visit(basketry.read([NASTY]).plot()._repr_html_()).frames[-1].locator("#items li").count()
        == 4
    )
