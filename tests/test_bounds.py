import os
import subprocess
import sys

from support import ROOT


def test_kernels_stay_inside_their_arrays():
    files = [f"tests/test_{name}.py" for name in ("oracle", "fuzz", "generate", "output")]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *files],
        cwd=ROOT,
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:]
