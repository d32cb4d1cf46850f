"""The experiments of both papers, with `auto` beside them. Draws the figures of docs/papers.md.

    uv run --group benchmarks benchmarks/papers.py

One worker, on baskets that are loaded already; the shortest of five runs.
"""

import functools
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import LogLocator, NullFormatter
from measure import best_of, header, row

import basketry

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SECOND_PAPER = {"Apriori": "classic-apriori", "Seq": "seq", "auto": "auto"}
MARKERS = "os^Dv*"


@functools.lru_cache(1)
def data(name):
    baskets = basketry.generate(name, seed=1)
    len(baskets)
    return baskets


def timed(name, support, algorithm, **options):
    mine = functools.partial(basketry.mine_itemsets, data(name), min_support=support, workers=1)
    return best_of(5, lambda: mine(algorithm=algorithm, **options))


def panel(axes, title, across, up, points, log=False):
    """`points` maps each x to the value of each line."""
    lines = list(next(iter(points.values())))
    header(f"{title}: {up}", *lines)
    for x, values in points.items():
        row(f"{across} {x}", *values.values())
    for line, marker in zip(lines, MARKERS, strict=False):
        axes.plot(
            list(points), [values[line] for values in points.values()], marker=marker, label=line
        )
    axes.set(title=title, xlabel=across, ylabel=up, yscale="log" if log else "linear")
    if log:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set_xticks(list(points))
    axes.set_ylim(bottom=None if log else 0)
    axes.legend(fontsize="small")


def first_paper(share, size, variants):
    def reading_share(thousands):
        seconds, sets = timed(f"T10.I4.D{thousands}K", 0.005, "classic-apriori")
        return {"classic-apriori": 100 * sets.stats["seconds_rereading"] / seconds}

    def sizes(thousands):
        few, many = (
            data(f"T10.I4.D{thousands}K.N{items}").info()["encoded_bytes"] for items in (200, 1000)
        )
        lines = {"4 bytes an item": few["plain"]}
        for items, size in ((200, few), (1000, many)):
            lines |= {f"N{items}, {form}": size[form] for form in ("formula", "stored")}
        return {line: size / 1e6 for line, size in lines.items()}

    def by_variant(level):
        run = functools.partial(timed, "T10.I4.D100K.N200.L1000", 0.0025, max_length=level)
        decoders = {d: run("apriori", decoder=d)[0] for d in ("basic", "binary", "log")}
        return {"conventional": run("classic-apriori")[0], **decoders, "auto": run("auto")[0]}

    panel(
        share,
        "Time in I/O",
        "thousand baskets",
        "%",
        {n: reading_share(n) for n in (100, 200, 400)},
    )
    panel(size, "Encoded size", "thousand baskets", "MB", {n: sizes(n) for n in (25, 50, 100)})
    panel(
        variants,
        "T10.I4.D100K.N200",
        "up to level",
        "seconds",
        {k: by_variant(k) for k in (2, 4, 6, 8)},
    )


def second_paper(by_pattern, by_support, others):
    def compare(name, support):
        return {
            line: timed(name, support, algorithm)[0] for line, algorithm in SECOND_PAPER.items()
        }

    def swapped(thousands):
        baskets = data(f"T10.I4.D{thousands}K")
        stats = basketry.mine_itemsets(
            baskets, min_support=0.005, algorithm="seq", workers=1, memory="1MB"
        ).stats
        plain = 4 * sum(baskets.item_counts()["count"].to_pylist())
        roomy = basketry.mine_itemsets(baskets, min_support=0.005, algorithm="seq", workers=1).stats
        return {
            "swapped under a tight budget": 100 * stats["bytes_spilled"] / plain,
            "one tree a leader, 2 bytes a number": 50 * roomy["tree_bytes"] / plain,
        }

    for at, size in enumerate((5, 10, 15)):
        points = {
            i: compare(f"T{size}.I{i}.D100K", 0.0025) for i in (2, 4, 6, 8, 12) if i <= size + 1
        }
        panel(
            by_pattern[at], f"T{size}.D100K at 0.25%", "pattern length", "seconds", points, log=True
        )
        points = {
            f"{100 * s:g}": compare(f"T{size}.I4.D100K", s) for s in (0.01, 0.005, 0.0025, 0.001)
        }
        panel(by_support[at], f"T{size}.I4.D100K", "support, %", "seconds", points, log=True)
    points = {n: compare(f"T10.I4.D{n}K", 0.005) for n in (100, 200, 300, 400)}
    panel(others[0], "T10.I4 at 0.5%", "thousand baskets", "seconds", points)
    panel(
        others[1],
        "Tree files",
        "thousand baskets",
        "% of the database",
        {n: swapped(n) for n in (100, 500, 2000)},
    )
    points = {size: compare(f"T{size}.I4.D100K", 0.005) for size in (5, 10, 15, 20)}
    panel(others[2], "I4.D100K at 0.5%", "basket length", "seconds", points, log=True)


if __name__ == "__main__":
    for name, rows, draw in (("bit-encoded-apriori", 1, first_paper), ("seq", 3, second_paper)):
        figure, grid = plt.subplots(rows, 3, figsize=(12, 3.4 * rows), layout="constrained")
        draw(*grid)
        figure.savefig(IMAGES / f"{name}.png", dpi=80)
