"""The program that a job runs, and how its ending travels back: as one line of its log."""

import base64
import contextlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from basketry.api import mining
from basketry.api.catalogue import CATALOGUE
from basketry.common.errors import BasketryError, TemporaryError
from basketry.common.options import ItemsetOptions, Reading, Running, sort_into
from basketry.common.wording import named, size_in_words
from basketry.output.result import Result
from basketry.output.saved import Streamed
from basketry.runtime.progress import Progress

ORDER = "order.json"
ENDING = "basketry ending: "
QUESTIONS = {name: entry.options for name, entry in CATALOGUE.items()} | {"count": ItemsetOptions}
MOST_RETURNED = 20_000_000


@contextlib.contextmanager
def in_own_copy_of_upload() -> Iterator[None]:
    """Nodes that share a disk each unpack the upload anew, which removes the working folder."""
    with tempfile.TemporaryDirectory(prefix="basketry-") as folder:
        os.chdir(shutil.copytree(".", folder, dirs_exist_ok=True))
        yield


def carry_out(what: str, data: Any, output: str | None, options: dict[str, Any]) -> dict[str, Any]:
    groups = sort_into(options | {"cluster": "auto"}, Reading, QUESTIONS[what], Running)
    if what == "count":
        return {"counts": _as_pairs(mining.count(data, *groups)[0])}
    result = mining.mine(data, groups[0], groups[1], groups[2], output)
    ending = {"what": what, "rows": len(result), "stats": result.stats, "output": output}
    table = pa.Table.from_batches([], result.schema) if output else result.to_arrow()
    packed = pa.BufferOutputStream()
    with pa.ipc.new_stream(
        packed, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")
    ) as writer:
        writer.write_table(table)
    if packed.tell() > MOST_RETURNED:
        raise BasketryError(
            f"The result is over the {size_in_words(MOST_RETURNED)} that a job can return. "
            f"Give an {named('output')} that the cluster can write to."
        )
    return ending | {"table": base64.b64encode(packed.getvalue()).decode()}


def _as_pairs(counts: dict[Any, Any]) -> list[Any]:
    """JSON would turn integer keys into text."""
    return [(key, _as_pairs(own) if isinstance(own, dict) else own) for key, own in counts.items()]


def read_ending(logs: str) -> dict[str, Any]:
    _, found, line = logs.rpartition(f"\n{ENDING}")
    return dict(json.loads(line.partition("\n")[0])) if found else {}


def result_of(ending: dict[str, Any]) -> Result | dict[Any, Any]:
    if "counts" in ending:
        return {key: dict(own) if isinstance(own, list) else own for key, own in ending["counts"]}
    table = pa.ipc.open_stream(base64.b64decode(ending["table"])).read_all()
    rows = Streamed(ending["output"], table.schema, ending["rows"]) if ending["output"] else table
    return CATALOGUE[ending["what"]].result(rows, ending["stats"])


def main() -> None:
    sys.set_int_max_str_digits(0)
    Progress.as_lines = True
    try:
        with in_own_copy_of_upload():
            ending = carry_out(**json.loads(Path(ORDER).read_text()))
    except BasketryError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        ending = {"error": error.args[0], "is_temporary": isinstance(error, TemporaryError)}
    print(f"\n{ENDING}{json.dumps(ending)}", flush=True)
    sys.exit("error" in ending)


if __name__ == "__main__":
    main()
