"""The entry point: it turns errors into messages and exit codes, and leaves without delay."""

import atexit
import contextlib
import gc
import io
import logging
import os
import signal
import sys

import click

from basketry import __version__
from basketry.cli import jobs, mine, saved
from basketry.cli.summary import Summary
from basketry.common.errors import BasketryError, TemporaryError
from basketry.common.wording import for_command, log

FAILED, TRY_AGAIN, SIGNALLED, BROKEN_PIPE = 1, 75, 128, 141  # 75 is sysexits.h's EX_TEMPFAIL


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__)
def basketry() -> None:
    """Frequent itemsets and association rules, exactly and fast.

    Start with `basketry findings FILE`. For what sells with one item, `basketry partners FILE --of
    ITEM`; for the size and shape of the data, `basketry info FILE`.
    """


for command in (
    *(
        mine.findings,
        mine.partners,
        mine.rules,
        mine.itemsets,
        mine.compare,
        mine.next_visit,
        mine.holding,
        mine.info,
        saved.show,
        saved.recommend,
        saved.recount,
        saved.evaluate,
    ),
    *(mine.encode, mine.generate, jobs.submit, jobs.job),
):
    basketry.add_command(command)


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(getattr(record, "for_command", record.getMessage()), file=sys.stderr)


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    notes, summary = Notes(), Summary()
    log.addHandler(notes)
    try:
        code, error = _invoke(arguments, summary)
        status = "stopped" if code > SIGNALLED else "failed" if code else "succeeded"
        summary.close(status, code, error)
        return code
    except BasketryError as error:
        return _failed(error)[0]
    finally:
        log.removeHandler(notes)


def _invoke(arguments: list[str], summary: Summary) -> tuple[int, str | None]:
    try:
        with basketry.make_context("basketry", arguments, obj=summary) as context:
            basketry.invoke(context)
        sys.stdout.flush()
        return 0, None
    except click.exceptions.Exit as done:
        return done.exit_code, None
    except click.ClickException as error:
        error.show()
        return error.exit_code, error.format_message()
    except BrokenPipeError:
        return BROKEN_PIPE, None
    except (BasketryError, OSError) as error:
        return _failed(error)
    except KeyboardInterrupt as interrupt:
        print("Stopped.", file=sys.stderr)
        return SIGNALLED + int(interrupt.args[0] if interrupt.args else signal.SIGINT), None


def _failed(error: Exception) -> tuple[int, str]:
    message = for_command(error.args[0] if isinstance(error, BasketryError) else str(error))
    print(f"Error: {message}", file=sys.stderr)
    return TRY_AGAIN if isinstance(error, TemporaryError) else FAILED, message


def _interrupt(number: int, _frame: object) -> None:
    raise KeyboardInterrupt(number)


def _open_closed_streams() -> None:
    """Else the next file to be opened would take a stream's place, and get what is printed."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r", closefd=False))


def main() -> None:
    _open_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):  # files and pipes get UTF-8, as the rows do
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # unused, and slow to start
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    signal.signal(signal.SIGTERM, _interrupt)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, _interrupt)
    log.propagate = False
    status = run(sys.argv[1:])
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    atexit._run_exitfuncs()
    os._exit(status)  # without waiting for cancelled tasks, or freeing memory piece by piece
