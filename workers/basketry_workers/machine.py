"""The cores and memory that this process may really use, in a container too."""

import contextlib
import ctypes
import functools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUP, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
SET_NO_HUGE_PAGES, GET_NO_HUGE_PAGES = 41, 42  # PR_SET_THP_DISABLE and PR_GET_THP_DISABLE


def usable_cores() -> int:
    quotas = _limits("cpu", "cpu.max") + _limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    shares = [math.ceil(quota / period) for quota, period in quotas]
    return min([os.process_cpu_count() or 1, *shares])


def usable_memory() -> int:
    """What this process holds, plus what it could still get."""
    names = "memory.max", "memory.high", "memory.limit_in_bytes"
    limits = [limit for name in names for limit in _limits("memory", name)]
    return min([psutil.virtual_memory().available + resident_memory(), *(n for (n,) in limits)])


def resident_memory() -> int:
    return _process(os.getpid()).memory_info().rss


_process = functools.lru_cache(1)(psutil.Process)


def trim_heap() -> None:
    """Give back what the C library's allocator holds free, where it is GNU's."""
    if psutil.LINUX and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


@contextlib.contextmanager
def small_pages() -> Iterator[None]:
    """A huge page counts whole, however little of it is in use."""
    if not psutil.LINUX:
        yield
        return
    control = ctypes.CDLL(None).prctl
    zeros = [ctypes.c_ulong(0)] * 3
    before = control(GET_NO_HUGE_PAGES, ctypes.c_ulong(0), *zeros)
    control(SET_NO_HUGE_PAGES, ctypes.c_ulong(1), *zeros)
    try:
        yield
    finally:
        if not before:
            control(SET_NO_HUGE_PAGES, ctypes.c_ulong(0), *zeros)


def peak_memory() -> int:
    # On Linux, `getrusage` also counts the parent process.
    with contextlib.suppress(OSError), open("/proc/self/status", "rb", 0) as status:
        if peak := re.search(rb"VmHWM:\s*(\d+)", status.read()):
            return 1024 * int(peak[1])
    if not psutil.POSIX:
        return int(psutil.Process().memory_info().peak_wset)  # type: ignore[attr-defined]
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)


@functools.cache
def _limits(controller: str, *names: str) -> list[list[int]]:
    """The numbers in some control files, for each group that limits this process with them."""
    limits = []
    for group in _control_groups(controller):
        if all(os.access(group / name, os.R_OK) for name in names):
            words = [word for name in names for word in (group / name).read_text().split()]
            limits += [list(map(int, words))] if words and all(map(str.isdigit, words)) else []
    return limits


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's own and those above it. In version 1 each controller has a tree."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            top = CGROUP / controller if controllers else CGROUP
            yield from (top / group for group in (own, *own.parents))
