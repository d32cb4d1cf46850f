"""S3, and folders of parts: outages, kills, and runs that overlap."""

import concurrent.futures
import contextlib
import itertools
import shutil
import time

import deltalake
import pandas as pd
import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest
from conftest import running
from servers import Tunnel, free_port
from support import CAFE, ORDERS, ROOT, sparse

import basketry
from basketry import BasketryError
from basketry.common.uris import without_secrets
from basketry.output import atomic, targets
from basketry.output.formats import claims, folder
from basketry.reading import flow

RULES = {**ORDERS, "min_count": 5, "min_confidence": 0.2}


def uri(port, name):
    settings = f"endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
    return f"s3://key:secret@shop/{name}?{settings}&allow_bucket_creation=true"


@pytest.fixture(scope="module")
def store(s3_port):
    filesystem, _ = pyarrow.fs.FileSystem.from_uri(uri(s3_port, ""))
    filesystem.create_dir("shop")
    table = pa.table(pd.read_csv(CAFE).sample(frac=1, random_state=1).reset_index(drop=True))
    for part in range(9):
        pq.write_table(table[part::9], f"shop/in/{part}.parquet", filesystem=filesystem)
    return filesystem


def test_s3(cluster, s3_port, store):
    expected = list(basketry.mine_rules(CAFE, **RULES))
    for source, output, where in (
        ("in", "out/", {"cluster": cluster.address}),
        ("in/*.parquet", "r.csv", {}),
        ("in", "out/", {}),
    ):
        result = basketry.mine_rules(
            uri(s3_port, source), **RULES, **where, output=uri(s3_port, output)
        )
        assert "secret" not in repr(result) + str(result.origin)
        assert list(result) == expected
    with pytest.raises(BasketryError, match="s3://shop/none does not exist"):
        basketry.read(uri(s3_port, "none"))


def test_a_delta_table_on_s3(s3_port, store, tmp_path):
    deltalake.write_deltalake(tmp_path / "t", pd.read_csv(CAFE), partition_by=["quantity"])
    pyarrow.fs.copy_files(str(tmp_path / "t"), "shop/delta", destination_filesystem=store)
    assert list(basketry.mine_rules(uri(s3_port, "delta"), **RULES)) == list(
        basketry.mine_rules(CAFE, **RULES)
    )


def test_an_outage_is_waited_out_and_a_long_one_is_worth_a_retry(s3_port, store, monkeypatch):
    tunnel, usual, calls = Tunnel(s3_port), flow.read_pieces, itertools.count()

    def read_pieces(*arguments):
        if next(calls) == 3:
            tunnel.drop_for(2)
        return usual(*arguments)

    monkeypatch.setattr(flow, "read_pieces", read_pieces)
    rules = basketry.mine_rules(uri(tunnel.port, "in"), **RULES, output=uri(tunnel.port, "o.csv"))
    assert list(rules) == list(basketry.mine_rules(CAFE, **RULES))
    monkeypatch.setattr("basketry.common.s3.ATTEMPTS", 1)
    with pytest.raises(basketry.TemporaryError):
        basketry.read(uri(free_port(), "in"))


def test_an_upload_needs_no_copy_and_never_ends_half_way(s3_port, store, monkeypatch):
    def interrupted(_file, remote, _size):
        remote.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr("basketry.common.s3.PatientS3.move", None, raising=False)
    with atomic.replacing(uri(s3_port, "one.csv")) as file:
        file.write(b"whole")
    monkeypatch.setattr(shutil, "copyfileobj", interrupted)
    with contextlib.suppress(KeyboardInterrupt), atomic.replacing(uri(s3_port, "one.csv")):
        pass
    assert store.open_input_stream("shop/one.csv").read() == b"whole"


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("postgresql://me:p@ss/w?r#d@db:5432/shop", "postgresql://db:5432/shop"),
        ("postgresql://db:5432/shop?user=me&password=a@b", "postgresql://db:5432/shop"),
        ("jdbc:postgresql://db/shop?password=a", "jdbc:postgresql://db/shop"),
        ("host=db password=a b", "host=db password=***"),
        ("s3://key:se/cret@shop/in?region=x", "s3://shop/in"),
        ("s3://shop/in/a@b.csv", "s3://shop/in/a@b.csv"),
    ],
)
def test_secrets_are_left_out(given, shown):
    assert without_secrets(given) == shown


def mine(target, min_count):
    with running("split"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(folder.Parts, "rows_per_task", 2)
        return len(
            basketry.mine_itemsets(sparse(1, 60, 9), min_count=min_count, output=f"{target}/")
        )


def test_a_kill_at_any_step_of_a_commit_leaves_one_whole_result(tmp_path, monkeypatch):
    """A copy of the folder before each step is what a kill there would leave."""
    out, copies = tmp_path / "out", []
    sizes = {mine(tmp_path / "other", 2), mine(out, 5)}

    def copying(step):
        def copy_first(*arguments):
            copies.append(shutil.copytree(out, tmp_path / str(len(copies))))
            return step(*arguments)

        return copy_first

    with monkeypatch.context() as patch:
        patch.setattr(folder, "REQUESTS_AT_ONCE", 1)
        for name in ("write", "remove", "_move"):
            patch.setattr(folder, name, copying(getattr(folder, name)))
        mine(out, 2)
    monkeypatch.setattr(claims, "may_be_at_work", lambda _: False)
    assert len(copies) > 10
    for copy in copies:
        assert (rows := len(basketry.load(copy))) in sizes
        assert not (copy / "_SUCCESS").exists() or len(pq.read_table(copy)) == rows
        assert mine(copy, 9) == len(pq.read_table(copy)) == len(basketry.load(copy))
        assert not [path for path in copy.iterdir() if not path.name.startswith(("part", "_SUC"))]


def test_a_slow_run_outlives_a_quick_one(tmp_path):
    rows = basketry.mine_itemsets([["a", "b"]], min_count=1).to_arrow()
    with targets.opened(f"{tmp_path}/out/") as slow:
        slow.start(rows.schema, 10**9)
        slow.pour(rows)
        mine(tmp_path / "out", 2)
    assert len(pq.read_table(tmp_path / "out")) == len(basketry.load(tmp_path / "out")) == 3


def test_runs_at_once_take_turns_and_a_reader_always_finds_a_result(tmp_path):
    out = f"{tmp_path}/out/"
    results = [basketry.mine_itemsets([list(range(n))], min_count=1) for n in (2, 3, 4)]
    results[0].write(out)
    with concurrent.futures.ThreadPoolExecutor(3) as threads:
        writing = [threads.submit(own.write, out) for own in results * 6]
        while not all(future.done() for future in writing):
            assert len(basketry.load(out)) in (3, 7, 15)
    assert not any(future.exception() for future in writing)
    assert len(pq.read_table(out)) == len(basketry.load(out))


def test_another_machines_turn_is_waited_for_until_its_lease_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "LEASE_SECONDS", 0.3)
    (tmp_path / f"_turn-00000000-00000000-1-{int(time.time())}").touch()
    (staged := tmp_path / f"_staging-00000001-00000000-1-{int(time.time())}").mkdir()
    assert mine(tmp_path, 5) == len(basketry.load(tmp_path))
    assert staged.exists() and not list(tmp_path.glob("_turn*"))


def test_a_folder_of_the_first_release_opens_and_is_replaced(tmp_path):
    shutil.copy(
        old := ROOT / "tests/data/released/rules-format-1.parquet",
        tmp_path / "part-000000-0123abcd.parquet",
    )
    (tmp_path / "_SUCCESS-1-0123abcd").touch()
    (tmp_path / "_staging-89abcdef").mkdir()
    assert list(basketry.load(tmp_path)) == list(basketry.load(old))
    assert mine(tmp_path, 5) == len(pq.read_table(tmp_path)) and not list(
        tmp_path.glob("_staging*")
    )
