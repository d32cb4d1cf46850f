"""Synthetic baskets, named as in the papers: T10.I4.D100K.N1000."""

import re
from typing import IO, NamedTuple

import numpy as np

from basketry.common import arrays
from basketry.common.errors import BasketryError
from basketry.common.options import Running
from basketry.data.kernels.quest import Quest, write_transactions
from basketry.native.kernels.memory import Buffer
from basketry.runtime.run import start
from basketry_workers import Context, Handle

DEFAULTS = {"N": 1000.0, "L": 2000.0}
MOST = {"T": 10_000, "I": 1000, "D": 2**31 - 2, "N": 100_000_000, "L": 1_000_000}
CORRELATION = 0.5  # the mean share of a pattern that comes from the one before
CORRUPTION_MEAN, CORRUPTION_VARIANCE, MOST_CORRUPTION = 0.5, 0.1, 0.99
ITEMS_PER_TASK = 1 << 20


class Model(NamedTuple):
    size: float
    distinct: int
    patterns: dict[str, np.ndarray]


def parse_name(name: str) -> dict[str, float]:
    part = r"([TIDNL])(\d+(?:\.\d+)?)([KM]?)\.?"
    found = re.findall(part, str(name).upper())
    parameters = DEFAULTS | {
        k: float(n) * {"": 1, "K": 1e3, "M": 1e6}[unit] for k, n, unit in found
    }
    if not re.fullmatch(f"({part})+", str(name).upper()) or len(parameters) < len(MOST):
        raise BasketryError(
            f"{name!r} is not a name such as T10.I4.D100K.N1000 (T, I and D are needed)."
        )
    for letter, value in parameters.items():
        if not 1 <= value <= MOST[letter]:
            raise BasketryError(f"{letter} in {name!r} must be from 1 to {MOST[letter]:,}.")
    return parameters


def _patterns(
    random: np.random.Generator, size: float, items: int, count: int
) -> dict[str, np.ndarray]:
    """The potentially large itemsets, with their weights and corruption levels."""
    patterns = [np.zeros(0, np.int64)]
    for length in np.minimum(1 + random.poisson(size - 1, count), items):
        inherited = min(round(length * random.exponential(CORRELATION)), length, len(patterns[-1]))
        kept = random.permutation(patterns[-1])[:inherited]
        fresh = random.choice(items, length, replace=False)
        patterns.append(np.array(list(dict.fromkeys([*kept.tolist(), *fresh.tolist()]))[:length]))
    weights = np.cumsum(random.exponential(1, count))
    corruption = random.normal(CORRUPTION_MEAN, CORRUPTION_VARIANCE**0.5, count)
    return {
        "offsets": arrays.offsets_of(np.array(list(map(len, patterns[1:]))), np.int64),
        "items": np.concatenate(patterns).astype(np.int32),
        "weights": weights / weights[-1],
        "corruption": corruption.clip(0, MOST_CORRUPTION),
    }


def write_baskets(file: IO[bytes], parameters: dict[str, float], seed: int) -> None:
    size, baskets, items = parameters["T"], round(parameters["D"]), round(parameters["N"])
    patterns = _patterns(
        np.random.default_rng(seed), parameters["I"], items, round(parameters["L"])
    )
    step = round(ITEMS_PER_TASK / size)
    with start(Running()) as run:
        model = run.pool.share(Model(size, items, patterns))
        calls = [
            (model, (seed, first + 1), min(step, baskets - first))
            for first in range(0, baskets, step)
        ]
        for outcome in run.map("generate", generate_part, calls):
            file.write(outcome.value)


def generate_part(
    _context: Context, shared: Handle, seed: tuple[int, int], baskets: int
) -> np.ndarray:
    size, items, patterns = shared.get()
    random = np.random.default_rng(seed)
    quest = Quest(**patterns, state=int(random.integers(2**63)), holder=np.zeros(items, np.int32))
    quest.pattern = np.empty(np.diff(patterns["offsets"]).max(), np.int32)
    quest.unsorted, quest.ordered, quest.text = Buffer(), Buffer(), Buffer()
    written = write_transactions(quest, 1 + random.poisson(size - 1, baskets))
    return quest.text.view(np.uint8, written)
