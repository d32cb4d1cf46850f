"""basketry beside pyfim, rusket, mlxtend and efficient-apriori.

    uv run --group benchmarks benchmarks/peers.py [FILE:MIN_COUNT...]

A FILE has one basket of integers a line, or is a name such as T10.I4.D100K to generate. Each
contender gets its favourite input ready made, and a process of its own, and lists every itemset.
"""

import argparse
import gc
import sys

from measure import as_file, best_of, header, read_lists, row, run, scratch

from basketry.native.processor import has_feature

CASES = ["T10.I4.D100K:100", "T10.I4.D100K:10", "T20.I6.D200K.N5000:100", "T25.I10.D20K.N100:800"]
WITHOUT_AVX512 = "basketry, AVX2"
CONTENDERS = [
    "basketry",
    *[WITHOUT_AVX512] * has_feature("avx512f"),
    "pyfim eclat",
    "pyfim fpgrowth",
    "rusket",
    "mlxtend",
    "efficient-apriori",
]
PATIENCE = 15  # seconds for a contender's whole process


def one_hot(baskets):
    import pandas as pd

    from basketry.mlxtend import TransactionEncoder

    encoder = TransactionEncoder()
    matrix = encoder.fit_transform(baskets, sparse=True)
    columns = list(map(str, encoder.columns_))
    if matrix.shape[1] < 200:
        return pd.DataFrame(matrix.toarray(), columns=columns)
    frame = pd.DataFrame.sparse.from_spmatrix(matrix.astype("uint8"), columns=columns)
    return frame.astype(pd.SparseDtype(bool, False))


def prepared(name, baskets, min_count):
    """A call that returns the number of itemsets."""
    support = (min_count - 0.5) / len(baskets)
    if name.startswith("basketry"):
        import basketry

        return lambda: len(basketry.mine_itemsets(baskets, min_count=min_count).to_arrow())
    gc.disable()
    if name.startswith("pyfim"):
        import fim

        padded = [*baskets, []]  # pyfim omits an item that is in every basket
        return lambda: len(getattr(fim, name.split()[1])(padded, supp=-min_count))
    if name == "efficient-apriori":
        from efficient_apriori.itemsets import itemsets_from_transactions

        return lambda: sum(map(len, itemsets_from_transactions(baskets, support, 99)[0].values()))
    frame = one_hot(baskets)
    if name == "rusket":
        import rusket

        return lambda: len(rusket.mine(frame, support))
    from mlxtend.frequent_patterns import fpgrowth

    return lambda: len(fpgrowth(frame, support))


def compare(case, folder):
    name, _, min_count = case.rpartition(":")
    path, seconds, counts = as_file(name, folder), {}, set()
    for contender in CONTENDERS:
        processor = {"NUMBA_CPU_NAME": "x86-64-v3"} if contender == WITHOUT_AVX512 else {}
        try:
            timing = run(
                sys.executable,
                __file__,
                "--as",
                contender,
                f"{path}:{min_count}",
                timeout=PATIENCE,
                **processor,
            )
        except ChildProcessError as error:
            if "ModuleNotFoundError" in str(error):
                raise
            continue
        seconds[contender] = float(timing.output.split()[-2])
        counts.add(int(timing.output.split()[-1]))
    assert len(counts) == 1, f"the contenders disagree: {counts}"
    ours = seconds.pop("basketry")
    ratios = [
        f"{float(f'{seconds[c] / ours:.2g}'):g}x" if c in seconds else "gave up"
        for c in CONTENDERS[1:]
    ]
    row(f"{name.rpartition('/')[2]} at {min_count}", counts.pop(), ours, *ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--as", dest="contender", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.contender:
        path, _, least = arguments.cases[0].rpartition(":")
        call = prepared(arguments.contender, read_lists(path), int(least))
        print(*best_of(1 if arguments.contender in CONTENDERS[-2:] else 5, call))
    else:
        header("Data and count", "Itemsets", "basketry, s", *CONTENDERS[1:])
        with scratch() as folder:
            for each in arguments.cases:
                compare(each, folder)
