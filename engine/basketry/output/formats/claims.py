"""Telling, by names alone, which runs are at work in a folder; and taking turns among them."""

import contextlib
import os
import random
import re
import socket
import threading
import time
import zlib
from collections.abc import Iterator
from typing import Any

import psutil
import pyarrow.fs

OWNER = r"-(?P<host>[0-9a-f]{8})-(?P<process>\d+)-(?P<start>\d+)"
TURN = re.compile(rf"_turn-[0-9a-f]{{8}}{OWNER}")
LEASE_SECONDS = 60  # a turn that another machine has not renewed for so long is over
LONGEST_RUN_SECONDS = 7 * 24 * 3600


def _host() -> str:
    """Containers on one machine may share its name, but not its process numbers."""
    space = os.readlink("/proc/self/ns/pid") if os.path.exists("/proc/self/ns/pid") else ""
    return f"{zlib.crc32((socket.gethostname() + space).encode()):08x}"


def own_suffix() -> str:
    return f"-{_host()}-{os.getpid()}-{int(time.time())}"


def may_be_at_work(name: str) -> bool:
    """Whether the run whose suffix a name has may still go on."""
    if not (owner := re.search(f"{OWNER}$", name)):
        return False
    if owner["host"] != _host():
        return time.time() - int(owner["start"]) < LONGEST_RUN_SECONDS
    try:
        process = psutil.Process(int(owner["process"]))
        is_same = process.create_time() < int(owner["start"]) + LEASE_SECONDS
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def entries(filesystem: Any, folder: str) -> list[Any]:
    found = filesystem.get_file_info(pyarrow.fs.FileSelector(folder, allow_not_found=True))
    return [entry for entry in found if not entry.base_name.startswith(".")]


def write(filesystem: Any, path: str, content: Any = b"") -> None:
    with filesystem.open_output_stream(path) as file:
        file.write(content)


def remove(filesystem: Any, entry: Any) -> None:
    with contextlib.suppress(FileNotFoundError):
        is_folder = entry.type == pyarrow.fs.FileType.Directory
        (filesystem.delete_dir if is_folder else filesystem.delete_file)(entry.path)


@contextlib.contextmanager
def turn(filesystem: Any, folder: str, token: str) -> Iterator[None]:
    """A run leaves its claim and then looks for others, so of two at once one sees the other."""
    claim, done = f"{folder}/_turn-{token}{own_suffix()}", threading.Event()

    def renew() -> None:
        while not done.wait(LEASE_SECONDS / 6):
            with contextlib.suppress(OSError):
                write(filesystem, claim)

    renewing = threading.Thread(target=renew, daemon=True)
    try:
        write(filesystem, claim)
        while _has_rival(filesystem, folder, claim):
            filesystem.delete_file(claim)
            time.sleep(random.uniform(0.05, 0.5))
            write(filesystem, claim)
        renewing.start()
        yield
    finally:
        done.set()
        if renewing.is_alive():
            renewing.join()
        with contextlib.suppress(OSError):
            filesystem.delete_file(claim)


def _has_rival(filesystem: Any, folder: str, claim: str) -> bool:
    """Ages go by the storage's own clock. Claims that are over are removed."""
    now, rivals = filesystem.get_file_info(claim).mtime_ns, 0
    for entry in entries(filesystem, folder):
        if (owner := TURN.fullmatch(entry.base_name)) and not claim.endswith(entry.base_name):
            is_renewed = now - (entry.mtime_ns or now) < LEASE_SECONDS * 1e9
            if may_be_at_work(entry.base_name) and (is_renewed or owner["host"] == _host()):
                rivals += 1
            else:
                remove(filesystem, entry)
    return rivals > 0
