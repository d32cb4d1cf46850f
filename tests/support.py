"""Inputs for the tests, and results in the oracle's form."""

import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import strategies as st

import basketry

ROOT = Path(__file__).parents[1]
CAFE = ROOT / "examples" / "cafe.csv"
ORDERS = {"basket": "order", "item": "product"}
COMMAND = [sys.executable, "-m", "basketry"]
WAYS = ["whole", "split", "pickled", "merged", "crews", "spilled", "cramped"]


def letters(text):
    """`pq*7 r` is seven baskets of p and q, and one of r."""
    parts = [part.partition("*") for part in text.split()]
    return [list(items) for items, _, times in parts for _ in range(int(times or 1))]


def dense(seed, size, items):
    chance = random.Random(seed)
    shares = [chance.choice([0.2, 0.5, 0.8, 0.95, 1]) for _ in range(items)]
    return [[i for i in range(items) if chance.random() < shares[i]] for _ in range(size)]


def sparse(seed, size, items, longest=6):
    chance = random.Random(seed)
    lengths = [chance.randint(0, longest) for _ in range(size)]
    return [[int(items * chance.random() ** 2) for _ in range(length)] for length in lengths]


seeds = st.integers(0, 10_000)
any_baskets = st.one_of(
    st.lists(st.lists(st.integers(-2, 6), max_size=6), min_size=1, max_size=12),
    st.lists(st.lists(st.sampled_from("abcdeé"), max_size=5), min_size=1, max_size=12),
    st.builds(dense, seeds, st.sampled_from([20, 70, 300]), st.integers(3, 7)),
    st.builds(
        sparse, seeds, st.sampled_from([40, 150]), st.sampled_from([20, 70, 150]), st.just(5)
    ),
).filter(any)


def items_of(baskets):
    return sorted({item for basket in baskets for item in basket})


def itemset_rows(result):
    rows = [(tuple(row["items"]), row["count"]) for row in result]
    return sorted(rows, key=lambda row: (-row[1], len(row[0]), row[0]))


def rule_rows(result):
    names = "count", "antecedent_count", "consequent_count"
    return sorted(
        (tuple(row["antecedent"]), tuple(row["consequent"]), *map(row.get, names)) for row in result
    )


def found(data, **options):
    """Every itemset, as its items joined, with its count."""
    sets = basketry.mine_itemsets(data, **{"min_count": 1, **options})
    return {" ".join(map(str, row["items"])): row["count"] for row in sets}


def command(*arguments, **settings):
    words = [*COMMAND, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, timeout=300, **settings)


def items(source, **options):
    return found(source, max_length=1, **options)


def suggestions(source, **options):
    with pytest.raises(basketry.BasketryError) as refusal:
        items(source, **options)
    ways = re.findall(r"\n  (.*?)  if ", str(refusal.value))
    return str(refusal.value), [options | eval(f"dict({way})") for way in ways]
