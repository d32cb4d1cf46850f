"""The first rows of a result as short text, for a terminal or a notebook."""

import math
from typing import Any

import pyarrow as pa

from basketry.common.wording import counted, printable
from basketry.output.flat import quoted
from basketry.output.ordering import IDS
from basketry.output.origin import origin_of, set_columns

HIDDEN: tuple[str, ...] = ("antecedent_count", "consequent_count", "item_count", "partner_count")
HIDDEN += ("items_size", "antecedent_size", "consequent_size")
HIDDEN += ("first_count", "second_count", "baskets")
PERCENTAGES = ("support", "confidence", "change")


def shown(name: str, value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(printable(quoted(str(item))) for item in value)
    if isinstance(value, str):
        return printable(value)
    if not isinstance(value, float):
        return str(value) if name in IDS else f"{value:,}"
    if math.isnan(value):
        return "-"
    if name.rpartition("_")[2] in PERCENTAGES and name != "all_confidence":
        return f"{100 * value:.3g}%"
    if name == "value":
        return f"{value:,.2f}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def cells(table: pa.Table, hidden: tuple[str, ...] = HIDDEN) -> dict[str, list[str]]:
    if "first_confidence" in table.column_names:  # which is what was compared
        hidden = (*hidden, "first_support", "second_support")
    names = [name for name in table.column_names if name not in hidden]
    return {name: [shown(name, value) for value in table[name].to_pylist()] for name in names}


def is_numeric(table: pa.Table, name: str) -> bool:
    return bool(pa.types.is_integer(table[name].type) or pa.types.is_floating(table[name].type))


def rich_table(table: pa.Table, hidden: tuple[str, ...] = HIDDEN) -> Any:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    columns = cells(table, hidden)
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in columns:
        if is_numeric(table, name):
            drawn.add_column(name, justify="right", no_wrap=True)
        else:
            drawn.add_column(name, overflow="fold")
    for row in zip(*columns.values(), strict=True):
        drawn.add_row(*map(Text, row))  # as Text, brackets in a label are never markup
    return drawn


def plain_table(table: pa.Table) -> str:
    import io

    from rich.console import Console

    text = io.StringIO()
    Console(file=text, width=120, color_system=None, force_jupyter=False).print(rich_table(table))
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def html_table(summary: str, table: pa.Table) -> str:
    from basketry.output.report.templates import render

    columns = cells(table)
    numeric = [is_numeric(table, name) for name in columns]
    return render(
        "table.html",
        summary=summary,
        names=list(columns),
        numeric=numeric,
        rows=zip(*columns.values(), strict=True),
    )


def html_list(summary: str, lines: list[str]) -> str:
    from basketry.output.report.templates import render

    return render("list.html", summary=summary, lines=lines)


def sentences(rules: pa.Table, baskets: int) -> list[str]:
    """Each rule in plain words."""

    def sentence(rule: dict[str, Any]) -> str:
        left, right = (" and ".join(shown("", [item]) for item in rule[side]) for side in sides)
        segment = f"{shown('', [rule['segment']])}: " if "segment" in rule else ""
        if not rule["antecedent_count"]:  # after a recount
            return f"{segment}There is no {noun} {link} {left}, so nothing is known of {right}."
        share, usual = rule["confidence"], rule["consequent_count"] / rule.get("baskets", baskets)
        return (
            f"{segment}Of the {counted(rule['antecedent_count'], noun)} {link} {left}, "
            f"{_percent(share)} {verb} {right}, against {_percent(usual)} of all {noun}s."
        )

    noun, link, verb = "basket", "with", "also have"
    if following := origin_of(rules.schema).get("next"):
        noun, link, verb = "return visit", "after", "added" if following["new_only"] else "had"
    sides = set_columns(rules.schema)
    return [sentence(rule) for rule in rules.to_pylist()]


def _percent(share: float) -> str:
    """With the digits that it takes to tell nearly all from all."""
    digits = next(n for n in range(2, 12) if share == 1 or float(f"{100 * share:.{n}g}") < 100)
    return f"{float(f'{100 * share:.{digits}g}'):.10f}".rstrip("0").rstrip(".") + "%"
