"""How a run would scale, projected from the times and sizes of its tasks on this machine.

    uv run benchmarks/scaling.py [FILE-OR-NAME] [--support 0.0005] [--ray]

The run is planned as for 64 workers that share no memory, and executed on local threads. Its tasks
are then dealt out, in order and phase by phase, to 8, 64 and 512 workers. With --ray, it is instead
run on a private Ray, beside the threads.
"""

import argparse
import heapq
import itertools
import json
import os
import subprocess
import sys
import time
from unittest import mock

from measure import COMMAND, as_file, header, row, scratch

import basketry
from basketry_workers import machine
from basketry_workers.local import ThreadPool

PLANNED_WORKERS = 64
RUNS = 3  # each task counts with its shortest time
NETWORK = 1.25e9 / 16  # bytes a second for each worker: 16 of them share 10 Gbit/s
OBJECT_SECONDS = 1e-4  # what the driver is assumed to spend on each object that Ray tracks
# One process holds the whole cluster's data here, and a virtual machine's fresh pages are slow and
# erratic. So the allocators keep their pages from one run to the next.
KEEP_PAGES = {
    "MIMALLOC_PURGE_DELAY": "-1",
    "MALLOC_TRIM_THRESHOLD_": str(2**40),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_ARENA_MAX": "1",
}


class Rehearsal(ThreadPool):
    """Plans as a cluster does, and notes when the driver has given it nothing to do."""

    shares_memory = False
    task_bytes = 1_500_000_000

    def __init__(self, store):
        store.budget = 2**62  # the cluster has room for it all
        super().__init__(store, machine.usable_cores())
        self.workers, self.spans, self.objects = PLANNED_WORKERS, [], 0

    def submit(self, task, arguments):
        start, wait = time.perf_counter(), super().submit(task, arguments)

        def outcome():
            done = wait()
            self.spans.append((start, time.perf_counter()))
            self.objects += len(done.kept)
            return done

        return outcome

    def busy_seconds(self):
        total, covered = 0, 0
        for start, end in sorted(self.spans):
            total, covered = total + max(0, end - max(start, covered)), max(end, covered)
        return total


def makespan(seconds, workers):
    free_at = [0.0] * workers
    for task in seconds:
        heapq.heapreplace(free_at, free_at[0] + task)
    return max(free_at)


def rehearse(path, support):
    """The tasks' names and seconds, the serial seconds, and the bytes and objects sent."""
    pools = []
    with mock.patch(
        "basketry.runtime.run.open_pool",
        lambda _, store: pools.append(Rehearsal(store)) or pools[-1],
    ):
        stats = basketry.mine_itemsets(path, min_support=support).stats
    (pool,) = pools
    serial = stats["seconds"]["total"] - pool.busy_seconds()
    return pool.records, serial, stats["bytes_shuffled"], pool.objects


def project(path, support):
    runs, serials, (shuffled, *_), (kept, *_) = zip(
        *(rehearse(path, support) for _ in range(RUNS)), strict=True
    )
    records = [min(same, key=lambda record: record.seconds) for same in zip(*runs, strict=True)]
    phases = [
        (name, [record.seconds for record in own])
        for name, own in itertools.groupby(records, lambda record: record.name)
    ]
    work, serial = sum(record.seconds for record in records), min(serials)
    header("Phase", "Tasks", "Work, s", "Largest task, s")
    for name, seconds in phases:
        row(name, len(seconds), sum(seconds), max(seconds))
    print(f"\nSerial: {serial:.3f} s. Shuffled: {shuffled / 1e9:.2f} GB in {kept:,} objects.")
    header(
        "Workers",
        "Tasks and serial share, s",
        "Efficiency",
        "Network, s",
        "Objects, s",
        "Largest limit",
    )
    for workers in (8, 64, 512):
        tasks = sum(makespan(seconds, workers) for _, seconds in phases)
        network, objects = (
            shuffled / NETWORK / workers,
            kept * OBJECT_SECONDS,
        )
        limits = {
            "the work": work / workers,
            "the largest tasks": tasks - work / workers,
            "the serial share": serial,
            "the network": network,
            "tracking objects": objects,
        }
        efficiency = f"{(work + serial) / workers / (tasks + serial):.0%}"
        row(workers, tasks + serial, efficiency, network, objects, max(limits, key=limits.get))


def against_threads(path, support):
    header("Pool", "Seconds, start-up aside", "Driver's peak, MB")
    for name, flags in (("threads", []), ("Ray", ["--cluster", "local"])):
        arguments = "itemsets", path, "--min-support", support, "--count", "--stats", *flags
        notes = subprocess.run(
            [*COMMAND, *map(str, arguments)], capture_output=True, text=True
        ).stderr
        stats = json.loads(notes[notes.index("{") :])
        row(name, stats["seconds"]["total"], stats["peak_memory"] / 1e6)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="T10.I4.D20000K.N10000")
    parser.add_argument("--support", type=float, default=0.0005)
    parser.add_argument("--ray", action="store_true")
    arguments = parser.parse_args()
    if not (arguments.ray or KEEP_PAGES.items() <= os.environ.items()):
        os.execve(sys.executable, sys.orig_argv, os.environ | KEEP_PAGES)
    with scratch() as folder:
        (against_threads if arguments.ray else project)(
            as_file(arguments.data, folder), arguments.support
        )
