"""The JSON file in which a command tells a scheduler how it ended."""

import contextlib
import json
from typing import Any

import click

from basketry.common.errors import BasketryError
from basketry.common.wording import without_secrets


class Summary:
    def __init__(self, arguments: list[str]) -> None:
        self._arguments, self._closing = arguments, contextlib.ExitStack()
        self._file: Any = None
        self.facts: dict[str, Any] = {}

    def open(self, target: str) -> None:
        """Now, so that a place that cannot be written is refused before the work."""
        from basketry.common.places import place_of
        from basketry.output.atomic import replacing

        names = (word.rpartition("=")[2] if word[:2] == "--" else word for word in self._arguments)
        same = [
            name for name in names if name.endswith(".json") and place_of(name) == place_of(target)
        ]
        if len(same) > 1 or not without_secrets(target).endswith(".json"):
            raise BasketryError("--summary must name a .json file that is not an input.")
        self._file = self._closing.enter_context(replacing(target))

    def close(self, status: str, exit_code: int, error: str | None) -> None:
        if self._file:
            ending = {"status": status, "exit_code": exit_code, "error": error}
            with self._closing:
                self._file.write(json.dumps(ending | self.facts, indent=2).encode() + b"\n")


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
