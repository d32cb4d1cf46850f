"""Whole jobs against what people do today.

    uv run --group benchmarks benchmarks/whole_jobs.py orders FILE BASKET ITEM SUPPORT
    uv run --group benchmarks benchmarks/whole_jobs.py orders T10.I4.D2M basket item 0.001
    uv run --group benchmarks benchmarks/whole_jobs.py mlxtend FILE SUPPORT

`orders` times the process from a long CSV file to a CSV of rules, against pandas with pyfim.
`mlxtend` times one-hot frame to rules, against the faster of mlxtend's two miners.
"""

import importlib
import os
import sys
import tracemalloc

import numpy as np
import pyarrow as pa
from measure import COMMAND, as_file, best_of, header, row, run, scratch
from peers import one_hot
from wide_data import long_table

PANDAS_AND_PYFIM = """
import gc, sys, fim, numpy as np, pandas as pd
gc.disable()
path, basket, item, support, output = sys.argv[1:]
rows = pd.read_csv(path, usecols=[basket, item], engine="pyarrow", dtype_backend="pyarrow").dropna()
keys, (codes, labels) = pd.factorize(rows[basket])[0], pd.factorize(rows[item])
codes, ends = codes[np.argsort(keys, kind="stable")].tolist(), np.bincount(keys).cumsum().tolist()
baskets = [codes[start:end] for start, end in zip([0, *ends], ends)]
options = dict(target="r", conf=50, zmin=2, mode="o", report="acl")
found = fim.eclat(baskets, supp=100 * float(support), **options)
labels = labels.tolist()
pd.DataFrame([(labels[r[0]], [labels[i] for i in r[1]], *r[2:]) for r in found]).to_csv(output)
"""


def orders(name, basket, item, support):
    import pyarrow.csv

    with scratch() as folder:
        if not os.path.exists(path := name):
            pyarrow.csv.write_csv(long_table(as_file(name, folder)), path := f"{folder}/long.csv")
        flags = [
            "--basket",
            basket,
            "--item",
            item,
            "--min-support",
            support,
            "--max-consequent",
            1,
        ]
        ours = min(run(*COMMAND, "rules", path, *flags, "-o", f"{folder}/a.csv") for _ in range(3))
        script = (
            sys.executable,
            "-c",
            PANDAS_AND_PYFIM,
            path,
            basket,
            item,
            support,
            f"{folder}/b.csv",
        )
        theirs = min(run(*script) for _ in range(2))
    header("Orders", "basketry, s", "MB", "pandas and pyfim, s", "MB", "Ratio")
    row(os.path.basename(name), *ours[:2], *theirs[:2], theirs.seconds / ours.seconds)


def mlxtend(path, support):
    with open(path) as lines:
        baskets = [line.strip().split("," if path.endswith(".csv") else None) for line in lines]
    frame = one_hot(baskets)

    def job(module, miner):
        functions = importlib.import_module(module)
        return lambda: functions.association_rules(
            getattr(functions, miner)(frame, float(support), use_colnames=True), min_threshold=0.5
        )

    def peak(call):
        """Python's and NumPy's peak, and all that Arrow's pool has ever held."""
        tracemalloc.start()
        call()
        traced = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return traced / 1e6

    ours, rules = best_of(7, layer := job("basketry.mlxtend", "fpgrowth"))
    pooled = pa.default_memory_pool().max_memory() / 1e6
    miners = [
        "fpgrowth",
        *(["apriori"] if np.prod(frame.shape) < 1e7 else []),
    ]  # else out of memory
    theirs, miner = min((best_of(2, job("mlxtend.frequent_patterns", m))[0], m) for m in miners)
    header("Frame", "Rules", "basketry, s", "MB", f"mlxtend {miner}, s", "MB", "Ratio")
    other = peak(job("mlxtend.frequent_patterns", miner))
    row(
        os.path.basename(path), len(rules), ours, peak(layer) + pooled, theirs, other, theirs / ours
    )


if __name__ == "__main__":
    {"orders": orders, "mlxtend": mlxtend}[sys.argv[1]](*sys.argv[2:])
