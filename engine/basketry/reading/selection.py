"""Which rows of a table stay: `fill` comes first, then `where`, then `having`."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from basketry.common import arrays, sql
from basketry.common.errors import BasketryError
from basketry.common.wording import listed, named
from basketry.reading import columns, filling
from basketry.reading.conditions import BY_HAVING, BY_WHERE, Filter, with_types
from basketry.reading.derived import DERIVED, copied, refuse_packed_dates, scale_of
from basketry.reading.detect import reports
from basketry.reading.flow import Flow, Ledger, Reader, Step
from basketry.reading.regrouping import KEY, Rows, regrouped
from basketry.reading.tables import Tables
from basketry.reading.tallying import tallied


class Selection:
    def __init__(self, source: Tables, reader: Reader, key: list[str], missing: Sequence[str]):
        self.source, self.reader, self.key, self.missing = source, reader, key, missing
        self.filled = [source.column("fill", name) for name in reader.options.fill]
        if self.filled and not key:
            raise BasketryError(f"{named('fill')} works within baskets; give {named('basket')}.")
        self.segment = DERIVED["per"] if reader.options.per else None
        self.value_scale: int | None = None
        texts = {"where": reader.options.where, "having": reader.options.having}
        self.filters = {n: Filter.of(n, t, source, key, missing) for n, t in texts.items() if t}
        self.tested = self._used()  # by the conditions, which alone can leave rows out
        self.copied: dict[str, str] = {}
        for option in DERIVED:
            if text := getattr(reader.options, option):
                is_column = source.matches(text) or text.isdigit()
                column = source.column(option, text) if is_column else None
                if option == "time" and column:
                    refuse_packed_dates(column, source.sample[column])
                if option == "per" and column:  # whose values are labels, as they are written
                    self.segment = column
                elif column and columns.is_number(source.sample[column].type):  # which needs no SQL
                    self.copied[option] = column
                else:
                    text = sql.name(column) if column else text
                    self.filters[option] = Filter.of(option, text, source, key, missing)
        self.are_whole = False  # whether each table of the flow holds whole baskets

    def flow(self, shown: list[str], watched: Sequence[str] = ()) -> Flow:
        """`shown` are the columns that baskets are made of."""
        plain = [self.segment] if self.segment and self.segment not in DERIVED.values() else []
        needed = [*shown, *self.filled, *self._used(), *self.copied.values(), *watched, *plain]
        flow = self._read(list(dict.fromkeys(needed)))
        if self.filled:
            flow = flow.then(filling.with_file)
        if keys := [name for name in self.filled if name in self.key]:
            flow = filling.keys_filled(self.reader, flow, keys, self.missing)
        flow, filters = with_types(self.reader, flow, self.source, self.filters, self.missing)
        edges = partial(reports.note_edges, list(dict.fromkeys(shown)))
        if others := [name for name in self.filled if name not in self.key]:
            if not self.reader.options.as_is:  # while the rows are still in their order
                flow = flow.then(partial(_noted_among, filters.get("where"), edges))
            flow = self._whole(flow).then(partial(filling.within_baskets, others, self.missing))
        if "where" in filters:
            flow = flow.then(filters["where"])
        steps: dict[str, Any] = {
            n: partial(copied, n, own, self.missing) for n, own in self.copied.items()
        }
        steps |= {option: filters[option] for option in DERIVED if option in filters}
        flow = flow.then(*steps.values())
        if "value" in steps:
            values = steps["value"](self.source.sample, Ledger())[DERIVED["value"]]
            self.value_scale = scale_of(values.type)
        if not (self.are_whole or self.reader.options.as_is):
            flow = flow.then(edges)
        if "having" not in filters:
            return flow
        if self.segment and self.key:  # it is part of the key
            return self._whole(flow).then(
                partial(_in_segments, self.segment, self.missing), filters["having"]
            )
        return self._whole(flow).then(filters["having"])

    def _used(self) -> list[str]:
        return [name for own in self.filters.values() for name in own.used.values()]

    def _read(self, needed: list[str]) -> Flow:
        repeats = Counter(self.source.columns)
        if twice := [name for name in needed if repeats[name] > 1]:
            problem = f"{self.source.name} has several columns named {listed(twice)}"
            raise BasketryError(f"{problem}; rename them.")
        return self.source.flow(needed)

    def _whole(self, flow: Flow) -> Flow:
        if self.are_whole or not self.key:
            return flow
        self.are_whole = True
        keyed = flow.then(partial(Rows.of, self.key, self.missing))
        return regrouped(self.reader, keyed, keeps_order=True).then(Rows.as_table)

    def refuse_if_emptied(self) -> None:
        """For when no basket is left. A condition mostly fails on a value's spelling."""
        ledger = self.reader.ledger
        if not (ledger.left_out[BY_HAVING] or ledger.skipped[BY_WHERE]):
            return
        option, what = ("having", "basket") if ledger.left_out[BY_HAVING] else ("where", "row")
        failed, sample = self.filters[option], self.source.sample
        message = (
            f"No {what} of {self.source.name} meets {named(option)} {failed.condition.text!r}."
        )
        if flat := [n for n in set(failed.used.values()) if not pa.types.is_nested(sample[n].type)]:
            _, tallies = tallied(self.reader, self._read(flat), flat, self.missing)
            for name, tally in tallies.items():
                values = listed(tally.commonest(5)) or "blank"
                message += f" The commonest values of {name!r} are {values}."
        raise BasketryError(message)


def _noted_among(where: Step | None, note: Step, table: pa.Table, ledger: Ledger) -> pa.Table:
    """Notes the rows that meet a condition, and keeps all."""
    note(where(table, Ledger()) if where else table, ledger)
    return table


def _in_segments(segment: str, missing: Sequence[str], table: pa.Table, _: Ledger) -> pa.Table:
    numbers, _keys = columns.keys_of(table, [KEY, segment], missing)
    return table.set_column(table.column_names.index(KEY), KEY, arrays.from_numpy(numbers))
