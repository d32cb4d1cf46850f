"""The command, also under stress."""

import concurrent.futures
import json
import os
import pty
import resource
import signal
import subprocess
import sys
import time

import pytest
from support import CAFE, COMMAND, command, dense

import basketry
from basketry.cli.main import run

COLUMNS = ["--basket", "order", "--item", "product"]


@pytest.fixture
def call(capfd):
    def call(*arguments):
        status = run(list(map(str, arguments)))
        return status, *capfd.readouterr()

    return call


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "rules", "--help"],
        capture_output=True,
        text=True,
    )
    assert "--min-confidence" in done.stdout
    assert not {"numba", "numpy", "pyarrow"} & set(done.stderr.split())


def test_a_run_imports_only_what_it_needs():
    arguments = ["rules", str(CAFE), *COLUMNS, "--top", "5"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments],
        capture_output=True,
        text=True,
    )
    assert done.stdout.count("\n") == 6
    assert not {"numba", "ray", "pandas", "duckdb", "rich"} & set(done.stderr.split())


def test_count_ends_with_the_total(call, write):
    status, out, err = call(
        "itemsets", write("p,q\np\n"), "--min-support", "50%", "--count", "--stats"
    )
    assert (status, out) == (0, "length 1: 2\nlength 2: 1\n3\n")
    assert "as lines (separator ',', utf-8): 2 baskets, 2 items, 0 rows skipped" in err
    assert '"passes": 1' in err


def test_standard_input():
    done = command("itemsets", "-", "--min-count", 2, input="1 2\n1\n")
    assert done.stdout == 'items,count,support\n"[1]",2,1.0\n'


def test_info(call):
    assert json.loads(call("info", CAFE, *COLUMNS, "--json")[1])["items"] == 21
    assert "Commonest items" in call("info", CAFE, *COLUMNS)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--top", 5], "--basket order --item product"),
        (COLUMNS, "--min-support 0.01 (15 baskets): 21 items"),
        ([*COLUMNS, "--min-support", 5], "for a number of baskets use --min-count"),
        ([*COLUMNS, "--min-count", "few"], "--min-count must be a whole number"),
        ([*COLUMNS, "--top", 5, "--by", "lift"], "--by lift needs --min-support"),
        ([*COLUMNS, "--top", 5, "-o", "/no/such/folder.csv"], "cannot be written"),
        ([*COLUMNS, "--top", 5, "--bins", "age=1,2"], "--bins has no meaning"),
    ],
)
def test_errors_name_flags(call, arguments, message):
    status, out, err = call("rules", CAFE, *arguments)
    assert (status, out) == (1, "")
    assert message in err


def test_saved_rules(call, tmp_path):
    saved = tmp_path / "rules.parquet"
    assert call("rules", CAFE, *COLUMNS, "--min-count", 20, "-o", saved)[0] == 0
    assert call("recommend", saved, "tea", "--top", 1)[1].splitlines()[1].startswith('1,"scone"')
    assert "Did you mean 'tea'" in call("recommend", saved, "teas")[2]
    assert call("recommend", saved, "--baskets", CAFE, *COLUMNS)[1].startswith("basket,rank,item,")
    assert call("show", saved, "--filter", "lift > 3", "--top", 2)[1].count("\n") == 3
    assert (
        call("recount", saved, CAFE, *COLUMNS)[1]
        == call("rules", CAFE, *COLUMNS, "--min-count", 20)[1]
    )
    assert json.loads(call("evaluate", saved, CAFE, *COLUMNS)[1])["hit_rate"] > 0.5


def test_a_terminal_gets_a_table_and_obeys_no_label(write):
    path = write("\x1b]0;x\x07,[red]a[/red]\n" * 2 + "b\n" * 2)
    ours, theirs = pty.openpty()
    subprocess.run(
        [*COMMAND, "rules", path, "--min-count", "1", "--separator", ",", "--encoding", "utf-8"],
        stdout=theirs,
        check=True,
        env=os.environ | {"COLUMNS": "120"},
    )
    screen = os.read(ours, 1 << 16).decode()
    assert all(
        text in screen
        for text in ("confidence", "100%", "[red]a[/red]", r"\x1b]0;x\x07", "2 rules.")
    )
    assert "\x07" not in screen


@pytest.fixture
def endless(write):
    """Minutes of work in every algorithm."""
    return write(
        "".join(" ".join(map(str, basket)) + "\n" for basket in dense(1, 3000, 70)), "long.dat"
    )


@pytest.mark.parametrize(
    ("number", "flags"),
    [
        (signal.SIGINT, ["--kind", "closed"]),
        (signal.SIGINT, ["--algorithm", "seq", "--memory", "1TB"]),
        (signal.SIGTERM, ["--algorithm", "classic-apriori", "--memory", "1TB"]),
        (signal.SIGKILL, ["--memory", "1MB"]),
    ],
)
def test_a_signal_leaves_nothing_behind(endless, tmp_path, number, flags):
    (output := tmp_path / "out.parquet").write_text("earlier")
    arguments = ["itemsets", endless, "--min-count", "2", "--limit", "1e15", "-o", output, *flags]
    settings = {
        "stderr": subprocess.PIPE,
        "text": True,
        "env": os.environ | {"TMPDIR": str(tmp_path)},
    }
    with subprocess.Popen([*COMMAND, *arguments], **settings) as process:
        while not process.stderr.readline().startswith("Read"):
            assert process.poll() is None
        time.sleep(0.5)
        process.send_signal(number)
        assert process.wait(60) in (128 + number, -signal.SIGKILL)
        assert "Traceback" not in process.stderr.read()
    assert sorted(tmp_path.iterdir()) == [endless, output]
    assert output.read_text() == "earlier"


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("o.csv", [], "o.csv cannot be written"),
        ("o.parquet", [], "o.parquet cannot be written"),
        ("o.csv", ["--algorithm", "classic-apriori"], "set TMPDIR"),
    ],
)
def test_a_full_disk(endless, tmp_path, name, flags, message):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    arguments = [
        "itemsets",
        endless,
        "--min-count",
        2,
        "--max-length",
        3,
        "-o",
        tmp_path / name,
        *flags,
    ]
    assert command(*arguments).returncode == 0
    earlier = (tmp_path / name).read_bytes()
    done = command(*arguments, preexec_fn=little_room)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert (tmp_path / name).read_bytes() == earlier
    assert len(list(tmp_path.iterdir())) == 2


def test_a_closed_pipe(endless):
    arguments = ["itemsets", endless, "--min-count", "2", "--max-length", "4"]
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 141
        assert b"Error" not in process.stderr.read()


def test_two_runs_on_a_cold_cache_and_one_on_a_damaged_or_closed_one(tmp_path):
    def generate(name, cache):
        settings = os.environ | {"BASKETRY_CACHE": str(cache)}
        return command("generate", "T3.I2.D50", "-o", tmp_path / name, env=settings).stderr

    with concurrent.futures.ThreadPoolExecutor() as threads:
        messages = list(threads.map(generate, "ab", [tmp_path / "cache"] * 2))
    assert sum("Compiling" in message for message in messages) == 1
    next((tmp_path / "cache").glob("*.o")).write_bytes(b"damaged")
    assert "Compiling" in generate("c", tmp_path / "cache")
    assert "BASKETRY_CACHE" in generate("d", tmp_path / "a" / "below a file")
    assert len({(tmp_path / name).read_text() for name in "abcd"}) == 1


def test_a_memory_budget_spills_and_holds(tmp_path):
    basketry.generate("T10.I4.D1500K.N5000", output=(path := tmp_path / "big.dat"))
    arguments = ["itemsets", path, "--min-support", 0.002, "--count", "--stats", "--workers", 2]
    free, tight = command(*arguments), command(*arguments, "--memory", "400MB")
    stats = json.loads(tight.stderr[tight.stderr.index("{") :])
    assert tight.stdout == free.stdout
    assert stats["bytes_spilled"] > 0
    assert stats["peak_memory"] < 400e6


@pytest.mark.parametrize(
    "flags",
    [
        ["--top", 1, "--top", 2],
        ["--header", "--no-header"],
        ["-o", "a.csv", "--output", "b.csv"],
        ["--bins", "a=2", "--bins", "a=3"],
    ],
)
def test_a_flag_that_takes_one_value_is_given_once(call, flags):
    status, _, err = call("rules", CAFE, *COLUMNS, "--min-count", 9, *flags)
    assert (status, "takes one" in err) == (1, True)


def test_closed_streams(tmp_path):
    arguments = "rules", CAFE, *COLUMNS, "--top", 3
    assert command(*arguments, preexec_fn=lambda: os.close(2)).stdout == command(*arguments).stdout
    done = command(*arguments, "-o", tmp_path / "r.csv", preexec_fn=lambda: os.close(1))
    assert (done.returncode, len(basketry.load(tmp_path / "r.csv"))) == (0, 3)


def test_a_print_at_start_up_does_not_enter_the_compiled_code(write, tmp_path):
    write("print('hello')", "site/sitecustomize.py")
    settings = os.environ | {
        "PYTHONPATH": f"{tmp_path}/site",
        "BASKETRY_CACHE": f"{tmp_path}/cache",
    }
    assert command("generate", "T3.I2.D50", "-o", tmp_path / "a", env=settings).returncode == 0
