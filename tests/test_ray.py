"""Ray, on loopback only: a private one, a cluster of three nodes, and jobs."""

import concurrent.futures
import contextlib
import operator
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
import yaml
from conftest import running
from support import CAFE, COMMAND, ORDERS, ROOT, command, sparse

import basketry
from basketry import BasketryError
from basketry.itemsets.auto import plan as auto
from basketry.native import cache
from basketry_workers.ray.session import environment, private_settings, shipped_code

RULES = {**ORDERS, "min_count": 5, "min_confidence": 0.2}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def test_a_private_ray_stays_on_loopback_and_leaves_nothing(tmp_path):
    arguments = ["rules", str(CAFE), "--basket", "order", "--item", "product", "--min-count", "5"]
    family, addresses = set(), set()
    with (
        open(tmp_path / "out", "w") as out,
        psutil.Popen([*COMMAND, *arguments, "--cluster", "local"], stdout=out) as process,
    ):
        while process.poll() is None:
            try:
                family.update(process.children(recursive=True))
                for link in (
                    link
                    for member in family
                    if member.is_running()
                    for link in member.net_connections("tcp")
                ):
                    addresses.update(end.ip for end in (link.laddr, link.raddr) if end)
            except psutil.Error:
                continue
            time.sleep(0.1)
    assert (tmp_path / "out").read_text() == command(*arguments).stdout
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not [p for p in psutil.wait_procs(family, 20)[1] if p.status() != psutil.STATUS_ZOMBIE]


def test_only_rows_reach_standard_output_when_a_worker_is_lost(tmp_path):
    program = f"""
import os, time, ray
from basketry_workers.ray.session import connected

def die_once(mark={str(tmp_path / "mark")!r}):
    if not os.path.exists(mark):
        os.mkdir(mark)
        os._exit(1)
    time.sleep(2)

with connected("local", 1, []):
    ray.get(ray.remote(max_retries=1)(die_once).remote())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, "worker died" in done.stderr) == (0, "", True)


def test_a_private_ray_has_the_users_home_and_no_api_server(tmp_path):
    program = """
import os, psutil, ray
from basketry_workers.ray.session import connected

with connected("local", 1, []):
    print(ray.get(ray.remote(lambda: os.path.expanduser("~")).remote()))
    print(any("dashboard.py" in str(p.cmdline()) for p in psutil.Process().children(True)))
"""
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")  # harmless even if this fails
    settings = os.environ | {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, env=settings
    )
    assert done.stdout.split() == [str(tmp_path), "False"], done.stderr


def test_a_private_ray_of_an_unchecked_version_is_refused(monkeypatch):
    monkeypatch.setattr("ray.__version__", "2.99.0")
    monkeypatch.setattr("ray.init", None)
    with pytest.raises(BasketryError, match="contact nothing"):
        basketry.mine_rules(CAFE, **RULES, cluster="local")


def test_an_unreachable_cluster():
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(BasketryError, match="cannot be joined"):
        basketry.mine_rules(CAFE, **RULES, cluster=address)
    with pytest.raises(BasketryError, match="No Ray cluster answers"):
        basketry.submit("rules", CAFE, **RULES, cluster=address)
    with pytest.raises(BasketryError, match="min_confidence must be"):  # before any connection
        basketry.submit("rules", CAFE, min_count=1, min_confidence=7, cluster=address)


def test_the_cluster_file():
    import ray
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    validate_config(prepare_config(dict(config)))
    assert config["auth"]["ssh_user"] and config["provider"]["region"]
    assert f"ray=={ray.__version__}" in (ROOT / "requirements.lock").read_text()
    assert f":{ray.__version__}-" in config["docker"]["image"]
    assert all((ROOT / path).exists() for path in config["file_mounts"].values() if path[0] == ".")
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
    assert "nightly" not in str(prepare_config(config))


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
    ):
        node = {"num_cpus": 1, "object_store_memory": 200_000_000}
        nodes = Cluster(
            initialize_head=True,
            head_node_args=node | {"include_dashboard": True, "dashboard_port": free_port()},
        )
        folders = (os.path.join(settings["RAY_TMPDIR"], name) for name in "ab")
        try:
            for folder in folders:  # as on machines of their own
                nodes.add_node(**node, temp_dir=folder)
            yield nodes
        finally:
            nodes.shutdown()


@pytest.fixture
def joined(cluster):
    """As a program that has called `ray.init` itself."""
    import ray

    ray.init(cluster.address, runtime_env=shipped_code(["basketry"]), log_to_driver=False)
    yield {"cluster": "auto"}
    assert ray.is_initialized()
    ray.shutdown()


def test_every_algorithm_gives_the_rows_of_one_thread(joined):
    for algorithm in ("auto", "apriori", "seq"):
        for mine, options in (
            (basketry.mine_rules, RULES),
            (basketry.mine_itemsets, ORDERS | {"min_count": 2, "kind": "closed"}),
        ):
            expected = mine(CAFE, **options, algorithm=algorithm, workers=1)
            with running("split"):
                result = mine(CAFE, **options, algorithm=algorithm, **joined)
            assert result.to_arrow().equals(expected.to_arrow())
            assert result.stats["processes"] > 1


def test_options_readers_and_writers(joined, tmp_path):
    members = ROOT / "examples" / "members.csv"
    for mine, data, options in (
        (
            basketry.mine_rules,
            members,
            {"layout": "table", "min_count": 9, "consequent": "renewed=*", "significance": 0.05},
        ),
        (
            basketry.mine_rules,
            CAFE,
            ORDERS | {"top": 9, "where": "quantity = 1", "consequent": "jam"},
        ),
        (
            basketry.mine_rules,
            CAFE,
            ORDERS | {"top": 9, "fill": ["order", "date"], "having": "max(date) < '2025-02-01'"},
        ),
        (
            basketry.mine_itemsets,
            sparse(1, 400, 90),
            {"top": 50, "kind": "generators", "memory": "1MB"},
        ),
        (
            basketry.mine_itemsets,
            sparse(1, 400, 90),
            {"min_count": 2, "kind": "maximal", "include": 0},
        ),
    ):
        with running("split"):
            result = mine(data, **options, **joined, output=f"{tmp_path}/parts/")
        assert list(result) == list(mine(data, **options)) != []
    rules, baskets = basketry.mine_rules(CAFE, **RULES), basketry.read(CAFE, **ORDERS)
    assert list(rules.recount(baskets, **joined)) == list(rules)
    assert rules.recommend(baskets, **joined).equals(rules.recommend(baskets))
    with pytest.raises(basketry.TooManyResults):
        basketry.mine_rules(baskets, min_count=1, limit=10, **joined)


def test_the_input_may_go_after_sharding(joined, write):
    baskets = basketry.read(path := write(CAFE.read_bytes()), **ORDERS)
    expected = basketry.count_itemsets(baskets, min_count=3, **joined)
    path.unlink()
    assert basketry.count_itemsets(baskets, min_count=3, algorithm="seq", **joined) == expected


@pytest.mark.parametrize("name", ["only.csv", "only.parquet"])
def test_files_that_only_the_driver_sees(joined, tmp_path, monkeypatch, name):
    getattr(pd.read_csv(CAFE), f"to_{name.partition('.')[2]}")(tmp_path / name)
    monkeypatch.chdir(tmp_path)  # so this path leads elsewhere in every other process
    result = basketry.mine_rules(f"/proc/self/cwd/{name}", **RULES, **joined)
    assert list(result) == list(basketry.mine_rules(CAFE, **RULES))
    assert result.stats["passes"] == 2


@pytest.mark.parametrize("victim", ["worker", "node"])
def test_a_lost_worker_or_node_changes_nothing(cluster, joined, tmp_path, monkeypatch, victim):
    search_group, expected = auto.search_group, basketry.mine_rules(CAFE, **RULES)
    hold = HOLD.format(folder=str(tmp_path), head=cluster.head_node.node_id)
    monkeypatch.setattr(auto, "search_group", Held(hold, search_group))
    with running("split"), concurrent.futures.ThreadPoolExecutor() as threads:
        mining = threads.submit(basketry.mine_rules, CAFE, **RULES, **joined)
        while not (held := list(tmp_path.glob("held-*"))):
            assert not mining.done(), mining.result()
            time.sleep(0.1)
        _, node, process = held[0].name.split("-")
        if victim == "node":
            cluster.remove_node(
                next(n for n in cluster.worker_nodes if n.node_id == node), allow_graceful=False
            )
        with contextlib.suppress(ProcessLookupError):  # it may outlive its node for a moment
            os.kill(int(process), signal.SIGKILL)
        (tmp_path / "go").touch()
        result = mining.result(200)
    assert result.to_arrow().equals(expected.to_arrow())
    assert result.stats["retried_tasks"] > 0


# Runs in a worker as its task is unpacked: away from the head, it names its process and waits.
HOLD = """
import os, pathlib, time, ray
node = ray.get_runtime_context().get_node_id()
if node == {head!r}:
    time.sleep(0.3)
else:
    pathlib.Path({folder!r}, f"held-{{node}}-{{os.getpid()}}").touch()
    while not pathlib.Path({folder!r}, "go").exists():
        time.sleep(0.05)
"""


class Held:
    __name__ = "search_group"

    def __init__(self, script, task):
        self.script, self.task = script, task

    def __reduce__(self):
        return operator.getitem, ([self.task, Script(self.script)], 0)


class Script(str):
    def __reduce_ex__(self, _protocol):
        return exec, (str(self), {})


def test_jobs(cluster, tmp_path, write):
    address = f"http://{cluster.head_node.webui_url}"
    path = write(CAFE.read_bytes(), "$(touch x) café.csv")
    job = basketry.submit("rules", path, **RULES, where="product <> '$HOME; `id`'", cluster=address)
    path.unlink()
    assert job.wait() == "succeeded", job.logs()
    assert "21 items" in job.logs()
    assert list(job.result()) == list(basketry.mine_rules(CAFE, **RULES))
    again = command(
        "job",
        "result",
        job.id,
        "--cluster",
        address,
        env=os.environ | {"RAY_ADDRESS": "http://127.0.0.1:9"},
    )
    assert again.stdout.count("\n") == len(job.result()) + 1

    failed = command(
        "submit",
        "itemsets",
        CAFE,
        "--basket",
        "ordr",
        "--item",
        "product",
        "--top",
        3,
        "--cluster",
        address,
        "--wait",
    )
    assert failed.returncode == 1
    assert "Did you mean 'order'" in failed.stderr
    assert (
        command("job", "status", failed.stdout.strip(), "--cluster", address).stdout == "failed\n"
    )

    basketry.generate("T40.I20.D3K.N80", output=tmp_path / "dense.dat")
    endless = basketry.submit(
        "count", tmp_path / "dense.dat", min_count=1, kind="closed", cluster=address
    )
    while "Read" not in endless.logs():
        assert endless.status() in ("pending", "running")
        time.sleep(0.5)
    assert endless.stop() == "stopped"
    with environment({"RAY_AUTH_TOKEN": "wrong"}):
        assert "refused the token" in command("job", "status", job.id, "--cluster", address).stderr


def test_s3(cluster):
    port = free_port()
    with subprocess.Popen(
        [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)],
        stderr=subprocess.DEVNULL,
    ) as server:
        try:
            while socket.socket().connect_ex(("127.0.0.1", port)):
                assert server.poll() is None
                time.sleep(0.1)
            settings = f"?endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
            settings += "&allow_bucket_creation=true"
            store, _ = pyarrow.fs.FileSystem.from_uri(f"s3://key:secret@shop{settings}")
            store.create_dir("shop")
            table = pyarrow.table(
                pd.read_csv(CAFE).sample(frac=1, random_state=1).reset_index(drop=True)
            )
            for part in range(3):
                pq.write_table(table[part::3], f"shop/in/{part}.parquet", filesystem=store)
            expected = list(basketry.mine_rules(CAFE, **RULES))
            for source, output, where in (
                ("in", "out/", {"cluster": cluster.address}),
                ("in/*.parquet", "r.csv", {}),
            ):
                uris = (f"s3://key:secret@shop/{name}{settings}" for name in (source, output))
                result = basketry.mine_rules(next(uris), **RULES, **where, output=next(uris))
                assert "secret" not in repr(result)
                assert list(result) == expected
                assert "secret" not in str(result.origin)
            with pytest.raises(BasketryError, match="s3://shop/none does not exist"):
                basketry.read(f"s3://key:secret@shop/none{settings}")
        finally:
            server.terminate()
