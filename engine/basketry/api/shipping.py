"""The names by which a job finds its files, and the small ones that go along with it."""

import os
import shutil
from pathlib import Path
from typing import Any

from basketry.common.errors import BasketryError
from basketry.common.uris import is_uri
from basketry.output.targets import refuse_overwriting
from basketry.reading.files import find_files

MOST_UPLOAD = 90_000_000  # Ray's limit is 100 MiB


def absolute(name: str) -> str:
    if is_uri(name):
        return name
    path = Path(name).expanduser().absolute().as_posix()
    return f"{path}/" if name.endswith(("/", os.sep)) else path


def shipped_names(data: Any, folder: Path, output: str | None) -> list[str]:
    """The names by which the job will find some files, after copying small ones to the upload."""
    given = data if isinstance(data, list | tuple) else [data]
    if not given or not all(isinstance(name, str | os.PathLike) and name != "-" for name in given):
        raise BasketryError("A job reads files. Save other data first, as with basketry.encode.")
    uploaded = sum(path.stat().st_size for path in folder.parent.rglob("*") if path.is_file())
    names, room = [], MOST_UPLOAD - uploaded
    for number, name in enumerate(map(os.fspath, given)):
        files = []
        if not is_uri(name):
            try:
                files = find_files(name)
            except BasketryError:
                if not os.path.isabs(name):  # an absolute path may exist on the cluster only
                    raise
        refuse_overwriting(output, files)  # the job will see only the copies
        if not files or (size := sum(file.size for file in files)) > room:
            names.append(absolute(name))
            continue
        room, own = room - size, folder / str(number)
        common = files[0].root or os.path.commonpath([os.path.dirname(file.path) for file in files])
        for file in files:
            copy = own / os.path.relpath(file.path, common)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file.path, copy)
        shipped = copy if len(files) == 1 and not files[0].root else own
        names.append(shipped.relative_to(folder.parent).as_posix())  # the cluster is no Windows
    return names
