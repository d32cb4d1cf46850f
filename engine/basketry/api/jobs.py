"""Submitting a mining run to a Ray cluster, and following it from any process."""

import contextlib
import hashlib
import json
import os
import re
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from basketry.api import job_main
from basketry.api.mining import missing_threshold
from basketry.api.shipping import absolute, shipped_names
from basketry.common.errors import BasketryError, TemporaryError
from basketry.common.options import Reading, Running, sort_into
from basketry.common.uris import without_secrets
from basketry.common.wording import listed, named, note
from basketry.output.targets import check_format
from basketry.runtime.run import as_users_error
from basketry_workers import WorkerError

FINISHED = ("succeeded", "failed", "stopped")
POLL_SECONDS, PATIENCE_SECONDS = 0.5, 600
RESOURCES = ("workers", "memory")  # which do not change the answer
# What the cluster records of a job.
QUESTION, SOURCE, DIGEST, NAME = "basketry", "source", "digest", "name"


@contextlib.contextmanager
def _cluster_errors() -> Iterator[None]:
    try:
        yield
    except WorkerError as error:
        raise as_users_error(error) from None


class Job:
    """A submitted run. `Job(id, cluster)` finds it again; a name stands for its latest try."""

    def __init__(self, id: str, cluster: str | None = None) -> None:
        from basketry_workers.ray.jobs import Jobs, address_of

        self.id, self.cluster = id, address_of(cluster)
        with _cluster_errors():
            self._jobs = Jobs(self.cluster)
            self.id = next((entry.id for entry in reversed(self._tries(id))), id)

    def _tries(self, name: str) -> list[Any]:
        entries = (entry for entry in self._jobs.entries() if QUESTION in entry.about)
        return [entry for entry in entries if entry.about.get(NAME) == name]

    def __repr__(self) -> str:
        return f"Job({self.id!r}, {self.cluster!r})"

    @_cluster_errors()
    def status(self) -> str:
        """pending, running, succeeded, failed or stopped."""
        return self._jobs.status(self.id)[0]

    @_cluster_errors()
    def logs(self) -> str:
        """What the job has printed so far."""
        lines = self._jobs.logs(self.id).splitlines(keepends=True)
        return "".join(line for line in lines if not line.startswith(job_main.ENDING))

    def wait(self, timeout: float | None = None) -> str:
        """The final status, or the current one after `timeout` seconds.

        A cluster that does not answer is asked again for ten minutes.
        """
        start = time.monotonic()
        patience = PATIENCE_SECONDS if timeout is None else min(timeout, PATIENCE_SECONDS)
        while (status := _patiently(self.status, patience)) not in FINISHED:
            if timeout is not None and time.monotonic() - start >= timeout:
                break
            time.sleep(POLL_SECONDS)
        return status

    @_cluster_errors()
    def stop(self) -> str:
        """End the job, and return its final status."""
        self._jobs.stop(self.id)
        return self.wait()

    @_cluster_errors()
    def result(self) -> Any:
        """Wait, then return what the run returned, or raise what it raised."""
        from basketry_workers.ray.execution import missing_library

        status, logs = self.wait(), _patiently(lambda: self._jobs.logs(self.id), PATIENCE_SECONDS)
        ending = job_main.read_ending(logs)
        if problem := ending.get("error") or (status == "failed" and missing_library(logs)):
            kind = TemporaryError if ending.get("is_temporary") else BasketryError
            raise kind(f"Job {self.id} failed: {problem}")
        if status != "succeeded" or not ending:
            details = self._jobs.status(self.id)[1] if status == "failed" else ""
            kind = TemporaryError if status == "failed" else BasketryError  # as when it was killed
            raise kind(f"Job {self.id} {status}, with no result. {details}".strip())
        return job_main.result_of(ending)


def _patiently(ask: Callable[[], str], seconds: float) -> str:
    deadline, is_told = time.monotonic() + seconds, False
    while True:
        try:
            with _cluster_errors():
                return ask()
        except TemporaryError:
            if time.monotonic() > deadline:
                raise
            if not is_told:
                note(f"The cluster does not answer. Asking again for {seconds:.0f} seconds.")
            is_told = True
            time.sleep(2 * POLL_SECONDS)


def list_jobs(cluster: str | None = None) -> list[dict[str, Any]]:
    """basketry's jobs on a cluster, the oldest first."""
    with _cluster_errors():
        entries = Job("", cluster)._jobs.entries()
    return [
        {
            "id": id,
            "status": status,
            "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(started)),
            "question": about[QUESTION],
            "source": about[SOURCE],
        }
        for id, status, started, about in entries
        if QUESTION in about
    ]


def submit(
    what: str,
    data: Any,
    *,
    output: Any = None,
    name: str | None = None,
    cluster: str | None = None,
    **options: Any,
) -> Job:
    """Run a question, such as "rules" or "count", on the cluster whose dashboard is `cluster`.

    `data` names files. Local ones go along if they are small; otherwise the cluster must see them,
    as it must `output`. Without `output`, a result of up to 20 MB comes back through the job.
    A `name` makes a retry safe: a job of that name is submitted again only if it did not succeed.
    """
    if what not in job_main.QUESTIONS:
        raise BasketryError(f"A job runs one of {listed(job_main.QUESTIONS)}, not {what!r:.40}.")
    reading, asked, running = sort_into(options, Reading, job_main.QUESTIONS[what], Running)
    if request := missing_threshold(asked):
        raise BasketryError(request)
    if output is not None:
        check_format(output := absolute(os.fspath(output)))
        if what == "count":
            raise BasketryError(f"Counting stores nothing, so it takes no {named('output')}.")
    if name is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}", str(name)):
        raise BasketryError(
            f"{named('name')} must be a letter or digit, and then up to 99 more, or any of . _ -"
        )
    if cluster == "local":
        raise BasketryError(
            "A job needs a running cluster; for a private one, mine with it directly."
        )
    with tempfile.TemporaryDirectory() as folder:
        given = reading.given() | asked.given() | running.given()
        names = shipped_names(data, Path(folder, "data"), output)
        for option, table in reading.tables().items():
            if not isinstance(table, str | os.PathLike):
                raise BasketryError(f"For a job, {named(option)} must name a file.")
            given[option] = shipped_names(table, Path(folder, option), output)
        order = {"what": what, "data": names, "output": output, "options": given}
        # In a file, since Ray logs a job's command and variables, and a URI may hold a password.
        Path(folder, job_main.ORDER).write_text(json.dumps(order))
        source = without_secrets(os.fspath(data[0] if isinstance(data, list | tuple) else data))
        about = {QUESTION: what, SOURCE: source, DIGEST: _digest(order, Path(folder))}
        job = Job(f"basketry-{secrets.token_hex(6)}", cluster)
        with _cluster_errors():
            if name is None:
                job._jobs.submit(job.id, job_main.__name__, about, folder)
            else:
                _start_unless_it_stands(job, str(name), about, folder)
    return job


def _digest(order: dict[str, Any], folder: Path) -> str:
    """Of what is asked, and of the uploaded files. A password may change between two tries."""
    places = {"data": list(map(without_secrets, order["data"]))}
    places["output"] = [without_secrets(order["output"] or "")]
    asked = {name: own for name, own in order["options"].items() if name not in RESOURCES}
    asked |= {n: list(map(without_secrets, asked[n])) for n in ("join", "names") if n in asked}
    digest = hashlib.sha256(
        json.dumps(order | places | {"options": asked}, sort_keys=True).encode()
    )
    for path in sorted(folder.glob("*/**/*")):
        digest.update(path.read_bytes() if path.is_file() else b"")
    return digest.hexdigest()


def _start_unless_it_stands(job: Job, name: str, about: dict[str, str], folder: str) -> None:
    """Each try has the next number, so of two at once the cluster takes one."""
    tries = job._tries(name)
    if not tries or tries[-1].status in ("failed", "stopped"):
        job.id = f"{name}@{len(tries) + 1}"
        try:
            return job._jobs.submit(job.id, job_main.__name__, about | {NAME: name}, folder)
        except WorkerError:
            if len(now := job._tries(name)) == len(tries):
                raise
            tries = now
    job.id, status, _, earlier = tries[-1]
    if earlier[DIGEST] != about[DIGEST]:
        raise BasketryError(
            f"The job {job.id} is there already, with other input or options. Give each run a "
            f"{named('name')} of its own, as with its date."
        )
    return note(f"The job {job.id} is there already ({status}), so it is not submitted again.")
