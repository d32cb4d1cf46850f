"""Starting a private Ray, or joining a cluster, for the length of one run."""

import contextlib
import importlib
import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from basketry_workers.pool import Outage, WorkerError

CHECKED_RAY = "2.61"
CONNECT_SECONDS = 4
LONGEST_TEMPORARY_PATH = 20  # Ray puts sockets below it, and their paths are limited
QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
# Ray reads these settings when it is imported, which the user's program may have done already.
CONSTANTS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "ENABLE_RAY_CLUSTER",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "RAY_ENABLE_UV_RUN_RUNTIME_ENV",
}
TOKEN_ADVICE = (
    "Put its token in RAY_AUTH_TOKEN or in ~/.ray/auth_token. If it runs without "
    "authentication, set RAY_AUTH_MODE=disabled."
)
NO_UV = {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}  # or Ray uploads the working folder, data and all


@contextlib.contextmanager
def environment(settings: Mapping[str, str | None]) -> Iterator[None]:
    """Set or unset some variables, and the constants that Ray derives from them, for a while."""
    from ray._private import ray_constants

    def apply(values: Mapping[str, str | None]) -> None:
        for name, value in values.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})

    before = {name: os.environ.get(name) for name in settings}
    constants = {
        CONSTANTS[n]: getattr(ray_constants, CONSTANTS[n]) for n in settings if n in CONSTANTS
    }
    apply(settings)
    vars(ray_constants).update(dict.fromkeys(constants, False))
    try:
        yield
    finally:
        apply(before)
        vars(ray_constants).update(constants)


@contextlib.contextmanager
def private_settings() -> Iterator[dict[str, str]]:
    """Variables under which Ray listens on loopback only, with a token and folder of its own."""
    from ray._raylet import AuthenticationTokenLoader

    is_too_long = os.name == "posix" and len(tempfile.gettempdir()) > LONGEST_TEMPORARY_PATH
    parent = "/tmp" if is_too_long else None
    with tempfile.TemporaryDirectory(prefix="ray", dir=parent, ignore_cleanup_errors=True) as own:
        AuthenticationTokenLoader.instance().reset_cache()
        try:
            yield NO_UV | {
                "RAY_TMPDIR": own,
                "RAY_AUTH_TOKEN": secrets.token_hex(32),
                "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
                "RAY_USAGE_STATS_ENABLED": "0",
                "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            }
        finally:
            AuthenticationTokenLoader.instance().reset_cache()


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    usual = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, usual)


def _start_privately(cores: int) -> None:
    """Ray asks cloud metadata addresses from its API server, and where it finds a TPU."""
    import ray
    from ray._private import services

    if ray.__version__.split(".")[:2] != CHECKED_RAY.split("."):
        raise WorkerError(
            f"A private Ray is known to contact nothing only in version {CHECKED_RAY}, and this "
            f"is {ray.__version__}. Install that version, or start Ray yourself."
        )
    with _replaced(services, "start_api_server", lambda *_, **__: ("", None)):
        ray.init("local", num_cpus=cores, resources={"TPU": 0}, include_dashboard=False, **QUIET)


def _remarks_on_standard_error() -> contextlib.AbstractContextManager[None]:
    """Ray tells of a lost worker on standard output, where a result may be going."""
    from ray._private import worker

    def remark(data: dict[str, Any], *more: Any, **named: Any) -> None:
        usual(data | {"is_err": True}, *more, **named)

    usual = worker.print_to_stdstream
    return _replaced(worker, "print_to_stdstream", remark)


def shipped_code(packages: Sequence[str]) -> dict[str, Any]:
    """A runtime environment with this process's own version of some packages."""
    names = *packages, "basketry_workers"
    folders = [importlib.import_module(name).__path__[0] for name in names]
    return {"py_modules": folders, "excludes": ["__pycache__"]}


@contextlib.contextmanager
def connected(cluster: str, cores: int, packages: Sequence[str]) -> Iterator[None]:
    """A program that has called `ray.init` keeps its Ray, and its own way of shipping code."""
    import ray

    if ray.util.client.ray.is_connected():
        raise WorkerError(
            "This program reaches Ray through a ray:// address, where tasks cannot stream their "
            "results. Run it on a node of the cluster, with ray.init('auto'), or submit a job."
        )
    if ray.is_initialized():
        yield
        return
    with contextlib.ExitStack() as stack:
        stack.enter_context(_remarks_on_standard_error())
        if cluster == "local":
            stack.enter_context(environment(stack.enter_context(private_settings())))
            stack.callback(ray.shutdown, wait_for_processes=True)
            _start_privately(cores)
        else:
            stack.enter_context(environment(NO_UV))
            stack.callback(ray.shutdown)
            _join(cluster, packages)
        yield


def _join(cluster: str, packages: Sequence[str]) -> None:
    import ray
    from ray._private import services

    is_job = "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ  # the job has shipped the code already
    try:
        if "://" in cluster:
            raise ValueError("this takes a head node's host:port; for a URL, submit a job")
        address = services.get_ray_address_from_environment(cluster, None)
        host, _, port = address.rpartition(":")
        if not port.isdigit():
            raise ValueError("an address is host:port")
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
        ray.init(address, runtime_env=None if is_job else shipped_code(packages), **QUIET)
    except ray.exceptions.AuthenticationError:
        raise WorkerError(f"The Ray cluster {cluster!r} cannot be joined. {TOKEN_ADVICE}") from None
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise (Outage if isinstance(error, OSError) else WorkerError)(
            f"The Ray cluster {cluster!r} cannot be joined: {str(error).strip()}\n"
            "Check that it runs, with the same versions of Ray and Python as here, and that this "
            "machine is one of its nodes and has its token. From elsewhere, submit a job."
        ) from None
