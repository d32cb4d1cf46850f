import contextlib
import os
import pickle

import pytest
from browsers import browser, visit  # noqa: F401
from hypothesis import HealthCheck, settings
from servers import cluster, postgresql, s3_port  # noqa: F401

from basketry.common import arrays
from basketry.itemsets import count_index, groups
from basketry.itemsets.auto import merging, plan, tasks
from basketry.reading import flow
from basketry.runtime import run
from basketry_workers.local import InlinePool
from basketry_workers.store import Held, Store

EXAMPLES = int(os.environ.get("BASKETRY_EXAMPLES", 45))
SEED = os.environ.get("BASKETRY_SEED")  # without it, every run draws the same cases
settings.register_profile(
    "quick",
    derandomize=SEED is None,
    database=None,
    deadline=None,
    max_examples=EXAMPLES,
    suppress_health_check=HealthCheck,
)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.option.hypothesis_seed = SEED or config.option.hypothesis_seed
    config.option.loadscopereorder = False  # or the longest test would start last


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A file's tests share one process, and so do all that start Ray, whose ports are fixed."""
    for item in items if config.pluginmanager.hasplugin("xdist") else ():
        is_ray = item.path.stem in ("test_ray", "test_jobs")
        item.add_marker(pytest.mark.xdist_group("ray" if is_ray else item.path.stem))


class Sent(Held):
    def __init__(self, payload, nbytes=0):
        super().__init__(pickle.dumps(payload, 5), nbytes)

    def get(self):
        return pickle.loads(self.payload)


class SendingStore(Store):
    def put(self, payload, on_disk=False):
        return Sent(payload, payload.nbytes)


class PicklingPool(InlinePool):
    """Sends every task, payload and result through pickle, as a cluster would."""

    shares_memory = False
    workers = 3

    def __init__(self, store, crew):
        super().__init__(store)
        self.crew, self.nodes, self.workers = crew, 3, 3 * crew

    def submit(self, task, arguments):
        outcome = super().submit(*pickle.loads(pickle.dumps((task, arguments))))()
        return lambda: pickle.loads(pickle.dumps(outcome))

    def share(self, payload):
        return Sent(payload)


@contextlib.contextmanager
def running(way, has_own_pool=True):
    """Make small inputs take the paths of large ones."""
    with pytest.MonkeyPatch.context() as patch:
        if way != "whole":
            patch.setattr(flow, "LEAST_PART_BYTES", 64)
            patch.setattr(groups, "LEAST_TASK_COST", 1)
            patch.setattr(tasks, "BRIEF_NODES", 2)
            patch.setattr(tasks, "MOST_BRIEF_NODES", 5)
            patch.setattr(count_index, "PART_ROWS", 4)
            patch.setattr("basketry.reading.regrouping.LEAST_BUCKET_BYTES", 1)
            patch.setattr(groups, "LEAST_PIECE_ENTRIES", 1)
            patch.setattr("basketry.runtime.exchange.FAN_OUT", 2)
            patch.setattr(merging, "LEAST_SHARE", 0 if way in ("merged", "crews") else 10**9)
            patch.setattr(merging, "GOOD_SHARE", 1)
            patch.setattr(merging, "FAN_IN", 2)
        if way in ("pickled", "merged", "crews") and has_own_pool:
            crew = 1 if way == "merged" else 2
            patch.setattr(run, "open_pool", lambda *_: PicklingPool(SendingStore(0), crew))
        if way in ("pickled", "merged", "cramped"):
            patch.setattr(arrays, "FEW_NUMBERS", 0)
            patch.setattr(plan, "FEW_GATHERED", 0)
        if way == "crews":  # some searches give up merging
            patch.setattr(merging, "FEW_SETS", 40)
        if way in ("spilled", "cramped"):
            patch.setattr(run, "STORE_SHARE", 0)
        if way == "cramped":  # leaders are too big for a task, and pieces are cut twice
            patch.setattr(groups, "MOST_ENTRIES", 150)
            patch.setattr(groups, "FAN_OUT", 2)
        yield


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
