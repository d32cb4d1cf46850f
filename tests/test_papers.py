"""The papers' worked examples, and the work that their listings do."""

import literal
import numpy as np
import pytest
from conftest import running
from hypothesis import given
from hypothesis import strategies as st
from support import any_baskets, found, itemset_rows, letters, sparse

import basketry
from basketry.itemsets.apriori.kernels import bit_encoding
from basketry.itemsets.apriori.plan import encoded
from basketry.itemsets.rows import Rows
from basketry.itemsets.seq.kernels import sequence_trees
from basketry.itemsets.seq.plan import new_sequences
from basketry_workers import Context

DECODERS = [bit_encoding.BASIC, bit_encoding.BINARY, bit_encoding.LOG]


def encode_and_decode(positions, decoder):
    codes = np.array([x + 1 for x in positions] + [0], np.int32)
    stored, items = encoded(Rows(codes, len(codes), 0)).arrays, np.zeros(len(codes), np.int32)
    database = bit_encoding.Database(**stored, decoder=decoder, positions=max(positions) + 1)
    return stored["words"].tolist(), items[: bit_encoding.decode(database, 0, items)].tolist()


@pytest.mark.parametrize("decoder", DECODERS)
def test_14_decodes_to_3_2_1(decoder):
    assert encode_and_decode([1, 2, 3], decoder) == ([14], [3, 2, 1])


@pytest.mark.parametrize("decoder", DECODERS)
def test_decoding_is_exact_where_a_float_logarithm_is_not(decoder):
    positions = [*range(62), *range(64, 128), 50_000]
    words, items = encode_and_decode(positions, decoder)
    assert len(words) == 3
    assert items == positions[::-1]


def trees(*transactions):
    """For each leader, its sequences as stored: prefix length, the rest, and the counter."""
    job, stored = new_sequences(Context(None, bytearray(8)), 26), {}
    job.transactions = np.array(
        [c for t in transactions for c in [*(ord(x) - 64 for x in t), -1]], np.int32
    )
    job.length, job.transactions = len(job.transactions), np.pad(job.transactions, (0, 16))
    sequence_trees.find_sequences(job, 26)
    sequence_trees.store_trees(job, 1, np.zeros(26, np.int64))
    numbers = job.trees.view(np.int32, job.size).tolist()
    while numbers:
        shared, length, counter, *numbers = numbers
        rest, numbers = "".join(chr(64 + code) for code in numbers[:length]), numbers[length:]
        own = own if shared else stored.setdefault(rest[0], [])  # noqa: F821
        own.append((shared, rest, counter))
    return stored


def test_the_four_sequences_of_abcd():
    assert trees("ABCD") == {s[0]: [(0, s, 1)] for s in ("ABCD", "BCD", "CD", "D")}


def test_abdyz_after_abcd_has_prefix_length_2():
    assert trees("ABDYZ", "ABCD", "ABCD")["A"] == [(0, "ABCD", 2), (2, "DYZ", 1)]


def test_subsets_with_gaps_are_not_lost():
    assert found(letters("ABCD"), algorithm="seq", workers=1)["A B D"] == 1


@given(baskets=any_baskets, min_count=st.integers(2, 5), workers=st.sampled_from([1, 3]))
def test_apriori_has_the_papers_candidates(baskets, min_count, workers):
    expected = literal.apriori(baskets, min_count)
    for algorithm, passes in (("apriori", 1), ("classic-apriori", len(expected))):
        stats = basketry.mine_itemsets(
            baskets, min_count=min_count, algorithm=algorithm, workers=workers
        ).stats
        assert (stats["candidates"], stats["passes"]) == (expected, passes)


@given(baskets=any_baskets, min_count=st.integers(1, 5))
def test_seq_has_the_papers_trees(baskets, min_count):
    itemsets, *work = literal.seq(baskets, min_count)
    sets = basketry.mine_itemsets(baskets, min_count=min_count, algorithm="seq", workers=1)
    assert dict(itemset_rows(sets)) == itemsets
    assert [
        sets.stats[name] for name in ("tree_nodes", "itemset_nodes", "pruned_nodes", "passes")
    ] == [*work, 1]


def test_counted_reads(write):
    path = write(
        "".join(" ".join(map(str, [*b, 99])) + "\n" for b in sparse(1, 300, 20)), "data.dat"
    )
    size = path.stat().st_size
    for algorithm in ("auto", "apriori", "seq"):
        stats = basketry.mine_itemsets(path, min_count=3, algorithm=algorithm).stats
        assert (stats["passes"], stats["bytes_read"], stats["bytes_spilled"]) == (1, size, 0)
    stats = basketry.mine_itemsets(path, min_count=3, algorithm="classic-apriori").stats
    assert (
        stats["bytes_spilled"]
        == stats["database_bytes"]
        == 4 * (basketry.read(path).info()["entries"] + 300)
    )
    assert stats["bytes_read"] == size + (stats["passes"] - 1) * stats["database_bytes"]


def test_swapping_needs_few_files_and_leaves_none(tmp_path, monkeypatch):
    import psutil

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before, baskets = psutil.Process().num_fds(), sparse(1, 3000, 2000)
    with running("cramped"):
        sets = basketry.mine_itemsets(baskets, min_count=2, algorithm="seq", workers=1)
    assert sets.stats["bytes_spilled"] > sets.stats["tree_bytes"] > 0
    assert psutil.Process().num_fds() <= before + 2
    assert not list(tmp_path.iterdir())


def test_encoded_size():
    sizes = basketry.read([list(range(65)), [0], [64]]).info()["encoded_bytes"]
    assert sizes == {"plain": 67 * 4, "formula": 3 * 9, "stored": 4 * 12 + 4 * 4}
