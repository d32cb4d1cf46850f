"""Each command's peak memory under a budget, with few workers and with many.

    uv run --group benchmarks benchmarks/budget.py [--memory 400MB] [WORD...]

A command may also refuse. With words, only the jobs whose names hold one are run.
"""

import argparse
import contextlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from measure import COMMAND, header, row, run, scratch

import basketry

JOBS = {
    "count, 5M baskets": "itemsets large.dat --min-support 0.0005 --count",
    "count at a low threshold": "itemsets medium.dat --min-count 5 --count",
    "itemsets to CSV": "itemsets dense.dat --min-count 60 -o out.csv",
    "top 2,000,000": "itemsets dense.dat --top 2000000 -o out.parquet",
    "top 200,000": "itemsets dense.dat --top 200000 -o out.parquet",
    "generators": "itemsets dense.dat --min-count 40 --kind generators -o out.parquet",
    "rules to a folder": "rules dense.dat --min-count 450 -o out/",
    "rules to JSON Lines": "rules dense.dat --min-count 720 -o out.jsonl",
    "rules to a report": "rules dense.dat --min-count 720 -o out.html",
    "too many rules": "rules dense.dat --min-count 20 -o out.parquet",
    "long text items": "rules texts.csv --min-count 820 -o out.csv",
    "long text itemsets": "itemsets texts.csv --min-count 400 -o out.csv",
    "table of floats": "rules floats.csv --layout table --min-support 0.01 -o out.csv",
    "shuffled lines, text keys": "rules lines.csv --min-support 0.001 -o out.csv",
    "having": "rules lines.csv --having count(*)>3 --min-support 0.001 -o out.csv",
    "apriori": "itemsets medium.dat --min-support 0.001 --algorithm apriori -o out.csv",
    "seq": "itemsets medium.dat --min-support 0.001 --algorithm seq -o out.csv",
    "info": "info large.dat",
    "encode": "encode large.dat -o out.bsk",
    "recommend": "recommend rules.parquet --baskets medium.dat -o out.csv",
    "recommend, text keys": "recommend rules.parquet --baskets lines.csv -o out.parquet",
    "recount": "recount rules.parquet medium.dat -o out.parquet",
    "evaluate": "evaluate rules.parquet medium.dat",
    "recount, many rules": "recount many.parquet dense.dat -o out.parquet",
    "evaluate, many rules": "evaluate many.parquet dense.dat",
}


def make_inputs(folder):
    names = {"large": "T10.I4.D5000K.N10000", "medium": "T10.I4.D1000K.N2000"}
    for name, shape in (names | {"dense": "T25.I10.D20K.N200.L500"}).items():
        basketry.generate(shape, output=folder / f"{name}.dat")
    basketry.mine_rules(folder / "medium.dat", min_count=1100, output=folder / "rules.parquet")
    basketry.mine_rules(folder / "dense.dat", min_count=720, output=folder / "many.parquet")
    chance = np.random.default_rng(1)
    floats = {f"x{at}": chance.normal(size=1_500_000) for at in range(8)}
    pyarrow.csv.write_csv(pa.table(floats), folder / "floats.csv")
    for name, source, spell in (("lines", "medium", str), ("texts", "dense", lambda n: n * 100)):
        rows = [
            f"order-{number:08},{spell(item)}{'x' * (name == 'texts')}\n"
            for number, line in enumerate((folder / f"{source}.dat").read_text().splitlines())
            for item in line.split()
        ]
        chance.shuffle(rows)
        (folder / f"{name}.csv").write_text("basket,item\n" + "".join(rows))


def outcome(words):
    """Seconds, the peak in MB, and how it ended."""
    done = run(*COMMAND, *words, may_refuse=True)
    return done.seconds, done.megabytes, "refused" if done.output is None else ""


def report(memory, words):
    header("Job", "2 workers, s", "MB", "32 workers, s", "MB", "")
    for name, job in JOBS.items():
        if not words or any(word in name for word in words):
            flags = (["--memory", memory, "--workers", workers] for workers in ("2", "32"))
            few, many = (outcome(job.split() + own) for own in flags)
            row(name, *few[:2], *many[:2], few[2] or many[2])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--memory", default="400MB")
    arguments = parser.parse_args()
    with scratch() as folder:
        make_inputs(Path(folder))
        with contextlib.chdir(folder):
            report(arguments.memory, arguments.words)
