"""The project's own promises: its layers, its docs and its examples."""

import ast
import graphlib
import itertools
import re
import runpy
import subprocess
import sys
import tomllib

import nbclient
import nbformat
import pytest
from pages import printed_by
from support import ROOT

import basketry
from basketry.common import options

# A folder may import from those before it.
LAYERS = [
    "common",
    "native",
    "runtime",
    "data",
    "reading",
    "output",
    "itemsets",
    "rules",
    "questions",
    "apply",
    "api",
    "mlxtend",
    "cli",
    "__main__",
]
PACKAGE = ROOT / "engine/basketry"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def imports(path):
    """Inside functions too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def import_graph():
    paths = {
        ".".join(path.relative_to(folder).with_suffix("").parts): path
        for folder in (ROOT / "engine", ROOT / "workers")
        for path in folder.rglob("*.py")
        if path.stem != "__init__"
    }
    return {
        module: {m for name in imports(path) for m in (name, name.rpartition(".")[0]) if m in paths}
        for module, path in paths.items()
    }


def test_no_module_imports_itself_by_way_of_others():
    graph = import_graph()
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(graph)


def test_folders_import_one_way():
    for module, imported in import_graph().items():
        for other in imported:
            if module.startswith("basketry.") and other.startswith("basketry."):
                own, its = (LAYERS.index(name.split(".")[1]) for name in (module, other))
                assert its <= own, f"{module} imports {other}"


def test_every_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = [
        *project["dependencies"],
        *itertools.chain(*project["optional-dependencies"].values()),
    ]
    declared = {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in wanted}
    paths = [path for folder in ("engine", "workers") for path in (ROOT / folder).rglob("*.py")]
    declared |= {"sklearn"} if "scikit_learn" in declared else set()
    used = {name.partition(".")[0] for path in paths for name in imports(path)}
    assert used - declared - sys.stdlib_module_names == {"basketry", "basketry_workers"}


def test_the_workers_and_the_oracle_know_nothing_of_the_engine():
    for path in [
        *(ROOT / "workers").rglob("*.py"),
        ROOT / "tests/oracle.py",
        ROOT / "tests/oracle_of_lines.py",
        ROOT / "tests/literal.py",
    ]:
        assert not [name for name in imports(path) if name.split(".")[0] == "basketry"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_run(page, tmp_path):
    """Every `sh` and `python` block, in order. Each prints what the page shows after it."""
    text = page.read_text("utf-8")
    for block, printed in printed_by(text, tmp_path):
        for shown in (block[3] or "").split("...\n"):
            assert " ".join(shown.split()) in " ".join(printed.split()), block[2]
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists()


def test_the_reference_is_current_and_whole():
    script = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    text = "\n\n".join(script["sections"]()) + "\n"
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == text
    assert not re.search(r"\|  \|$", text, re.MULTILINE), "something has no description"
    for algorithm in ("auto", "classic-apriori", "seq"):
        stats = basketry.mine_rules([[1, 2, 3]] * 3, min_count=1, algorithm=algorithm).stats
        assert set(stats) <= set(script["STATS"])
    measures = (ROOT / "docs" / "mining.md").read_text("utf-8")
    assert all(f"| `{name}` |" in measures for name in options.EXTRA_MEASURES)


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("what_sells_with", "tea"),
        ("what_predicts", "plan=yearly"),
        ("what_to_recommend", "offer scone"),
    ],
)
def test_examples(name, finding):
    done = subprocess.run(
        [sys.executable, f"examples/{name}.py"], cwd=ROOT, capture_output=True, text=True
    )
    assert finding in done.stdout, done.stderr


def test_the_notebook():
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", 4)
    nbclient.execute(
        notebook, cwd=ROOT / "examples", extra_arguments=["--HistoryManager.enabled=False"]
    )
    shown = [
        o["data"]["text/html"] for c in notebook.cells for o in c.get("outputs", []) if "data" in o
    ]
    assert ["<iframe" in html for html in shown] == [False, True, False, True, False, False]
