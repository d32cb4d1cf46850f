"""Each function's parameters, put together from the groups of options.

These classes are never made. Editors and type checkers read them as the functions' signatures, and
`takes` shows the same to `help`.
"""

import annotationlib
import dataclasses
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, dataclass_transform

from basketry.common import options
from basketry.common.options import Reading, Running
from basketry.output.rows import FileName


@dataclass_transform()
def signature[Class](parameters: type[Class]) -> type[Class]:
    return parameters


@signature
class Data:
    data: Any


@signature
class Output:
    _: dataclasses.KW_ONLY
    output: FileName | None = None


@signature
class Read(Reading, Data): ...


@signature
class Use(Running, Reading, Data): ...


@signature
class Encode(Use):
    output: FileName


@signature
class Evaluate(Use):
    top: int | None = None
    seed: int = 0


@signature
class CountItemsets(Use, options.ItemsetOptions): ...


@signature
class MineItemsets(Use, options.ItemsetOptions, Output): ...


@signature
class MineRules(Use, options.RuleOptions, Output): ...


@signature
class MineNext(Use, options.NextOptions, Output): ...


@signature
class Findings(Use, options.FindingOptions, Output): ...


@signature
class Partners(Use, options.PartnerOptions, Output): ...


@signature
class Compare(Use, options.CompareOptions, Output):
    other: Any = None


@signature
class Holding(Use, options.Holding, Output): ...


def takes[**Parameters, Returned](
    parameters: Callable[Parameters, Any],
) -> Callable[[Callable[..., Returned]], Callable[Parameters, Returned]]:
    """For a function that ends in `**options`."""
    return lambda function: _described(function, parameters)


def method_takes[Owner, **Parameters, Returned](
    parameters: Callable[Parameters, Any],
) -> Callable[
    [Callable[Concatenate[Owner, ...], Returned]],
    Callable[Concatenate[Owner, Parameters], Returned],
]:
    return lambda method: _described(method, parameters)


def _described(function: Any, parameters: Any) -> Any:
    by_name: dict[str, dataclasses.Field[Any]] = {}
    for group in reversed(parameters.__mro__):
        by_name |= vars(group).get("__dataclass_fields__", {})
    own = inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
        for name, field in by_name.items()
    ]
    function.__signature__ = own.replace(parameters=[*own.parameters.values()][:-1] + keywords)
    about = "".join(f"\n{name}: {options.described(field)}" for name, field in by_name.items())
    function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n{about}"
    return function
