"""Submitting a mining run to a Ray cluster, and following it from any process."""

import base64
import contextlib
import json
import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from basketry.api import job_main
from basketry.api.mining import missing_threshold
from basketry.common.errors import BasketryError
from basketry.common.options import Reading, Running, sort_into
from basketry.common.wording import is_uri, listed, named
from basketry.output.targets import check_format
from basketry.reading.files import find_files
from basketry_workers import WorkerError

MOST_UPLOAD = 90_000_000  # Ray's limit is 100 MiB
FINISHED = ("succeeded", "failed", "stopped")
POLL_SECONDS = 0.5


@contextlib.contextmanager
def _cluster_errors() -> Iterator[None]:
    try:
        yield
    except WorkerError as error:
        raise BasketryError(str(error)) from None


class Job:
    """A submitted run. `Job(id, cluster)` finds it again from another process."""

    def __init__(self, id: str, cluster: str | None = None) -> None:
        from basketry_workers.ray.jobs import Jobs, address_of

        self.id, self.cluster = id, address_of(cluster)
        with _cluster_errors():
            self._jobs = Jobs(self.cluster)

    def __repr__(self) -> str:
        return f"Job({self.id!r}, {self.cluster!r})"

    @_cluster_errors()
    def status(self) -> str:
        """pending, running, succeeded, failed or stopped."""
        return self._jobs.status(self.id)[0]

    @_cluster_errors()
    def logs(self) -> str:
        lines = self._jobs.logs(self.id).splitlines(keepends=True)
        return "".join(line for line in lines if not line.startswith(job_main.ENDING))

    def wait(self, timeout: float | None = None) -> str:
        """The final status, or the current one after `timeout` seconds."""
        start = time.monotonic()
        while (status := self.status()) not in FINISHED:
            if timeout is not None and time.monotonic() - start >= timeout:
                break
            time.sleep(POLL_SECONDS)
        return status

    @_cluster_errors()
    def stop(self) -> str:
        self._jobs.stop(self.id)
        return self.wait()

    @_cluster_errors()
    def result(self) -> Any:
        """Wait, then return what the run returned, or raise what it raised."""
        status, logs = self.wait(), self._jobs.logs(self.id)
        ending = job_main.read_ending(logs)
        if "error" in ending:
            raise BasketryError(f"Job {self.id} failed: {ending['error']}")
        if status != "succeeded" or not ending:
            details = self._jobs.status(self.id)[1] if status == "failed" else ""
            raise BasketryError(f"Job {self.id} {status}, with no result. {details}".strip())
        return job_main.result_of(ending)


def submit(
    what: str, data: Any, *, output: Any = None, cluster: str | None = None, **options: Any
) -> Job:
    """Run "rules", "itemsets" or "count" on the cluster whose dashboard is at `cluster`.

    `data` names files. Local ones go along if they are small; otherwise the cluster must see them,
    as it must `output`. Without `output`, a result of up to 20 MB comes back through the job.
    """
    if what not in job_main.QUESTIONS:
        raise BasketryError(f"A job runs one of {listed(job_main.QUESTIONS)}, not {what!r:.40}.")
    reading, asked, running = sort_into(options, Reading, job_main.QUESTIONS[what], Running)
    if request := missing_threshold(asked):
        raise BasketryError(request)
    if output is not None:
        check_format(output := _absolute(os.fspath(output)))
        if what == "count":
            raise BasketryError(f"Counting stores nothing, so it takes no {named('output')}.")
    if cluster == "local":
        raise BasketryError(
            "A job needs a running cluster; for a private one, mine with it directly."
        )
    with tempfile.TemporaryDirectory() as folder:
        given = reading.given() | asked.given() | running.given()
        names = _shipped(data, Path(folder, "data"))
        if isinstance(reading.names, str | os.PathLike):
            given["names"] = _shipped(reading.names, Path(folder, "names"))
        elif reading.names is not None:
            raise BasketryError(f"For a job, {named('names')} must name a file.")
        order = {"what": what, "data": names, "output": output, "options": given}
        variables = {job_main.ORDER: base64.b64encode(json.dumps(order).encode()).decode()}
        job = Job(f"basketry-{secrets.token_hex(6)}", cluster)
        Path(folder, job.id).touch()  # so that the upload is never empty
        with _cluster_errors():
            job._jobs.submit(job.id, job_main.__name__, variables, folder)
    return job


def _absolute(name: str) -> str:
    if is_uri(name):
        return name
    path = Path(name).expanduser().absolute().as_posix()
    return f"{path}/" if name.endswith(("/", os.sep)) else path


def _shipped(data: Any, folder: Path) -> list[str]:
    """The names by which the job will find some files, after copying small ones to the upload."""
    given = data if isinstance(data, list | tuple) else [data]
    if not given or not all(isinstance(name, str | os.PathLike) and name != "-" for name in given):
        raise BasketryError("A job reads files. Save other data first, as with basketry.encode.")
    names, room = [], MOST_UPLOAD
    for number, name in enumerate(map(os.fspath, given)):
        files = []
        if not is_uri(name):
            try:
                files = find_files(name)
            except BasketryError:
                if not os.path.isabs(name):  # an absolute path may exist on the cluster only
                    raise
        if not files or (size := sum(file.size for file in files)) > room:
            names.append(_absolute(name))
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
