"""Jobs, as a person and a scheduler use them."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from servers import Tunnel, free_port
from support import CAFE, COMMAND, ORDERS, command

import basketry
from basketry import BasketryError
from basketry_workers.ray.session import environment

RULES = {**ORDERS, "min_count": 5, "min_confidence": 0.2}
FLAGS = "--basket", "order", "--item", "product", "--min-count", 5


@pytest.fixture
def address(cluster):
    return f"http://{cluster.head_node.webui_url}"


def test_jobs(address, tmp_path, write):
    path = write(CAFE.read_bytes(), "$(touch x) café.csv")
    job = basketry.submit("rules", path, **RULES, where="product <> '$HOME; `id`'", cluster=address)
    path.unlink()
    assert job.wait() == "succeeded", job.logs()
    assert "21 items" in job.logs() and "Progress at" in job.logs()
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

    with environment({"RAY_AUTH_TOKEN": "wrong"}):
        assert "refused the token" in command("job", "status", job.id, "--cluster", address).stderr


def test_a_name_makes_a_retry_safe(address, tmp_path):
    def submit(**changed):
        options = RULES | {"output": tmp_path / "later/r.csv"} | changed
        return basketry.submit("rules", CAFE, **options, name="night-1", cluster=address)

    assert submit().wait() == "failed"
    (tmp_path / "later").mkdir()
    assert len(submit().result()) > 0
    (tmp_path / "later/r.csv").unlink()
    assert submit(workers=2).status() == "succeeded" and not (tmp_path / "later/r.csv").exists()
    with pytest.raises(BasketryError, match="with other input or options"):
        submit(min_count=6)
    listed = command("job", "list", "--cluster", address).stdout.splitlines()[-1].split("\t")
    assert listed[:2] + listed[3:] == ["night-1@2", "succeeded", "rules", str(CAFE)]
    assert basketry.Job("night-1", address).status() == "succeeded"


def test_waiting_outlasts_a_dropped_tunnel_and_sigterm_stops_the_job(address, tmp_path):
    tunnel, summary = Tunnel(int(address.rpartition(":")[2])), tmp_path / "summary.json"
    basketry.generate("T40.I20.D3K.N80", output=(endless := tmp_path / "dense.dat"))
    words = "submit", "count", endless, "--min-count=1", "--kind=closed", "--summary", summary
    with subprocess.Popen(
        [*COMMAND, *words, "--wait", f"--cluster=127.0.0.1:{tunnel.port}"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as waiting:
        job = basketry.Job(waiting.stdout.readline().strip(), address)
        tunnel.drop_for(2)
        assert "does not answer" in waiting.stderr.readline()
        while "Read" not in job.logs():
            assert job.status() in ("pending", "running")
            time.sleep(0.5)
        waiting.send_signal(signal.SIGTERM)
        waiting.communicate()
    assert (waiting.returncode, job.status()) == (143, "stopped")
    told = json.loads(summary.read_text())
    assert (told["status"], told["exit_code"], told["job"]) == ("stopped", 143, job.id)


def test_a_fault_worth_retrying_and_no_password_in_any_log(address):
    source = f"postgresql://shop:hunter2@127.0.0.1:{free_port()}/shop"
    done = command(
        "submit", "rules", source, "--query=lines", *FLAGS, "--wait", "--cluster", address
    )
    assert done.returncode == 75 and "Connection refused" in done.stderr
    logs = (path for path in Path(os.environ["RAY_TMPDIR"]).rglob("logs/*") if path.is_file())
    told = done.stderr + command("job", "list", "--cluster", address).stdout
    assert "hunter2" not in told + "".join(path.read_text(errors="replace") for path in logs)


def test_the_summary_and_the_exit_codes(tmp_path):
    def ending(*words):
        code = command(*words, "--summary", summary := tmp_path / "s.json").returncode
        told = json.loads(summary.read_text())
        assert told["exit_code"] == code
        return told

    told = ending("rules", CAFE, *FLAGS, "-o", tmp_path / "r.csv")
    assert (told["status"], told["rows"]) == ("succeeded", len(basketry.load(tmp_path / "r.csv")))
    told = ending("rules", tmp_path / "none.csv", "--top", 1)
    assert (told["status"], told["exit_code"], "does not exist" in told["error"]) == (
        "failed",
        1,
        True,
    )
    assert ending("job", "wait", "x", "--cluster", f"127.0.0.1:{free_port()}")["exit_code"] == 75
    (own := tmp_path / "in.json").write_text('[["a"]]')
    assert command("itemsets", own, "--top", 1, "--summary", own).returncode == 1
    assert own.read_text() == '[["a"]]'
