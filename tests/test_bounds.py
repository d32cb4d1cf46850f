import os
import subprocess
import sys

from support import ROOT


def passes(arguments, **settings):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *arguments],
        cwd=ROOT,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:]


def test_kernels_stay_inside_their_arrays():
    files = [
        f"tests/test_{name}.py"
        for name in ("oracle", "top", "business", "fuzz", "generate", "output")
    ]
    passes(files, NUMBA_BOUNDSCHECK="1", BASKETRY_EXAMPLES="15")


def test_kernels_run_as_plain_python():
    some = "test_itemsets or test_rules or test_significance or test_recommendations"
    passes(["tests/test_oracle.py", "-k", some], NUMBA_DISABLE_JIT="1", BASKETRY_EXAMPLES="4")
