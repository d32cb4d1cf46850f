"""The project's own promises: its layers, its docs and its examples."""

import ast
import dataclasses
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest
from support import ROOT

from basketry import options
from basketry.wording import flag

# A module may import from its own layer and from those before it.
LAYERS = [
    "wording errors checks options arrays sql",
    "native",
    "kernels",
    "measures data",
    "runtime",
    "reading miners",
    "output report",
    "driver",
    "baskets rereading results mining api storing quest job_main jobs mlxtend",
    "cli __main__",
]
LAYER_OF = {name: number for number, names in enumerate(LAYERS) for name in names.split()}
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    for path in (ROOT / "engine/basketry").rglob("*.py"):
        own = path.relative_to(ROOT / "engine/basketry").parts[0].removesuffix(".py")
        for name in imports(path) if own != "__init__" else []:
            if name.startswith("basketry.") and name != "basketry.__version__":
                assert LAYER_OF[name.split(".")[1]] <= LAYER_OF[own], f"{path} imports {name}"
    for path in [
        *(ROOT / "workers").rglob("*.py"),
        ROOT / "tests/oracle.py",
        ROOT / "tests/literal.py",
    ]:
        assert not [name for name in imports(path) if name.split(".")[0] == "basketry"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_run(page, tmp_path):
    """Every `sh` and `python` block, in order. Blocks marked `console` need more than is here."""
    text = page.read_text("utf-8")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell, python = (
        "\n".join(re.findall(rf"```{kind}\n(.*?)```", text, re.DOTALL)) for kind in ("sh", "python")
    )
    shell = re.sub(r"(?m)^uv run (pytest.*)?", "", shell)
    for program in (["bash", "-ec", shell], [sys.executable, "-c", python]):
        done = subprocess.run(
            program, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists()


def test_every_option_and_measure_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    groups = options.Reading, options.ItemsetOptions, options.RuleOptions, options.Running
    for name in [f.name for group in groups for f in dataclasses.fields(group)] + list(
        options.EXTRA_MEASURES
    ):
        assert f"`{name}" in text or flag(name) in text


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
