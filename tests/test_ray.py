"""Ray, on loopback only: a private one, and a cluster of three nodes."""

import concurrent.futures
import contextlib
import itertools
import operator
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
import yaml
from conftest import running
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from servers import add_node, free_port
from support import CAFE, COMMAND, ORDERS, ROOT, command, sparse

import basketry
from basketry import BasketryError
from basketry.itemsets import count_index, groups
from basketry.itemsets.auto import merging
from basketry.itemsets.auto import plan as auto
from basketry.reading import flow
from basketry.rules import listing
from basketry.runtime import exchange
from basketry_workers.ray import capacity
from basketry_workers.ray.session import shipped_code

RULES = {**ORDERS, "min_count": 5, "min_confidence": 0.2}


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
    python = (ROOT / ".python-version").read_text().strip().replace(".", "")
    assert f":{ray.__version__}-py{python}-" in config["docker"]["image"]
    assert all((ROOT / path).exists() for path in config["file_mounts"].values() if path[0] == ".")
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][-1]
    assert all(
        "IamInstanceProfile" in own["node_config"]
        for own in config["available_node_types"].values()
    )
    assert "nightly" not in str(prepare_config(config))


@pytest.fixture(scope="module")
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


def test_values_segments_levels_changes_and_visits(joined):
    visits, menu = (ROOT / "examples" / f"{name}.csv" for name in ("visits", "menu"))
    for mine, options in (
        (basketry.mine_itemsets, {"join": menu, "value": "price", "by": "value", "top": 30}),
        (basketry.mine_rules, {"join": menu, "parent": "category", "min_count": 9}),
        (basketry.mine_itemsets, {"per": "card", "min_support": 0.3}),
        (basketry.findings, {"per": "branch"}),
        (basketry.compare, {"first": "branch = 'park'"}),
        (basketry.mine_next, {"customer": "card", "time": "date", "min_count": 5}),
    ):
        expected = mine(visits, **ORDERS, **options, workers=1).to_arrow()
        with running("split"):
            assert mine(visits, **ORDERS, **options, **joined).to_arrow().equals(expected)
        assert len(expected)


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


PHASES = {
    "read": (flow, "read_pieces", "merged"),
    "regroup": (exchange, "scatter_rows", "merged"),
    "gather": (exchange, "gather_buckets", "merged"),
    "mine parts": (merging, "mine_part", "merged"),
    "rank": (auto, "rank_shards", "split"),
    "shuffle": (groups, "cut_pieces", "split"),
    "search": (auto, "search_shuffled", "split"),
    "index": (count_index, "build_part", "split"),
    "rules": (listing, "write_rules", "split"),
}


@pytest.mark.parametrize(
    ("victim", "phase"), [("worker", "search"), *(("node", p) for p in PHASES)]
)
def test_a_lost_worker_or_node_changes_nothing(
    cluster, joined, tmp_path, monkeypatch, victim, phase
):
    module, name, way = PHASES[phase]
    lines = pd.read_csv(CAFE).sample(frac=1, random_state=1)
    lines.assign(order="o" + lines.order.astype(str)).to_csv(path := tmp_path / "lines.csv")
    options = RULES | {"min_count": 12}
    expected = basketry.mine_rules(path, **options)
    doomed = next(iter(cluster.worker_nodes))  # runs every task for as long as it lives
    placing = NodeAffinitySchedulingStrategy(doomed.node_id, soft=True)
    monkeypatch.setattr("basketry_workers.ray.pool._placing", lambda handles: placing)
    hold = HOLD.format(folder=str(tmp_path))
    monkeypatch.setattr(module, name, Held(hold, name, getattr(module, name)))
    with running(way, has_own_pool=False), concurrent.futures.ThreadPoolExecutor() as threads:
        mining = threads.submit(basketry.mine_rules, path, **options, **joined)
        while not (held := list(tmp_path.glob("held-*"))):
            assert not mining.done(), mining.result()
            time.sleep(0.1)
        if victim == "node":
            cluster.remove_node(doomed, allow_graceful=False)
        with contextlib.suppress(ProcessLookupError):  # it may outlive its node for a moment
            os.kill(int(held[0].name.removeprefix("held-")), signal.SIGKILL)
        (tmp_path / "go").touch()
        result = mining.result(200)
    if victim == "node":
        add_node(cluster)
    assert result.to_arrow().equals(expected.to_arrow())
    assert ("parts_merged" in result.stats) == (way == "merged")


# Runs in a worker as its task is unpacked: it names its process and waits.
HOLD = """
import os, pathlib, time
pathlib.Path({folder!r}, f"held-{{os.getpid()}}").touch()
while not pathlib.Path({folder!r}, "go").exists():
    time.sleep(0.05)
"""


class Held:
    def __init__(self, script, name, task):
        self.script, self.__name__, self.task = script, name, task

    def __reduce__(self):
        task = Script(
            f"__import__('importlib').import_module({self.task.__module__!r}).{self.__name__}", eval
        )
        return operator.getitem, ([task, Script(self.script, exec)], 0)


class Script:
    def __init__(self, text, run):
        self.text, self.run = text, run

    def __reduce__(self):
        return self.run, (self.text, {})


def test_a_ray_dataset_in_and_out(joined):
    import ray.data

    lines = pd.read_csv(CAFE)
    dataset = ray.data.from_pandas([lines[at::3] for at in range(3)])
    rules, expected = basketry.mine_rules(dataset, **RULES), basketry.mine_rules(CAFE, **RULES)
    assert "a cluster's memory" in repr(rules)
    assert rules.to_ray().take_all() == list(expected) == list(rules)
    assert expected.to_ray().count() == len(expected)
    assert len(basketry.read(dataset, **ORDERS, where="quantity > 1")) == 742
    assert expected.recommend(dataset).equals(expected.recommend(basketry.read(CAFE, **ORDERS)))
    assert basketry.mine_itemsets(dataset, **ORDERS, min_count=10**6).to_ray().count() == 0


def test_a_run_asks_for_workers_and_uses_those_that_join(cluster, joined, monkeypatch, caplog):
    real, asked, looks = capacity.survey, [], itertools.count()
    monkeypatch.setattr(capacity, "SURVEY_SECONDS", 0.01)
    monkeypatch.setattr(capacity, "request_resources", lambda num_cpus: asked.append(num_cpus))
    monkeypatch.setattr(
        capacity, "survey", lambda: real() if next(looks) > 3 else real()._replace(cores=0)
    )
    monkeypatch.setattr("basketry_workers.ray.pool.BYTES_PER_WORKER", CAFE.stat().st_size // 7 + 1)
    with running("split"):
        rules = basketry.mine_rules(CAFE, **RULES, **joined)
    assert (max(asked), asked[-1], rules.stats["workers"]) == (7, 0, 3)
    assert "Waiting for a worker" in caplog.text and rules.stats["processes"] > 1


def test_a_node_without_a_library_is_named(joined, monkeypatch):
    monkeypatch.setattr(
        flow, "read_pieces", Held("import no_arrow", "read_pieces", flow.read_pieces)
    )
    with pytest.raises(BasketryError, match="lacks the module 'no_arrow'"):
        basketry.mine_rules(CAFE, **RULES, **joined)


def test_a_ray_client_session_is_refused(monkeypatch):
    monkeypatch.setattr("ray.util.client.ray.is_connected", lambda: True)
    with pytest.raises(BasketryError, match=r"ray://.*submit a job"):
        basketry.mine_rules(CAFE, **RULES, cluster="auto")
