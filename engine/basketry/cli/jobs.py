"""The commands for jobs on a Ray cluster."""

import sys
from typing import TYPE_CHECKING, Any

import click

from basketry.cli.flags import Command, files_argument, flags, output_flag
from basketry.common.options import ItemsetOptions, Options, Reading, RuleOptions, Running
from basketry.common.wording import counted, note

if TYPE_CHECKING:
    from basketry.api.jobs import Job


@click.group()
def submit() -> None:
    """Run on a Ray cluster as a job, and print its id.

    Here --cluster is the address of the cluster's dashboard, by default http://127.0.0.1:8265.
    """


def _add_submit_command(what: str, group: type[Options], about: str) -> None:
    @flags(group, Reading, Running)
    @submit.command(what, cls=Command, help=about)
    @files_argument
    @output_flag
    @click.option("--wait", is_flag=True, help="Wait for the job, and fail if it does.")
    def command(files: tuple[str, ...], wait: bool, **options: Any) -> None:
        from basketry.api.jobs import submit

        job = submit(what, files, **options)
        print(job.id, flush=True)
        if wait:
            job.result()


_add_submit_command("rules", RuleOptions, "Find rules.")
_add_submit_command("itemsets", ItemsetOptions, "Find itemsets.")
_add_submit_command("count", ItemsetOptions, "Count itemsets.")


@click.group()
def job() -> None:
    """Follow a submitted job."""


def _job_command(function: Any) -> click.Command:
    cluster = click.option("--cluster", metavar="ADDRESS", help="The cluster's dashboard.")
    return job.command(cls=Command)(click.argument("id")(cluster(function)))


def _found(id: str, cluster: str | None) -> "Job":
    from basketry.api.jobs import Job

    return Job(id, cluster)


@_job_command
def status(id: str, cluster: str | None) -> None:
    """Print pending, running, succeeded, failed or stopped."""
    print(_found(id, cluster).status())


@_job_command
def logs(id: str, cluster: str | None) -> None:
    """Print what the job has printed so far."""
    sys.stdout.write(_found(id, cluster).logs())


@_job_command
def wait(id: str, cluster: str | None) -> None:
    """Wait for the job to end, and fail if it did."""
    _found(id, cluster).result()
    print("succeeded")


@_job_command
def stop(id: str, cluster: str | None) -> None:
    """Stop the job."""
    print(_found(id, cluster).stop())


@_job_command
@output_flag
def result(id: str, cluster: str | None, output: str | None) -> None:
    """Wait for the job, then print or save its result."""
    from basketry.cli.printing import deliver, print_counts

    found = _found(id, cluster).result()
    if isinstance(found, dict):
        print_counts(found)
    else:
        deliver(found.to_arrow(), output)
        note(f"{counted(len(found), found.kind.noun)}.")
