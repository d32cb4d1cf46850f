"""The page, in headless Chromium."""

import csv
import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import CAFE, ORDERS

import basketry

NASTY = [
    "<script>alert(1)</script>",
    "</script><img src=x onerror=alert(1)>",
    "=1+1",
    '<a href="http://x.invalid">b</a>',
]


@pytest.fixture(scope="module")
def browser():
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not path:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's page, and fails afterwards if that logged, asked for or ran anything."""
    events = []

    def visit(result, width=1200):
        if isinstance(result, str):
            (tmp_path / "page.html").write_text(f'<meta charset="utf-8">{result}', "utf-8")
        else:
            result.write(tmp_path / "page.html")
        page = browser.new_page(viewport={"width": width, "height": 900})
        for event in ("console", "pageerror", "dialog"):
            page.on(event, events.append)
        page.on(
            "request", lambda request: request.url.endswith("page.html") or events.append(request)
        )
        page.goto((tmp_path / "page.html").as_uri())
        page.frames[-1].wait_for_selector("body[data-ready]")
        return page

    yield visit
    assert events == []


@pytest.fixture(scope="module")
def rules():
    return basketry.mine_rules(CAFE, **ORDERS, min_count=10)


def points(page, chart):
    return page.evaluate(f"document.getElementById('{chart}').data[0].x.length")


def test_search_sort_and_download(visit, rules):
    page = visit(rules)
    expect(page.locator("#sentences li").first).to_contain_text("times the usual rate")
    page.fill("#search", "JAM")
    wanted = [rule for rule in rules if "jam" in rule["antecedent"] + rule["consequent"]]
    expect(page.locator("#status")).to_have_text(f"{len(wanted)} of {len(rules)} rules")
    page.click("th button:text-is('Baskets')")
    expect(page.locator("tbody td").nth(2)).to_have_text(str(max(rule["count"] for rule in wanted)))
    with page.expect_download() as download:
        page.click("#download")
    with open(download.value.path(), encoding="utf-8-sig") as file:
        saved = [
            (json.loads(row["antecedent"]), float(row["lift"])) for row in csv.DictReader(file)
        ]
    assert sorted(saved) == sorted((rule["antecedent"], rule["lift"]) for rule in wanted)


def test_choosing_an_item_filters_every_view(visit, rules):
    page = visit(rules)
    assert points(page, "scatter") == len(rules)
    page.click("#sentences a:text-is('soup')")
    page.select_option("#side", "consequent")
    wanted = [rule for rule in rules if "soup" in rule["consequent"]]
    assert points(page, "scatter") == page.locator("tbody tr").count() == len(wanted)
    assert points(page, "frequencies") == len(
        {i for r in wanted for i in r["antecedent"] + r["consequent"]}
    )
    assert "scone" not in page.inner_text("#network")
    page.click("#clear")
    page.locator("#frequencies .bars .point").first.click(force=True)
    expect(page.locator("#item option:checked")).to_have_text(rules.origin["top_items"][0][0])


@pytest.mark.parametrize("mine", [basketry.mine_rules, basketry.mine_itemsets])
def test_labels_are_shown_as_typed_on_a_phone(visit, mine):
    page = visit(mine([NASTY[:2], NASTY[2:], ["x"]], min_count=1, exclude="x"), width=360)
    assert all(label in page.inner_text("#table") for label in NASTY)
    assert page.locator("img, svg a").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_large_result_says_which_part_it_shows(visit):
    page = visit(basketry.mine_rules([list(range(10))], min_count=1))
    expect(page.locator("#summary")).to_contain_text("57,002")
    expect(page.locator("#summary")).to_contain_text("the best 10,000 of them, by leverage")


def test_an_empty_result(visit):
    expect(visit(basketry.mine_rules([[1], [2]], min_count=1)).locator("#sentences")).to_have_text(
        "No rule matches."
    )


def test_notebook_charts(visit, rules):
    assert points(visit(rules.plot()._repr_html_()).frames[-1], "scatter") == len(rules)
    assert points(visit(basketry.read([NASTY]).plot()._repr_html_()).frames[-1], "frequencies") == 4
