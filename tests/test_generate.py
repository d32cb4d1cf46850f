import gzip

import pytest

import basketry


def test_the_name_gives_the_shape():
    baskets = basketry.generate("T10.I4.D5K.N300.L100", seed=1)
    table = baskets.item_counts()
    assert len(baskets) == 5000
    assert 9 < sum(table["count"].to_pylist()) / 5000 < 11
    assert set(table["item"].to_pylist()) <= set(range(300))
    assert max(basketry.count_itemsets(baskets, min_support=0.01)) >= 5  # patterns, not noise


def test_the_seed_decides(tmp_path):
    for name, seed in (("a.dat", 1), ("b.dat.gz", 1), ("c.dat", 2)):
        basketry.generate("T5.I2.D500", seed=seed, output=tmp_path / name)
    first = (tmp_path / "a.dat").read_bytes()
    assert first == gzip.decompress((tmp_path / "b.dat.gz").read_bytes())
    assert first != (tmp_path / "c.dat").read_bytes()


def test_baskets_larger_than_the_alphabet_end():
    assert len(basketry.generate("T50.I4.D20.N3.L2")) == 20


@pytest.mark.parametrize("name", ["T10.I4", "ten", "T10.I4.D0", "T10.I4.D9000M"])
def test_bad_names(name):
    with pytest.raises(basketry.BasketryError, match=name):
        basketry.generate(name)
