"""Every feature, through the command and through Python, at two sizes ten times apart.

    uv run benchmarks/wide.py [--baskets 100000] [--only TEXT]

The command is timed as a whole process, with its peak memory: the shorter of two runs. Python is
the shortest of three calls in one process.
"""

import argparse
import functools
import os
import sys

from measure import COMMAND, best_of, header, row, run, scratch

import basketry
from basketry.common.wording import flag

LONG = {"basket": "basket", "item": "item"}
ITEMS = {"min_support": 0.002, "max_length": 1}  # so that reading is all the work
SETS = {"min_support": 0.0002}
RULES = {"min_support": 0.0003}


def reading(file, **options):
    return "itemsets", file, ITEMS | options, "out.csv"


def sets(output="out.parquet", file="lines.dat", **options):
    return "itemsets", file, SETS | options, output


def rules(output="out.parquet", **options):
    return "rules", "lines.dat", RULES | options, output


def asking(what, output="out.parquet", **options):
    return what, "sales.parquet", LONG | options, output


MINING = {
    "read integer lines": reading("lines.dat"),
    "read text lines": reading("lines.csv"),
    "read SPMF": reading("spmf.txt"),
    "read JSON Lines": reading("lines.jsonl"),
    "read split cells": reading("split.csv", item="items", split="/"),
    "read long CSV": reading("long.csv", **LONG),
    "read long CSV, shuffled": reading("shuffled.csv", **LONG),
    "read long CSV, gzip": reading("long.csv.gz", **LONG),
    "read long CSV, where": reading("long.csv", **LONG, where="quantity > 0"),
    "read long CSV, label": reading("long.csv", basket="basket", item="code", label="item"),
    "read Parquet": reading("long.parquet", **LONG),
    "read Arrow": reading("long.arrow", **LONG),
    "read Excel (1/20 as many rows)": reading("long.xlsx", **LONG),
    "read one-hot CSV": reading("onehot.csv"),
    "read table CSV": reading("table.csv", layout="table"),
    "read ARFF": reading("table.arff"),
    "read store": reading("store.bsk"),
    **{
        f"algorithm {a}": sets(algorithm=a, min_support=0.001)
        for a in ("auto", "apriori", "classic-apriori", "seq")
    },
    **{f"kind {kind}": sets(kind=kind) for kind in ("all", "closed", "maximal", "generators")},
    "top 1,000 itemsets": sets(top=1000, min_length=2, min_support=None),
    "include": sets(include="1*"),
    "exclude": sets(exclude="1*"),
    "baskets of 300 items": sets(file="giants.dat", min_support=0.02),
    "as many items as baskets": sets(file="many.dat", min_support=None, min_count=2, max_length=2),
    "memory 400MB": sets(memory="400MB"),
    "rules, one consequent": rules(max_consequent=1),
    "rules, any consequents": rules(),
    "top 100 rules": rules(top=100, min_support=None),
    "consequent": rules(consequent="11*"),
    "antecedent": rules(antecedent="11*"),
    "non-redundant": rules(non_redundant=True),
    "significance": rules(significance=0.05),
    "all measures": rules(measures="all"),
    **{f"write {e}": rules(f"out{e}") for e in (".csv", ".jsonl", ".arrow", "/", ".html")},
    "write flat .csv": rules("out.csv", flat=True),
    "write .xlsx (top 10,000)": rules("out.xlsx", top=10_000),
    "findings": asking("findings"),
    "partners": asking("partners"),
    "join, parent": asking("rules", join="aisles.csv", parent="aisle", min_support=0.002),
    "value, top 100": asking("itemsets", value="price", by="value", top=100),
    "per, 1,000 segments": asking("rules", per="store", min_count=3, max_length=3),
    "per, findings": asking("findings", per="store"),
    "per, top 3": asking("rules", per="store", top=3),
    "compare": asking("compare", first="store < 500", min_support=0.001),
    "next": asking("next", customer="customer", time="basket", min_count=20, min_confidence=0.05),
    "rules from itemsets": ("rules", "sets.parquet", {}, "out.parquet"),
    "holding": asking("holding", "out.csv", include="product number 11*"),
}
FORMS = {
    "lists": {},
    "text lists": {},
    "pandas": LONG,
    "Polars": LONG,
    "SciPy": {},
    "one-hot frame": {},
}
USING = {
    "recommend for every basket": (
        ["recommend", "rules.parquet", "--baskets", "lines.dat", "-o", "o.arrow"],
        lambda r: r.recommend(basketry.read("lines.dat")),
    ),
    "recount": (
        ["recount", "rules.parquet", "lines.dat", "-o", "o.arrow"],
        lambda r: r.recount("lines.dat"),
    ),
    "evaluate": (["evaluate", "rules.parquet", "lines.dat"], lambda r: r.evaluate("lines.dat")),
    "info": (["info", "lines.dat"], lambda _: basketry.read("lines.dat").info()),
    "encode": (
        ["encode", "lines.dat", "-o", "o.bsk"],
        lambda _: basketry.encode("lines.dat", "o.bsk"),
    ),
}
NAMES = [*MINING, *USING, *(f"read {form}" for form in FORMS), "mlxtend layer"]


def python_call(name):
    if name in MINING:
        what, file, options, output = MINING[name]
        function = getattr(basketry, f"mine_{what}", None) or getattr(basketry, what)
        return functools.partial(function, file, output=output, **options)
    if name in USING:
        return functools.partial(USING[name][1], basketry.load("rules.parquet"))
    from wide_data import in_memory

    if name == "mlxtend layer":
        from basketry.mlxtend import association_rules, fpgrowth

        frame = in_memory("one-hot frame")
        return lambda: association_rules(fpgrowth(frame, 0.0001), min_threshold=0.05)
    form = name.removeprefix("read ")
    return functools.partial(basketry.read, in_memory(form), **FORMS[form])


def command_line(name):
    if name not in MINING:
        return USING[name][0] if name in USING else None
    what, file, options, output = MINING[name]
    flags = [[flag(n)] + [value] * (value is not True) for n, value in options.items() if value]
    return [what, file, "-o", output, *(word for words in flags for word in words)]


def start_up(folder):
    with open(f"{folder}/ten.csv", "w") as file:
        file.write("tea,bun\ntea\n" * 5)
    arguments = *COMMAND, "rules", f"{folder}/ten.csv", "--min-count", 1
    header("Start-up, on ten baskets", "s", "MB")
    row("first run, compiling", *run(*arguments, BASKETRY_CACHE=f"{folder}/cache")[:2])
    row("later run", *min(run(*arguments) for _ in range(5))[:2])
    row("`--help`", *min(run(*COMMAND, "--help") for _ in range(5))[:2])
    row(
        "`import numba, pyarrow`",
        *min(run(sys.executable, "-c", "import numba, pyarrow") for _ in range(5))[:2],
    )


def main(size, only):
    from wide_data import write_all

    with scratch() as small, scratch() as large:
        for folder, baskets in ((small, size), (large, 10 * size)):
            write_all(folder, baskets)
            basketry.mine_rules(f"{folder}/lines.dat", **RULES, output=f"{folder}/rules.parquet")
            basketry.mine_itemsets(f"{folder}/lines.dat", **RULES, output=f"{folder}/sets.parquet")
        header("Feature", "Command, s", "10x", "Peak, MB", "10x", "Python, s", "10x")
        for name in (name for name in NAMES if only in name):
            inside = run(
                sys.executable, os.path.abspath(__file__), "--call", name, small, large
            ).output.split()
            cells = ["", "", "", ""]
            for at, folder in enumerate((small, large) if command_line(name) else ()):
                os.chdir(folder)
                cells[at], cells[at + 2], _ = min(
                    run(*COMMAND, *command_line(name)) for _ in range(2)
                )
            row(name, *cells, *map(float, inside))
        if only in "start-up":
            start_up(small)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baskets", type=int, default=100_000)
    parser.add_argument("--only", default="")
    parser.add_argument("--call", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.call:
        main(arguments.baskets, arguments.only)
    for place in (arguments.call or [])[1:]:
        os.chdir(place)
        print(best_of(3, python_call(arguments.call[0]))[0])
