"""The commands for jobs on a Ray cluster."""

import signal
import sys
from typing import TYPE_CHECKING, Any

import click

from basketry.cli.flags import Command, files_argument, flags, output_flag
from basketry.cli.summary import record, summary_flag
from basketry.common.errors import BasketryError
from basketry.common.options import (
    CompareOptions,
    FindingOptions,
    ItemsetOptions,
    NextOptions,
    Options,
    PartnerOptions,
    Reading,
    RuleOptions,
    Running,
)
from basketry.common.wording import counted, note, printable

if TYPE_CHECKING:
    from basketry.api.jobs import Job


@click.group()
def submit() -> None:
    """Run on a Ray cluster as a job, and print its id.

    Here --cluster is the address of the cluster's dashboard, by default http://127.0.0.1:8265.
    """


def _finished(job: Job, output: str | None = None) -> Any:
    record(job=job.id)
    found = job.result()
    if isinstance(found, dict):
        from basketry.cli.printing import total_of

        record(rows=total_of(found))
    else:
        record(rows=len(found), output=output, stats=found.stats)
    return found


def _add_submit_command(what: str, group: type[Options], about: str) -> None:
    @flags(group, Reading, Running)
    @submit.command(what, cls=Command, help=about)
    @files_argument
    @output_flag
    @click.option("--wait", is_flag=True, help="Wait for the job, and fail if it does.")
    @click.option(
        "--name", help="A job of this name is submitted again only if it did not succeed."
    )
    @summary_flag
    def command(files: tuple[str, ...], wait: bool, **options: Any) -> None:
        from basketry.api.jobs import submit

        job = submit(what, files, **options)
        print(job.id, flush=True)
        record(job=job.id)
        try:
            if wait:
                _finished(job, options["output"])
        except KeyboardInterrupt as interrupt:
            if interrupt.args == (signal.SIGTERM,):  # as a scheduler cancels a task
                job.stop()
            else:
                note(f"The job goes on. To end it: basketry job stop {job.id}")
            raise


_add_submit_command("findings", FindingOptions, "Find what is worth knowing.")
_add_submit_command("partners", PartnerOptions, "Find each item's partners.")
_add_submit_command("compare", CompareOptions, "Compare two sets of baskets.")
_add_submit_command("next", NextOptions, "Find what comes next.")
_add_submit_command("rules", RuleOptions, "Find rules.")
_add_submit_command("itemsets", ItemsetOptions, "Find itemsets.")
_add_submit_command("count", ItemsetOptions, "Count itemsets.")


@click.group()
def job() -> None:
    """Follow a submitted job."""


cluster_flag = click.option("--cluster", metavar="ADDRESS", help="The cluster's dashboard.")


def _job_command(function: Any) -> click.Command:
    return job.command(cls=Command)(click.argument("id")(cluster_flag(function)))


@job.command("list", cls=Command)
@cluster_flag
def list_command(cluster: str | None) -> None:
    """Print each job's id, status, start, question and source."""
    from basketry.api.jobs import list_jobs

    for entry in list_jobs(cluster):
        print(*map(printable, entry.values()), sep="\t")


def _found(id: str, cluster: str | None) -> Job:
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
@summary_flag
def wait(id: str, cluster: str | None) -> None:
    """Wait for the job to end, and fail if it did."""
    _finished(_found(id, cluster))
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
        if output:
            raise BasketryError("This job only counted, so it has no rows for -o.")
        print_counts(found)
    else:
        deliver(found.to_arrow(), output)
        note(f"{counted(len(found), found.kind.noun)}.")
