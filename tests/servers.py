"""Servers that tests start, each on loopback only."""

import contextlib
import glob
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from unittest import mock

import pytest

from basketry.native import cache
from basketry_workers.ray.session import environment, private_settings

QUICK_TO_MISS = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 200}
NODE = {"num_cpus": 1, "object_store_memory": 200_000_000}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(command, port, **settings):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **settings) as server:
        try:
            while socket.socket().connect_ex(("127.0.0.1", port)):
                assert server.poll() is None
                time.sleep(0.1)
            yield
        finally:
            server.terminate()


def add_node(nodes):
    """With a folder of its own, as on another machine."""
    nodes.add_node(**NODE, temp_dir=tempfile.mkdtemp(prefix="", dir=os.environ["RAY_TMPDIR"]))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    from ray.cluster_utils import Cluster

    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # Jobs need Ray's API server, which asks cloud metadata addresses unless its home has this.
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    own = {"HOME": str(home), "BASKETRY_CACHE": str(cache.folder()), "PATH": path}
    with (
        private_settings() as settings,
        environment(settings | own | {"AWS_EC2_METADATA_DISABLED": "true"}),
        # An exit hook would keep each node, whose client crashes a forked child that lets it go.
        mock.patch("ray._private.node.Node._register_shutdown_hooks"),
    ):
        nodes = Cluster(
            initialize_head=True,
            head_node_args=NODE
            | {
                "include_dashboard": True,
                "dashboard_port": free_port(),
                "_system_config": QUICK_TO_MISS,
            },
        )
        try:
            add_node(nodes)
            add_node(nodes)
            yield nodes
        finally:
            nodes.shutdown()


@pytest.fixture(scope="module")
def s3_port():
    command = [
        sys.executable,
        "-m",
        "moto.server",
        "-H",
        "127.0.0.1",
        "-p",
        str(port := free_port()),
    ]
    with environment({"AWS_EC2_METADATA_DISABLED": "true"}), serving(command, port):
        yield port


@pytest.fixture(scope="module")
def postgresql():
    """Its port, and the password of the user `shop`."""
    programs = Path(
        max(glob.glob("/usr/lib/postgresql/*/bin/initdb") or [shutil.which("initdb")])
    ).parent
    user, port, password = "postgres" if os.geteuid() == 0 else None, free_port(), "s3cr@t/p%ss?#"
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder, "password").write_text(password)
        shutil.chown(folder, user or os.geteuid())
        settings = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        login = "-Ushop", "-Ascram-sha-256", "--pwfile=password", "-EUTF8", "--no-sync"
        subprocess.run([programs / "initdb", *login, "data"], check=True, **settings)
        place = "-Ddata", f"-p{port}", "-h127.0.0.1", f"-k{folder}"
        with serving([programs / "postgres", *place], port, **settings):
            while subprocess.call([programs / "pg_isready", "-qh127.0.0.1", f"-p{port}"]):
                time.sleep(0.1)
            yield port, password


class Tunnel:
    """Forwards a port of its own to another, unless it is down."""

    def __init__(self, target):
        self.target, self.is_down, self.links = target, False, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def drop_for(self, seconds):
        self.is_down = True
        threading.Timer(seconds, setattr, (self, "is_down", False)).start()
        for link in self.links:
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        while True:
            near, _ = self.listener.accept()
            if self.is_down:
                near.close()
                continue
            self.links += [near, far := socket.create_connection(("127.0.0.1", self.target))]
            for ends in ((near, far), (far, near)):
                threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)
