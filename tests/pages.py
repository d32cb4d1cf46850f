"""Running the programs of a manual's page, as a reader at a terminal would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support import ROOT

BLOCK = re.compile(r"```(sh|python)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
MARK = "-- next block --"
# Standard output passes for a terminal, so commands print for a person.
AT_A_TERMINAL = f"""
basketry() {{
  "{sys.executable}" -c 'import sys; sys.stdout.isatty = lambda: True
from basketry.cli.main import main; main()' "$@"
}}
"""


def printed_by(text, folder):
    """Each `sh` and `python` block, with the output that the page shows and the real one."""
    shutil.copytree(ROOT / "examples", folder / "examples", dirs_exist_ok=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = os.environ | {"PATH": path, "COLUMNS": "100", "TTY_COMPATIBLE": "0"}
    for kind, start, mark, program in (
        ("sh", AT_A_TERMINAL, f"echo '{MARK}'\n", ["bash", "-ec"]),
        ("python", "", f"print({MARK!r})\n", [sys.executable, "-c"]),
    ):
        blocks = [block for block in BLOCK.finditer(text) if block[1] == kind]
        code = start + "".join(block[2] + mark for block in blocks)
        code = re.sub(r"(?m)^uv run (pytest.*|--no-dev )?", "", code)
        done = subprocess.run([*program, code], cwd=folder, env=settings, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        outputs = done.stdout.decode().split(f"{MARK}\n")
        yield from zip(blocks, outputs, strict=False)
