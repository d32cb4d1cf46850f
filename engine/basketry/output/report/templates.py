"""Jinja, with every value escaped."""

import functools
from pathlib import Path
from typing import Any

ASSETS = Path(__file__).with_name("assets")


@functools.cache
def _environment() -> Any:
    import jinja2

    loader = jinja2.FileSystemLoader(ASSETS)
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)
