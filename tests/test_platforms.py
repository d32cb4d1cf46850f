"""What differs between systems: limits, shells, streams and paths."""

import os
import subprocess

import pytest
from support import COMMAND, found

from basketry.common import wording
from basketry_workers import machine


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/a/b", {"a/memory.max": "5000", "a/b/memory.max": "max", "a/cpu.max": "50 100"}),
        ("0::/a", {"a/memory.high": "5000", "a/memory.max": "9000", "cpu.max": "100 100"}),
        (
            "5:memory:/slurm/job\n3:cpu,cpuacct:/slurm\n0::/other",
            {
                "memory/slurm/job/memory.limit_in_bytes": "5000",
                "cpu/slurm/cpu.cfs_quota_us": "100",
                "cpu/slurm/cpu.cfs_period_us": "100",
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "10",
            },
        ),
    ],
)
def test_control_groups(write, tmp_path, monkeypatch, membership, files):
    for name, content in files.items():
        write(content, name)
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", write(membership, "membership"))
    monkeypatch.setattr(machine, "_limits", machine._limits.__wrapped__)
    assert (machine.usable_memory(), machine.usable_cores()) == (5000, 1)


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("order", "order"),
        ("a,b", '"a,b"'),
        ("\"Unit price\" > 'x'", '"""Unit price"" > \'x\'"'),
        ("a b\\", '"a b\\\\"'),
        ("it's $(date)", "'it''s $(date)'"),
    ],
)
def test_hints_for_the_shells_of_windows(text, quoted):
    assert wording._windows_argument(text) == quoted


def test_a_redirected_summary_is_utf8_in_any_locale(write):
    done = subprocess.run(
        [*COMMAND, "info", write("茶,bun\n茶\nbun,jam,茶\n")],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert "茶" in done.stdout.decode(), done.stderr


def test_folders_give_columns_with_the_systems_separator(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table({"basket": [1, 1, 2], "item": list("aba"), "shop": list("xxy")})
    pq.write_to_dataset(table, tmp_path / "sales", partition_cols=["shop"])
    for source in (tmp_path / "sales", os.path.join(tmp_path, "sales", "*", "*.parquet")):
        assert found(source, where="shop = 'y'") == {"a": 1}
