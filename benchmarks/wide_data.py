"""The inputs of wide.py: the same baskets in every format, and some awkward shapes."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import scipy.sparse
from measure import read_lists

import basketry


def long_table(path):
    baskets = read_lists(path)
    keys = np.repeat(np.arange(len(baskets)), list(map(len, baskets)))
    items = np.concatenate(baskets)
    names = pa.array([f"product number {item}" for item in range(items.max() + 1)])
    return pa.table(
        {"basket": keys, "item": names.take(items), "code": items, "quantity": keys % 5}
    )


def write_all(folder, size):
    folder, chance = Path(folder), np.random.default_rng(3)
    basketry.generate(f"T8.I3.D{size}.N2000.L1500", seed=3, output=folder / "lines.dat")
    basketry.generate(f"T300.I4.D{size // 50}.N20000.L20000", seed=3, output=folder / "giants.dat")
    basketry.generate(
        f"T8.I2.D{size}.N{2 * size}.L{size // 10}", seed=3, output=folder / "many.dat"
    )
    with open(folder / "many.dat", "a") as file:
        file.writelines(f"{item} {item + 1}\n" for item in range(0, size, 2))
    baskets, table = read_lists(folder / "lines.dat"), long_table(folder / "lines.dat")
    text = "".join(",".join(f"product number {i}" for i in basket) + "\n" for basket in baskets)
    (folder / "lines.csv").write_text(text)
    (folder / "lines.jsonl").write_text("".join(json.dumps(basket) + "\n" for basket in baskets))
    (folder / "spmf.txt").write_text("@ITEM=1=one\n" + (folder / "lines.dat").read_text())
    (folder / "split.csv").write_text("items\n" + text.replace(",", "/"))
    pyarrow.csv.write_csv(table, folder / "long.csv")
    pyarrow.csv.write_csv(table.take(chance.permutation(len(table))), folder / "shuffled.csv")
    with (
        open(folder / "long.csv", "rb") as plain,
        gzip.open(folder / "long.csv.gz", "wb", 1) as packed,
    ):
        shutil.copyfileobj(plain, packed)
    pq.write_table(table, folder / "long.parquet")
    keys, codes = (table[name].to_numpy() for name in ("basket", "code"))
    sales = {"store": keys % 1000, "customer": keys % (size // 10), "price": codes % 97 / 4}
    pq.write_table(
        pa.table(dict(zip(table.column_names, table.columns, strict=True)) | sales),
        folder / "sales.parquet",
    )
    aisles = "".join(f"{code},{code % 40}\n" for code in range(codes.max() + 1))
    (folder / "aisles.csv").write_text(f"code,aisle\n{aisles}")
    pyarrow.feather.write_feather(table, folder / "long.arrow")
    table[: size // 20].to_pandas().to_excel(folder / "long.xlsx", index=False)
    flags = pa.table({f"item {n}": (chance.random(size) < 0.05).astype(np.int8) for n in range(60)})
    pyarrow.csv.write_csv(flags, folder / "onehot.csv")
    records = {f"c{n}": chance.integers(0, 4, size) for n in range(8)}
    pyarrow.csv.write_csv(
        pa.table(records | {"age": chance.normal(40, 9, size).round(2)}), folder / "table.csv"
    )
    attributes = (
        "".join(f"@attribute c{n} {{0,1,2,3}}\n" for n in range(8)) + "@attribute age real\n"
    )
    rows = (folder / "table.csv").read_text().partition("\n")[2]
    (folder / "table.arff").write_text(f"@relation r\n{attributes}@data\n{rows}")
    basketry.encode(folder / "lines.dat", folder / "store.bsk")


def in_memory(form):
    """From the files in the working folder."""
    if form == "lists":
        return read_lists("lines.dat")
    if form == "text lists":
        return [line.split(",") for line in Path("lines.csv").read_text().splitlines()]
    if form == "one-hot frame":
        return pd.read_csv("onehot.csv").astype(bool)
    table = pq.read_table("long.parquet")
    if form == "SciPy":
        return scipy.sparse.csr_array((np.ones(len(table)), (table["basket"], table["code"])))
    if form == "Polars":
        import polars

        return polars.from_arrow(table)
    return table.to_pandas()
