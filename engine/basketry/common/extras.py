"""Libraries that only some features need."""

import importlib
from typing import Any

from basketry.common.errors import BasketryError


def optional(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0].replace("_", "-")
        raise BasketryError(
            f"This needs {package}: pip install {package}, or basketry's extra [{extra}]."
        ) from None
