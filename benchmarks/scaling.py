"""How a job of a billion baskets would scale: a projection, from costs measured on this machine.

    uv run benchmarks/scaling.py            the projection
    uv run benchmarks/scaling.py --ray      20 million baskets on a private Ray, beside the threads
    uv run benchmarks/scaling.py --check G  on a cluster of one-core hosts with links of G Gbit/s
                                            that share this machine: the model beside a real run

A sample is run as a cluster would plan it, one task after another. That gives each phase's work,
and the bytes that would cross the network. Ray's own costs come from tasks that do nothing.
"""

import argparse
import contextlib
import json
import math
import random
import subprocess
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

from measure import COMMAND, as_file, best_of, header, row, scratch

import basketry
from basketry.common.options import Running
from basketry.itemsets.auto.merging import FAN_IN, number_of_parts
from basketry.reading.flow import Reader
from basketry.runtime import exchange
from basketry.runtime.run import start
from basketry_workers import machine
from basketry_workers.local import InlinePool
from basketry_workers.ray.capacity import LARGEST_CREW

SUPPORT, BILLION, SAMPLE_HOSTS = 0.0005, 10**9, 4
NODE_CORES, NODE_GBITS, TASK_BYTES = 16, 10, 1_500_000_000
GROWING = ("read_pieces", "scatter_rows", "gather_buckets", "mine_part")  # with the data


class Cluster(NamedTuple):
    nodes: int
    crews: int
    crew: int
    gbits: float
    cores: int  # that really run


class Sample(NamedTuple):
    path: str
    baskets: int
    entries: int
    alone: float  # the seconds of one thread
    work: Counter  # seconds, by task
    sent: Counter  # bytes, by task
    held: int  # bytes to regroup
    stored: int  # bytes that tasks keep
    serial: float  # the driver's seconds


class Rehearsal(InlinePool):
    shares_memory, task_bytes, nodes, workers = False, TASK_BYTES, SAMPLE_HOSTS, SAMPLE_HOSTS

    def __init__(self, store):
        store.budget = 2**62
        super().__init__(store)
        self.sent, self.held, self.stored = Counter(), 0, 0

    def submit(self, task, arguments):
        wait = super().submit(task, arguments)
        for payload in (handle.get() for handle in wait().kept):
            self.stored += payload.nbytes * (task.__name__ in ("read_pieces", "gather_buckets"))
            if isinstance(payload, exchange.Parcel):
                self.held += payload.nbytes
                self.sent[task.__name__] += sum(len(buffer) for buffer, _ in payload.buffers)
            elif task.__name__ == "mine_part":
                self.sent[task.__name__] += payload.nbytes
        return wait


def mine(path, **running):
    return basketry.mine_itemsets(path, min_support=SUPPORT, **running)


def rehearse(path):
    alone, result = best_of(3, lambda: mine(path, workers=1))
    runs = []
    for _ in range(3):
        with mock.patch("basketry.runtime.run.open_pool") as opener:
            opener.side_effect = lambda _, store, __: runs.append(Rehearsal(store)) or runs[-1]
            seconds = mine(path).stats["seconds"]["total"]
        runs[-1].seconds = seconds
    pool, work = min(runs, key=lambda run: run.seconds), Counter()
    for record in pool.records:
        work[record.name] += record.seconds
    sizes = result.baskets, result.origin["entries"]
    return Sample(
        path, *sizes, alone, work, pool.sent, pool.held, pool.stored, pool.seconds - work.total()
    )


class Keeper:
    """A task that only keeps some objects. Workers cannot import this script."""

    __name__ = "keep"
    SOURCE = "lambda task, sizes: [task.keep(__import__('numpy').ones(n, 'u1')) for n in sizes]"

    def __reduce__(self):
        return eval, (self.SOURCE,)


def costs_of_ray(cluster):
    """Seconds: of a round trip, of the driver for a task and an object, and of storing 1 MB."""
    keep = Keeper()
    with start(Running(cluster=cluster)) as run:

        def seconds(tasks, objects, size=1):
            calls = [([size] * objects,)] * tasks
            return best_of(5, lambda: list(run.map("", keep, calls, 50)))[0]

        seconds(20, 0)
        trip, before = seconds(1, 0), time.process_time()
        seconds(200, 0)
        task, before = (time.process_time() - before) / 1000, time.process_time()
        seconds(2, 200)
        return trip, task, (time.process_time() - before) / 2000, seconds(1, 4, 25_000_000) / 100


def project(sample, baskets, cluster, costs):
    """Seconds by cause, and the number of objects. Nothing is taken to overlap."""
    scale, (trip, per_task, per_object, per_megabyte) = baskets / sample.baskets, costs
    workers = cluster.crews * cluster.crew
    pool = SimpleNamespace(**cluster._asdict(), expect=lambda _: workers, shares_memory=False)
    reader = Reader(run := SimpleNamespace(pool=pool, task_bytes=TASK_BYTES), None)

    def reading_tasks(size):
        pieces = size / reader.part_bytes(size)
        return math.ceil(pieces / (cluster.crew * reader._in_a_row if cluster.crew > 1 else 1))

    # Each phase: its work, its tasks, their objects, and the bytes that they send.
    tasks = reading_tasks(Path(sample.path).stat().st_size * scale)
    phases = [(sample.work["read_pieces"] * scale, tasks, tasks, 0)]
    if held := sample.held * scale:
        tasks, rounds, fan = exchange.shape_of(run, held, math.ceil(held / reader.part_bytes(held)))
        sent = sample.sent["scatter_rows"] * scale * (1 - 1 / cluster.nodes)
        phases += [(sample.work["scatter_rows"] * scale, tasks, tasks * fan, sent)] * rounds
        phases += [(sample.work["gather_buckets"] * scale, tasks, tasks, 0), (0, tasks, tasks, 0)]
    parts = number_of_parts(run, int(sample.entries * scale), int(SUPPORT * baskets))
    report = sample.sent["mine_part"] / SAMPLE_HOSTS
    phases.append((sample.work["mine_part"] * scale, parts, parts, parts * report))
    seconds, link = Counter(), cluster.gbits * 1e9 / 8
    for work, tasks, _, sent in phases:
        waves = math.ceil(tasks / cluster.crews)
        seconds["work"] += work / cluster.cores * waves * cluster.crews / tasks
        seconds["network"] += sent / cluster.nodes / link
        seconds["tasks and objects"] += waves * trip + tasks * per_task
    seconds["tasks and objects"] += sample.stored * scale / 1e6 * per_megabyte / cluster.cores
    objects = sum(own + 2 * tasks for _, tasks, own, _ in phases)
    seconds["tasks and objects"] += sum(own for _, _, own, _ in phases) * per_object
    # Each level of merging has a few reports in a row. The answer's own phases do not grow.
    levels, width = math.ceil(math.log(parts, FAN_IN)), min(parts, FAN_IN)
    seconds["network"] += levels * width * report / link
    seconds["planning and merging"] = levels * (trip + sample.serial * width / SAMPLE_HOSTS)
    for name in sample.work.keys() - GROWING:
        seconds["planning and merging"] += trip + sample.work[name] / 2
    return seconds, objects


def samples(folder):
    rows = as_file("T10.I4.D5000K.N10000", folder)
    with open(as_file("T10.I4.D1000K.N10000", folder)) as baskets:
        lines = [f"order-{n:08},{item}\n" for n, own in enumerate(baskets) for item in own.split()]
    random.Random(1).shuffle(lines)
    (shuffled := Path(folder, "lines.csv")).write_text("basket,item\n" + "".join(lines))
    del lines
    return {"a basket a line": rehearse(rows), "shuffled lines, text keys": rehearse(shuffled)}


CAUSES = "work", "network", "tasks and objects", "planning and merging"


def projection(folder):
    costs = costs_of_ray("local")
    print("A round trip, the driver's time for a task and an object, and storing 1 MB, in ms:")
    print(*(f"{1e3 * cost:.2f}" for cost in costs))
    header("Input", "Workers", "Objects", *(f"{c.capitalize()}, s" for c in CAUSES), "Efficiency")
    for name, sample in samples(folder).items():
        for workers in (64, 512):
            shape = workers // NODE_CORES, workers // LARGEST_CREW, LARGEST_CREW
            seconds, objects = project(sample, BILLION, Cluster(*shape, NODE_GBITS, workers), costs)
            ideal = sample.alone * BILLION / sample.baskets / workers
            efficiency = f"{ideal / seconds.total():.0%}"
            row(name, workers, objects, *map(seconds.__getitem__, CAUSES), efficiency)


def check(folder, gbits):
    from basketry_workers.ray.session import connected

    header("Input", "Model, s", "Run, s", "Model's objects", "Run's objects")
    measured = samples(folder)
    with connected("auto", 0, ["basketry"]):
        costs = costs_of_ray("auto")
        for name, sample in measured.items():
            seconds, result = best_of(3, lambda own=sample: mine(own.path, cluster="auto"))
            hosts = result.stats["workers"]
            cluster = Cluster(hosts, hosts, 1, gbits, min(hosts, machine.usable_cores()))
            modelled, objects = project(sample, sample.baskets, cluster, costs)
            row(name, modelled.total(), seconds, objects, result.stats["objects"])


def against_threads(folder):
    path = as_file("T10.I4.D20000K.N10000", folder)
    header("Pool", "Seconds, start-up aside", "Driver's peak, MB")
    for name, flags in (("threads", []), ("Ray", ["--cluster", "local"])):
        words = *COMMAND, "itemsets", path, f"--min-support={SUPPORT}", "--count", "--stats", *flags
        notes = (subprocess.run(words, capture_output=True, text=True).stderr for _ in range(3))
        runs = [json.loads(own[own.index("{") :]) for own in notes]
        best = min(runs, key=lambda stats: stats["seconds"]["total"])
        row(name, best["seconds"]["total"], best["peak_memory"] / 1e6)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ray", action="store_true")
    parser.add_argument("--check", type=float, metavar="G")
    arguments = parser.parse_args()
    with scratch() as folder, contextlib.chdir(folder):
        if arguments.check:
            check(folder, arguments.check)
        else:
            (against_threads if arguments.ray else projection)(folder)
