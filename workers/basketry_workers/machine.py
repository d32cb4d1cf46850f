"""The cores and memory that this process may really use, in a container too."""

import functools
import math
import os
import re
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = _limits("cpu.max") + [
        quota + period
        for quota in _limits("cpu/cpu.cfs_quota_us")
        for period in _limits("cpu/cpu.cfs_period_us")
    ]
    return min([cores or 1] + [math.ceil(quota / period) for quota, period in quotas])


def usable_memory() -> int:
    """What this process holds, plus what it could still get."""
    limits = _limits("memory.max") + _limits("memory/memory.limit_in_bytes")
    return min([psutil.virtual_memory().available + resident_memory(), *(n for (n,) in limits)])


def resident_memory() -> int:
    return psutil.Process().memory_info().rss


def peak_memory() -> int:
    status = Path("/proc/self/status")  # on Linux, `getrusage` also counts the parent process
    if status.exists() and (peak := re.search(r"VmHWM:\s*(\d+)", status.read_text())):
        return 1024 * int(peak[1])
    if not psutil.POSIX:
        return int(psutil.Process().memory_info().peak_wset)  # type: ignore[attr-defined]
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if psutil.MACOS else 1024)


@functools.cache
def _limits(name: str) -> list[list[int]]:
    """The numbers in a control file of this process's control group and of those above it."""
    limits = []
    for group in _control_groups():
        path = CGROUP / group / name
        words = path.read_text().split() if os.access(path, os.R_OK) else []
        if words and all(map(str.isdigit, words)):
            limits.append(list(map(int, words)))
    return limits


def _control_groups() -> list[Path]:
    membership = Path("/proc/self/cgroup")
    if not membership.exists():
        return []
    own = Path(membership.read_text().rpartition("0::/")[2].partition("\n")[0])
    return [own, *own.parents]
