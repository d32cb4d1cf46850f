"""The JSON file in which a command tells a scheduler how it ended."""

import contextlib
import json
from typing import Any

import click

from basketry.common.errors import BasketryError
from basketry.common.uris import without_secrets

START = b'{\n  "status": '


class Summary:
    def __init__(self) -> None:
        self._closing = contextlib.ExitStack()
        self._file: Any = None
        self.facts: dict[str, Any] = {}

    def open(self, target: str) -> None:
        """Now, so that a place that cannot be written is refused before the work."""
        from basketry.output.atomic import replacing

        if not without_secrets(target).endswith(".json") or _holds_something_else(target):
            raise BasketryError(
                "--summary must name a .json file that is new, or an earlier summary."
            )
        self._file = self._closing.enter_context(replacing(target))

    def close(self, status: str, exit_code: int, error: str | None) -> None:
        if self._file:
            ending = {"status": status, "exit_code": exit_code, "error": error}
            with self._closing:
                self._file.write(json.dumps(ending | self.facts, indent=2).encode() + b"\n")


def _holds_something_else(target: str) -> bool:
    """So that no input is lost, by whatever name the command is given it."""
    from basketry.reading.files import find_files

    try:
        files = find_files(target)
    except BasketryError:
        return False
    return any(file.size and not file.magic().startswith(START) for file in files)


def record(**facts: Any) -> None:
    if output := facts.get("output"):
        facts["output"] = without_secrets(output)
    click.get_current_context().obj.facts.update(facts)


summary_flag = click.option(
    "--summary",
    metavar="FILE",
    expose_value=False,
    callback=lambda context, _, target: target and context.obj.open(target),
    help="Write how the run ended to a .json file, even if it failed.",
)
