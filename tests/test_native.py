"""The compile layer: machine code means what the plain Python does, and traps are refused."""

import ast
import ctypes
import inspect
import os
import signal
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from probe import kernels
from support import found

from basketry.native import language, processor
from basketry.native.kernels.memory import Buffer
from basketry.reading.formats import python

words = st.integers(-(2**63), 2**63 - 1) | st.integers(-2, 70)
lanes = st.integers(-(2**16), 2**16)


def both_ways(kernel, *arguments, element=np.int64):
    outputs = []
    for is_plain in (False, True):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(processor, "PLAIN_PYTHON", is_plain)
            kernel(*arguments, out := np.zeros(160, element))
        outputs.append(out.tolist())
    assert outputs[0] == outputs[1]
    return outputs[0]


@given(words, words, st.integers(0, 63))
def test_words(word, other, small):
    assert both_ways(kernels.on_words, word, other, small)[0] == bin(word % 2**64).count("1")


@given(arrays(np.int32, 17), lanes, words)
def test_vectors_of_ints(source, lanes, value):
    assert both_ways(kernels.on_ints, source, lanes, value, element=np.int32)[1] & 4


@given(arrays(np.int64, 9), lanes, words)
def test_vectors_of_longs(source, lanes, value):
    assert both_ways(kernels.on_longs, source, lanes, value)[1] & 4


@given(arrays(np.uint8, 65), words)
def test_bytes_and_addresses(source, value):
    assert both_ways(kernels.on_bytes, source, source.ctypes.data, value)[4] == 3


def test_calls_to_the_host():
    function = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 3)(lambda first, second: first - second)
    address = ctypes.cast(function, ctypes.c_void_p).value
    for is_plain in (False, True):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(processor, "PLAIN_PYTHON", is_plain)
            kernels.on_the_host(address, Buffer(), 50_000, out := np.zeros(2, np.int64))
        assert out.tolist() == [50_000, 49_997]


def test_a_signal_during_a_kernel_ends_it_at_its_next_request():
    def handler(*_):
        raise TimeoutError

    simulate = ctypes.cast(ctypes.pythonapi["PyErr_SetInterruptEx"], ctypes.c_void_p).value
    before = signal.signal(signal.SIGINT, handler)
    try:
        with pytest.raises(TimeoutError):
            kernels.ask_after(simulate, signal.SIGINT, Buffer())
    finally:
        signal.signal(signal.SIGINT, before)


def test_every_function_of_the_language_is_probed():
    declared = {n for n, _ in inspect.getmembers(language, inspect.isfunction) if n[0] != "_"}
    tree = ast.parse(inspect.getsource(kernels))
    assert declared - {n.attr for n in ast.walk(tree) if isinstance(n, ast.Attribute)} == {
        "wrapped"
    }


def test_division_by_zero_and_assertions():
    assert both_ways(kernels.divide, 1, 0, element=float)[0] == np.inf
    with pytest.raises(AssertionError, match="no negative dividend"):
        kernels.divide(-1, 1, np.zeros(1))


@pytest.fixture
def run(write, tmp_path):
    """The last line that a program prints, which calls a kernel with the given body."""
    write("", "own/__init__.py")

    def run(body, imports="", **settings):
        head = "from basketry.native.kernel import kernel\n"
        head += f"from basketry.native.language import Longs\nimport numpy as np\n{imports}\n"
        step = f"@kernel\ndef step(a: Longs) -> int:\n{textwrap.indent(body, '    ')}\n"
        write(head + step, "own/kernels.py")
        done = subprocess.run(
            [sys.executable, "-Bc", "from own.kernels import *; print(step(np.arange(4)))"],
            cwd=tmp_path,
            env=os.environ | {"BASKETRY_CACHE": str(tmp_path / "cache")} | settings,
            capture_output=True,
            text=True,
        )
        return done.stdout.strip() or done.stderr

    return run


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("print(a[0])", "`print`"),
        ("return len(a[::2])", "a slice with a step"),
        ("return a[-1]", "a negative index"),
        ("return len(a[:-1])", "a negative index"),
        ("return np.zeros(3)[0]", "`np.zeros`"),
        ("return a.sum()", "`a.sum`"),
        ("return len([1 for _ in range(3)])", "a comprehension"),
        ("for x in a:\n    return x", "a loop over anything but `range`"),
        ("assert a[0], a[0]", "a message that is not a constant"),
        ("return 2 ** a[0]", "a power that is not a constant"),
        ("return 1 in (1, 2)", "`in`"),
        ("try:\n    return 1\nexcept Exception:\n    return 2", "`try`"),
    ],
)
def test_what_kernels_cannot_do_is_refused_by_name(run, body, named):
    assert f"in step: kernels cannot use {named}" in run(body, NUMBA_DISABLE_JIT="1")


def test_the_compiler_refuses_too_and_says_where(run):
    assert "kernels.py, line 7, in step: kernels cannot use `print`" in run("print(1)")
    assert "not an integer" in run("return 1, 2")
    assert "Unknown attribute 'size'" in run("return a.size")


@pytest.mark.parametrize("switch", ["NUMBA_BOUNDSCHECK", "NUMBA_DISABLE_JIT"])
def test_an_index_out_of_bounds_is_named(run, switch):
    error = run("return a[a[3] + 4]", **{switch: "1"}).strip().splitlines()[-1]
    assert error.startswith("IndexError") and "7" in error and "4" in error


@pytest.mark.parametrize(
    ("imports", "value"),
    [
        ("from own import near", "near.N"),
        ("import own.near", "own.near.N"),
        ("from .near import N", "N"),
    ],
)
def test_an_edit_to_any_imported_source_compiles_anew(run, write, imports, value):
    write("from own.far import (\n    N,\n)", "own/near.py")
    for number in "12":
        write(f"N = {number}", "own/far.py")
        assert run(f"return {value}", imports) == number


def test_one_process_compiles_several_modules_and_says_so_once(run, write, tmp_path):
    note = "import os\nopen(f'{os.getpid()}.process', 'w').close()\nprint(end='noise')\n"
    step = "from basketry.native.kernel import kernel\n@kernel\ndef step() -> int: return {}\n"
    for number in "12":
        write(note + step.format(number), f"own/kernels/k{number}.py")
    program = "from basketry.native import compiling; compiling.IDLE_SECONDS = 600\n"
    program += "from own.kernels import k1, k2; exit(k1.step() + k2.step())"
    done = subprocess.run(
        [sys.executable, "-Bc", program],
        cwd=tmp_path,
        env=os.environ | {"BASKETRY_CACHE": str(tmp_path / "cache")},
        capture_output=True,
    )
    assert (done.returncode, done.stderr.count(b"Compiling")) == (3, 1)
    assert len(list(tmp_path.glob("*.process"))) == 2  # the program's, and the compiler's


def test_old_entries_are_pruned_and_nothing_else(run, write, tmp_path):
    def entry(name, days):
        os.utime(path := write("", f"cache/{name}"), (time.time() - days * 86400,) * 2)
        return path

    own = [entry(f"own.kernels-{n:020x}.o", 1 + n) for n in range(10)]
    others = [
        entry(f"a.kernels-{0:020x}.o", 2),
        entry(f"b.kernels-{0:020x}.o", 40),
        entry("a.o", 40),
    ]
    assert run("return 5") == "5"
    assert [path.exists() for path in own + others] == [True] * 7 + [False] * 3 + [
        True,
        False,
        True,
    ]


def test_lists_are_read_without_addresses_on_an_unknown_interpreter(monkeypatch):
    assert python._has_known_layout()
    expected = [found(baskets) for baskets in ([[1, 2], (2,)], [["a", "é"], ["a"]])]
    monkeypatch.setattr(python, "_interpreter", lambda: None)
    monkeypatch.setattr(python, "flatten_baskets", None)
    assert [found(baskets) for baskets in ([[1, 2], (2,)], [["a", "é"], ["a"]])] == expected


def test_recursion_and_a_call_on_import_are_refused(run):
    steps = "def one(n): return two(n)\ndef two(n): return one(n)"
    assert "cannot use recursion" in run("return one(1)", steps)
    early = "@kernel\ndef early() -> int: return 1\nearly()"
    assert "early is called as its module is imported" in run("return 1", early)
