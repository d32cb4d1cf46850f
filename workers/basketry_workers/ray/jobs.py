"""A client for Ray's Jobs API that goes where it is told, and gives up in seconds."""

import contextlib
import logging
import os
import re
import shlex
import socket
import urllib.parse
from collections.abc import Iterator
from typing import Any, NamedTuple

import ray
import requests
from ray.job_submission import JobSubmissionClient

from basketry_workers.pool import Outage, WorkerError
from basketry_workers.ray.session import (
    CONNECT_SECONDS,
    NO_UV,
    TOKEN_ADVICE,
    environment,
    shipped_code,
)

ADDRESS_VARIABLES = ("RAY_API_SERVER_ADDRESS", "RAY_ADDRESS")
USUAL_ADDRESS = "http://127.0.0.1:8265"  # where `ray dashboard` forwards a cluster's API to
ANSWER_SECONDS = 120
OLDEST_RAY = (2, 61)


class _Client(JobSubmissionClient):
    patience = CONNECT_SECONDS

    def _do_request(self, *arguments: Any, **keywords: Any) -> Any:
        return super()._do_request(*arguments, timeout=(CONNECT_SECONDS, self.patience), **keywords)


class Entry(NamedTuple):
    id: str
    status: str
    started: float  # in seconds since 1970
    about: dict[str, str]


def address_of(cluster: str | None) -> str:
    if cluster in (None, "auto"):
        known = (os.environ.get(name, "") for name in ADDRESS_VARIABLES)
        return next((address for address in known if address.startswith("http")), USUAL_ADDRESS)
    return str(cluster) if "://" in str(cluster) else f"http://{cluster}"


class Jobs:
    def __init__(self, address: str) -> None:
        self.address = address
        for talkative in ("ray", "ray.dashboard.modules.dashboard_sdk"):
            logging.getLogger(talkative).setLevel(logging.ERROR)
        if not address.startswith(("http://", "https://")):
            raise WorkerError(
                f"Jobs go to a dashboard's address, such as {USUAL_ADDRESS}, not {address}."
            )
        with self._explained(), environment(dict.fromkeys(ADDRESS_VARIABLES)):
            url = urllib.parse.urlsplit(address)
            socket.create_connection(
                (url.hostname, url.port or url.scheme), CONNECT_SECONDS
            ).close()
            self._client = _Client(address)
            version = self._client._do_request("GET", "/api/version").json()["ray_version"]
        if tuple(map(int, version.split(".")[:2])) < OLDEST_RAY:
            raise WorkerError(
                f"The cluster at {address} runs Ray {version}. Upgrade it to {ray.__version__}."
            )
        self._client.patience = ANSWER_SECONDS

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except ray.exceptions.AuthenticationError:
            raise WorkerError(
                f"The cluster at {self.address} refused the token, or there is none. {TOKEN_ADVICE}"
            ) from None
        except OSError, requests.RequestException, KeyError:
            raise Outage(
                f"No Ray cluster answers at {self.address}. Check the address, or forward the "
                "cluster's dashboard to this machine with: ray dashboard cluster.yaml"
            ) from None
        except (RuntimeError, ValueError) as error:
            kind = Outage if re.search(r"status code 50[234]", str(error)) else WorkerError
            raise kind(f"The cluster at {self.address} answered: {error}") from None

    def submit(self, job_id: str, module: str, about: dict[str, str], folder: str) -> None:
        """Run a module, with the package that holds it and a folder of files shipped along."""
        settings = shipped_code([module.partition(".")[0]]) | {"env_vars": NO_UV}
        with self._explained():
            self._client.submit_job(
                entrypoint=shlex.join(["python", "-m", module]),
                submission_id=job_id,
                runtime_env=settings | {"working_dir": folder},
                metadata=about,
            )

    def entries(self) -> list[Entry]:
        """The submitted jobs, the oldest first."""
        with self._explained():
            jobs = [job for job in self._client.list_jobs() if job.submission_id]
        found = (
            Entry(
                j.submission_id, j.status.value.lower(), (j.start_time or 0) / 1e3, j.metadata or {}
            )
            for j in jobs
        )
        return sorted(found, key=lambda entry: entry.started)

    def status(self, job_id: str) -> tuple[str, str]:
        """pending, running, succeeded, failed or stopped; and Ray's own remark."""
        with self._explained():
            info = self._client.get_job_info(job_id)
        return str(info.status.value).lower(), info.message or ""

    def logs(self, job_id: str) -> str:
        with self._explained():
            return str(self._client.get_job_logs(job_id))

    def stop(self, job_id: str) -> None:
        with self._explained():
            self._client.stop_job(job_id)
