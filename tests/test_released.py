"""What version 0.1.0 promised: its manual's programs run, and the files that it wrote open."""

import pytest
from pages import printed_by
from support import ROOT

import basketry

RELEASED = ROOT / "tests" / "data" / "released"
PAGES = (RELEASED / "programs.md").read_text("utf-8").split("\n## ")[1:]
BASKETS = [["tea", "scone"], ["tea", "scone", '=jam, "red"'], ["soup"], ["tea"]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.partition("\n")[0])
def test_its_programs_run(page, tmp_path):
    assert len(list(printed_by(page, tmp_path))) == page.count("```") // 2


@pytest.mark.parametrize("ending", [".csv", ".jsonl", ".arrow", ""])
def test_its_rules_open(ending, tmp_path):
    rules = basketry.load(RELEASED / f"all-rules{ending}")
    expected = basketry.mine_rules(BASKETS, min_count=1, min_confidence=0, measures="all")
    assert rules.baskets == 4
    assert rules.with_measures("all").to_pandas().round(9).equals(expected.to_pandas().round(9))
    rules.write(tmp_path / "report.html")


def test_its_itemsets_open_and_give_rules():
    sets = basketry.load(RELEASED / "itemsets.parquet")
    assert list(sets) == list(basketry.mine_itemsets(BASKETS, min_count=1))
    assert list(basketry.mine_rules(sets).sort()) == list(
        basketry.mine_rules(BASKETS, min_count=1).sort()
    )
