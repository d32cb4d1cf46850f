"""Time and peak memory of each business question, at dunnhumby's size and ten times that.

    uv run --group benchmarks benchmarks/business.py TRANSACTIONS.parquet PRODUCTS.parquet

The files are those of The Complete Journey. Each copy has baskets and households of its own.
"""

import shlex
import sys
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
from measure import COMMAND, header, row, run, scratch

PAIRS = "--min-support 0.002 --min-confidence 0.1 --max-length 2"
JOBS = {
    "`join`": f"rules {PAIRS}",
    "`value`, the top 100": "itemsets --value sales_value --by value --min-length 2 --top 100",
    "`per` store": "rules --per store_id --min-count 50 --max-length 2",
    "`per` household": "rules --per household_id --min-count 10 --max-length 2",
    "`parent`": f"rules --parent department {PAIRS}",
    "`compare`": "compare --first 'week <= 26' --min-support 0.002",
    "`next`": f"next --customer household_id --time transaction_timestamp {PAIRS}",
}


def repeated(path, folder, copies):
    table = pq.read_table(path)
    with pq.ParquetWriter(larger := Path(folder, "larger.parquet"), table.schema) as writer:
        for copy in range(copies):
            own = table
            for name in ("basket_id", "household_id"):
                moved = pc.add(table[name], copy * (pc.max(table[name]).as_py() + 1))
                own = own.set_column(own.column_names.index(name), name, moved.cast(own[name].type))
            writer.write_table(own)
    return larger


if __name__ == "__main__":
    lines, products = sys.argv[1:]
    reading = "--basket", "basket_id", "--item", "product_type", "--join", products
    with scratch() as folder:
        larger = repeated(lines, folder, 10)
        header("Question", "s", "MB", "10x, s", "10x, MB")
        for name, job in JOBS.items():
            words = *COMMAND, *shlex.split(job), *reading, "-o", Path(folder, "out.parquet")
            _, small, large = (run(*words, path) for path in (lines, lines, larger))
            row(name, *small[:2], *large[:2])
