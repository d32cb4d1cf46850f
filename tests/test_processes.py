"""Baskets and results in other threads and processes."""

import concurrent.futures
import contextlib
import multiprocessing
import pickle
import threading

import pytest
from conftest import running
from support import CAFE, ORDERS, dense, found, sparse

import basketry
from basketry_workers import machine
from basketry_workers.local import ThreadPool
from basketry_workers.store import Store

inherited = []


def count_inherited(_):
    return basketry.count_itemsets(inherited[0], min_count=2)


def test_threads_and_forks():
    baskets = basketry.read(dense(1, 300, 9))
    expected = found(baskets)
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        assert list(threads.map(found, [baskets] * 8)) == [expected] * 8
    with multiprocessing.get_context("fork").Pool(2) as forks:
        assert forks.map_async(found, [dense(1, 300, 9)] * 2).get(120) == [expected] * 2


def test_a_lock_that_a_signal_left_taken_holds_up_nothing():
    pool = ThreadPool(Store(0), 7)
    lock, gate = pool._executor._idle_semaphore._cond, threading.Event()
    with pytest.raises(TimeoutError), contextlib.closing(pool):
        pool.submit(lambda _: gate.wait(), ())
        lock.acquire()
        gate.set()
        raise TimeoutError
    with contextlib.closing(ThreadPool(Store(0), 7)) as later:
        assert later._executor is not pool._executor
    lock.release()


def test_forked_children_share_spilled_baskets():
    with running("spilled"):
        inherited[:] = [basketry.read(sparse(1, 20_000, 50))]
    with multiprocessing.get_context("fork").Pool(4) as forks:
        assert forks.map_async(count_inherited, range(60), 1).get(120) == [count_inherited(0)] * 60


@pytest.mark.parametrize("way", ["whole", "spilled"])
def test_pickling(way):
    with running(way):
        for baskets in (basketry.read(CAFE, **ORDERS), basketry.read(dense(1, 50, 5))):
            unread = pickle.dumps(baskets)
            expected = found(baskets, min_count=9)
            for pickled in (unread, pickle.dumps(baskets)):
                assert found(pickle.loads(pickled), min_count=9) == expected
    rules = basketry.mine_rules(CAFE, **ORDERS, min_count=9)
    advice = rules.recommend(["tea"])
    assert pickle.loads(pickle.dumps(rules)).recommend(["tea"]) == advice


@pytest.mark.parametrize("item", [7, "tea"])
def test_another_thread_changes_the_lists(item):
    """The first basket is short, so that the reader must grow its room on the way."""
    baskets, is_done = [[item]], threading.Event()

    def churn():
        while not is_done.is_set():
            baskets.extend([item] * (1 + 50 * (n % 2)) for n in range(2000))
            del baskets[1:]

    (thread := threading.Thread(target=churn)).start()
    try:
        for _ in range(60):
            assert basketry.read(baskets).item_counts()["item"].to_pylist() == [item]
    finally:
        is_done.set()
        thread.join()


def test_a_system_that_does_not_tell_the_peak(monkeypatch):
    monkeypatch.setattr(machine.Path, "read_text", lambda *_: "VmRSS: 1 kB")
    assert machine.peak_memory() > 10**7
