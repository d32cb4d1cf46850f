"""The first rows of a result as short text, for a terminal or a notebook."""

from typing import Any

import pyarrow as pa

from basketry.common.wording import printable

HIDDEN = ("antecedent_count", "consequent_count")
PERCENTAGES = ("support", "confidence")


def shown(name: str, value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(
            shown(name, item) if isinstance(item, str) else str(item) for item in value
        )
    if isinstance(value, str):
        return printable(f'"{value}"' if "," in value else value)
    if not isinstance(value, float):
        return f"{value:,}"
    if name in PERCENTAGES:
        return f"{100 * value:.3g}%"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def cells(table: pa.Table, hidden: tuple[str, ...] = HIDDEN) -> dict[str, list[str]]:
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
