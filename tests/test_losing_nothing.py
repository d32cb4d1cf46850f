"""Users' files stay as they are, and a result stays what it was."""

import os
import resource

import openpyxl
import pyarrow as pa
import pytest
from conftest import running
from support import CAFE, ORDERS, command, letters, sparse

import basketry
from basketry import BasketryError
from basketry.output import targets

LINES = "tea,bun\ntea,bun\njam\n"


def test_no_command_overwrites_its_input(write, tmp_path):
    data, names, rules = write(LINES), write("tea,drink\n", "names.csv"), tmp_path / "r.parquet"
    basketry.mine_rules(data, min_count=1, names=names, output=rules)
    for arguments in (
        ("recount", rules, data, "-o", data),
        ("recount", rules, data, "-o", names),
        ("recommend", rules, "--baskets", data, "-o", names),
        ("submit", "rules", data, "--top", 1, "-o", data),
        ("recommend", rules, "--baskets", data, "-o", data),
        ("rules", data.as_uri(), "--top", 1, "-o", data.as_uri()),
        ("rules", data, "--names", names, "--top", 1, "-o", names),
    ):
        assert "is the input" in command(*arguments).stderr
    assert (data.read_text(), names.read_text()) == (LINES, "tea,drink\n")


def test_a_summary_replaces_no_input(write):
    path = write(text := '[["a", "b"], ["a"]]', "in/a.json")
    assert command("itemsets", path.parent, "--top", 1, "--summary", path).returncode == 1
    assert path.read_text() == text


def test_a_result_in_a_text_file_is_not_taken_for_a_later_one(tmp_path):
    earlier = basketry.mine_rules(letters("ab*5 c"), min_count=2, output=tmp_path / "r.csv")
    basketry.mine_rules(letters("pq*50 c"), min_count=2, output=tmp_path / "r.csv")
    with pytest.raises(BasketryError, match="has been replaced"):
        earlier.to_arrow()


def test_a_folder_with_parts_of_the_users_own_is_refused(write, tmp_path):
    own = write("mine", "out/part-1-jan.parquet")
    with pytest.raises(BasketryError, match="holds other files"):
        basketry.mine_itemsets([["a"]], min_count=1, output=f"{tmp_path}/out/")
    assert own.exists()


def test_a_failed_run_spares_the_result_of_one_that_overlapped(tmp_path):
    folder = f"{tmp_path}/out/"
    with pytest.raises(KeyboardInterrupt), targets.opened(folder):
        basketry.mine_itemsets([["a"]], min_count=1, output=folder)
        raise KeyboardInterrupt
    assert len(basketry.load(folder)) == 1


@pytest.mark.parametrize("name", ["r.parquet", "r.csv", "r.jsonl", "r/"])
def test_a_streamed_result_is_its_own_rows_or_none(tmp_path, monkeypatch, name):
    def mine(least):
        monkeypatch.chdir(tmp_path)
        return basketry.mine_rules(letters("ab*3 ac*2"), min_count=least, output=name)

    first, second = mine(1), mine(3)
    monkeypatch.chdir("/")
    assert (len(second.to_arrow()), first.baskets, first.origin["least_count"]) == (2, 5, 1)
    with pytest.raises(BasketryError, match="has been replaced"):
        first.to_arrow()
    assert len(mine(9).to_arrow()) == 0


def test_a_result_saved_as_text_makes_a_report(tmp_path):
    basketry.mine_rules(CAFE, **ORDERS, min_count=10, output=tmp_path / "r.csv")
    basketry.load(tmp_path / "r.csv").write(tmp_path / "r.html")
    assert "1,478" in (tmp_path / "r.html").read_text("utf-8")


def test_recommendations_in_a_workbook(tmp_path, write):
    basketry.mine_rules(write(LINES), min_count=1, output=(rules := tmp_path / "r.parquet"))
    command("recommend", rules, "tea", "-o", tmp_path / "r.xlsx", check=True)
    assert openpyxl.load_workbook(tmp_path / "r.xlsx").active["B2"].value == "bun"
    assert "A report shows" in command("recommend", rules, "tea", "-o", tmp_path / "r.html").stderr


def test_other_baskets_are_cut_into_the_rules_bins_or_refused(write, tmp_path):
    def table(ages):
        return write("age,old\n" + "".join(f"{a},{a >= 30}\n" for a in ages * 2), f"{ages[0]}.csv")

    store = basketry.encode(table(list(range(20, 40))), tmp_path / "s.bsk", layout="table")
    rules = basketry.mine_rules(store, min_count=1, antecedent="age=[30, 35)")
    later = table(list(range(31, 60)))
    assert rules.recount(basketry.read(later, layout="table")).to_arrow()["count"][0].as_py() == 8
    with pytest.raises(BasketryError, match="other bins"):
        rules.recount(basketry.read(pa.table({"age": list(range(31, 60)) * 2}), layout="table"))


def test_a_spilled_index_needs_few_open_files():
    data, limits = sparse(1, 3000, 400), resource.getrlimit(resource.RLIMIT_NOFILE)
    expected = len(basketry.mine_rules(data, min_count=1))
    highest = max(map(int, os.listdir("/dev/fd")))
    resource.setrlimit(resource.RLIMIT_NOFILE, (highest + 16, limits[1]))
    try:
        with running("spilled"):
            assert len(basketry.mine_rules(data, min_count=1, workers=2)) == expected
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_no_command_overwrites_a_saved_result(write, tmp_path):
    for rules in (tmp_path / "r.parquet", f"{tmp_path}/r/"):
        basketry.mine_rules(data := write(LINES), min_count=1, output=rules)
        for arguments in (
            ("recommend", rules, "tea"),
            ("recount", rules, data),
            ("show", rules, "--top", 1),
        ):
            assert "is the input" in command(*arguments, "-o", rules).stderr
        assert len(basketry.load(rules)) == 2


@pytest.mark.parametrize(
    ("pattern", "output"),
    [("*.csv", "r.csv"), ("**/*.csv", "x/r.csv"), ("*", "r/"), ("**", "r.csv")],
)
def test_an_output_that_the_next_run_would_read(write, tmp_path, pattern, output):
    write(LINES)
    (tmp_path / "x").mkdir()
    for start in (tmp_path, tmp_path.as_uri()):
        with pytest.raises(BasketryError, match=r"the next run would read it|is the input"):
            basketry.mine_rules(f"{start}/{pattern}", min_count=1, output=f"{start}/{output}")
    assert len(basketry.mine_rules(f"{tmp_path}/d*.csv", min_count=1, output=tmp_path / "r.csv"))


def test_an_empty_night_leaves_the_last_rules(write, tmp_path):
    path, rules = write("basket,item,n\n1,a,1\n1,b,1\n"), tmp_path / "r.parquet"
    basketry.mine_rules(path, min_count=1, output=rules)
    for source, options in (
        (path, {"where": "n > 1"}),
        ([], {}),
        (pa.table({"x": [["a"]]})[:0], {}),
    ):
        with pytest.raises(BasketryError, match=r"No row|no baskets"):
            basketry.mine_rules(source, min_count=1, output=rules, **options)
    assert len(basketry.load(rules)) == 2


def test_an_open_input_is_not_overwritten(write):
    path = write(text := "tea,bun\ntea\n")
    with path.open("rb") as file:
        with pytest.raises(BasketryError, match="is the input"):
            basketry.mine_itemsets(file, min_count=1, output=path)
        file.seek(0)
        assert "is the input" in command("itemsets", "-", "--top", 1, "-o", path, stdin=file).stderr
    assert path.read_text() == text


def test_a_result_is_loaded_whole_or_not_at_all(tmp_path, monkeypatch):
    sets = basketry.mine_itemsets([[1, 2], [1]], min_count=1)
    for name in ("a1.parquet", "a2.parquet", "parts.parquet/"):
        sets.write(f"{tmp_path}/{name}")
    with pytest.raises(BasketryError, match="names 2 files"):
        basketry.load(tmp_path / "a?.parquet")
    with pytest.raises(BasketryError, match="one file of them"):
        basketry.mine_rules([tmp_path / "a1.parquet", tmp_path / "a2.parquet"], min_count=1)
    monkeypatch.setattr("basketry.output.saved._read_file", None)  # a part is never read alone
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    for name in ("~/parts.parquet", (tmp_path / "parts.parquet").as_uri()):
        assert list(basketry.load(name)) == list(sets)
