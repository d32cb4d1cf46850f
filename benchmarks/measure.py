"""What the benchmarks share: timing calls and processes, and printing Markdown tables."""

import logging
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import basketry

logging.getLogger("basketry").setLevel(logging.ERROR)
COMMAND = [sys.executable, "-m", "basketry"]
# Starts a process from a small one, because Linux counts a parent's memory in its child's peak.
WRAPPER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
seconds = time.perf_counter() - start
print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""


class Finished(NamedTuple):
    seconds: float
    megabytes: float
    output: str | None  # none after a refusal


def run(*words, timeout=None, may_refuse=False, **variables):
    words = [
        sys.executable,
        "-c",
        WRAPPER,
        *(["timeout", str(timeout)] if timeout else []),
        *map(str, words),
    ]
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | variables)
    if done.returncode and not (may_refuse and "\nError: " in f"\n{done.stderr}"):
        raise ChildProcessError(done.stderr[-2000:])
    seconds, peak = map(float, done.stderr.split()[-2:])
    output = None if done.returncode else done.stdout
    return Finished(seconds, peak / 1e6 * (1 if sys.platform == "darwin" else 1024), output)


def best_of(runs, call):
    """The shortest time, which noise inflates least, and the last result."""
    seconds = []
    for _ in range(runs):
        result, start = None, time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def scratch():
    return tempfile.TemporaryDirectory(prefix="basketry-benchmark-")


def as_file(name, folder):
    """A file as it is, or a generated one for a name such as T10.I4.D100K."""
    if os.path.exists(name):
        return os.path.abspath(name)
    basketry.generate(name, seed=7, output=(path := os.path.join(folder, f"{name}.dat")))
    return path


def read_lists(path):
    with open(path) as lines:
        return [[int(item) for item in line.split()] for line in lines]


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    shown = (
        f"{cell:,.0f}" if cell >= 1000 else f"{cell:.3g}"
        for cell in cells
        if not isinstance(cell, str)
    )
    print(
        "|",
        " | ".join(cell if isinstance(cell, str) else next(shown) for cell in cells),
        "|",
        flush=True,
    )
