"""Planning how a source with columns becomes baskets: which rows stay, and in which layout."""

import functools
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.data.tally import Tally, Total
from basketry.errors import BasketryError
from basketry.options import DEFAULT_BINS
from basketry.reading import columns, filling
from basketry.reading.conditions import BY_HAVING, BY_WHERE, Filter, with_types
from basketry.reading.detect import layouts, outcome, records, reports
from basketry.reading.detect.notations import SHEET_ERRORS
from basketry.reading.detect.samples import QUANTITY_NAME, Sample
from basketry.reading.flow import BLANK_ROWS, NO_KEY, Flow, Kept, Reader, consumed
from basketry.reading.layouts.cells import Layout
from basketry.reading.layouts.onehot import NO, Flags
from basketry.reading.layouts.table import Bins, Categories, quantile_edges, tally_columns
from basketry.reading.layouts.values import Values
from basketry.reading.regrouping import Rows, regrouped
from basketry.reading.tables import Plan, Tables
from basketry.wording import listed, named


def plan_tables(source: Tables, reader: Reader) -> Plan:
    try:
        shaping = Shaping(source, reader)
        if shaping.is_long or not source.with_late_columns:
            return shaping.plan()
    except BasketryError:
        if not source.with_late_columns:
            raise
    return Shaping(source.with_late_columns(), reader).plan()


class Shaping:
    def __init__(self, source: Tables, reader: Reader) -> None:
        self.source, self.reader, options = source, reader, reader.options
        self.split = options.split or source.defaults.get("split")
        self.missing = options.missing + source.defaults.get("missing", ())
        self.sample = Sample(source, self.missing + SHEET_ERRORS * (not options.as_is))
        self.key = [source.column("basket", name) for name in options.basket]
        self.item = options.item and source.column("item", options.item)
        self.label = options.label and source.column("label", options.label)
        self.filled = [source.column("fill", name) for name in options.fill]
        taken = {*self.key, self.label, *(source.column("drop", name) for name in options.drop)}
        self.others = [name for name in source.columns if name not in taken]
        self.is_long = layouts.is_plainly_long(self.sample, self.others, self.key, options)
        self.filters: list[Filter] = []
        self.are_whole = False  # whether the flow's tables hold whole baskets
        self.result = Plan(Flow([]), how=source.how, remarks=list(source.remarks))

    def plan(self) -> Plan:
        options = self.reader.options
        name = "long" if self.is_long else options.layout or self.source.defaults.get("layout")
        name = name or layouts.other_layout(self.sample, self.others, self.key, options)
        meaningless = {"long": {"bins"}, "lines": {"item", "label", "bins"}}.get(
            name, {"item", "label", "split"} | ({"bins"} if name == "onehot" else set())
        )
        for option in sorted(options.given().keys() & meaningless):
            raise BasketryError(f"{named(option)} has no meaning in the {name} layout.")
        if name != "long":
            self.others = [column for column in self.others if column not in self.source.index]
        flow, layout = getattr(self, f"_{name}")()
        return replace(
            self.result,
            flow=flow.then(layout),
            layout=name,
            is_untyped=layout.is_untyped,
            is_scattered=bool(self.key) and not self.are_whole,
            review=functools.partial(self._review, name),
        )

    def _rows(self, items: list[str], *watched: str) -> Flow:
        """The rows that stay, filled."""
        source, reader, options, missing = (
            self.source,
            self.reader,
            self.reader.options,
            self.sample.missing,
        )
        if not items:
            raise BasketryError(f"No column of {source.name} is left to hold items.")
        if self.filled and not self.key:
            raise BasketryError(
                f"{named('fill')} works within baskets, so it needs {named('basket')}."
            )
        conditions = {"where": options.where, "having": options.having}
        filters = [
            Filter.of(n, text, source, self.key, missing) for n, text in conditions.items() if text
        ]
        shown = list(dict.fromkeys([*self.key, *items, *filter(None, [self.label])]))
        used = [name for own in filters for name in own.used.values()]
        needed = list(dict.fromkeys([*shown, *self.filled, *used, *watched]))
        if twice := [
            name for name, n in Counter(source.columns).items() if n > 1 and name in needed
        ]:
            raise BasketryError(
                f"{source.name} has several columns named {listed(twice)}; rename them."
            )
        flow = source.flow(needed).then(*[filling.with_file] * bool(self.filled))
        if keys := [name for name in self.filled if name in self.key]:
            flow = filling.keys_filled(reader, flow, keys, missing)
        if filters:
            flow, self.filters = with_types(reader, flow, source, filters)
        if inner := [name for name in self.filled if name not in self.key]:
            flow = self._whole(flow).then(functools.partial(filling.within_baskets, inner, missing))
        flow = flow.then(*self.filters[: bool(options.where)])
        if not self.are_whole and not options.as_is:
            flow = flow.then(functools.partial(reports.note_edges, shown))
        if options.having:
            flow = self._whole(flow).then(self.filters[-1])
        return flow

    def _whole(self, flow: Flow) -> Flow:
        if self.key and not self.are_whole:
            keyed = flow.then(functools.partial(Rows.of, self.key, self.sample.missing))
            flow, self.are_whole = regrouped(self.reader, keyed).then(Rows.as_table), True
        return flow

    def _is_untyped(self, items: list[str]) -> bool:
        return bool(self.split) or all(name in self.source.untyped for name in items)

    def _long(self) -> tuple[Flow, Layout]:
        self.key, item = layouts.long_columns(
            self.sample, self.others, self.key, self.item, self.split
        )
        self.item, missing = item, self.sample.missing
        if self.label and (self.split or self.sample.lists([item])):
            raise BasketryError(f"{named('label')} needs one item in each row.")
        asked = f"{self.reader.options.where} {self.reader.options.having}".lower()
        quantities = [n for n in self.others if QUANTITY_NAME.search(n) and n.lower() not in asked]
        quantities = [name for name in quantities[:1] if self.source.columns.count(name) == 1]
        flow = self._rows([item], *quantities).then(
            functools.partial(reports.note_negatives, quantities)
        )
        find = Values([item], missing, self.split)
        return flow, Layout(
            find, self.key, missing, "with no item", self.label, self._is_untyped([item])
        )

    def _lines(self) -> tuple[Flow, Layout]:
        is_untyped, missing = self._is_untyped(self.others), self.missing
        find, if_empty = (
            Values(self.others, missing, self.split),
            BLANK_ROWS if is_untyped else None,
        )
        return self._rows(self.others), Layout(find, self.key, missing, if_empty, None, is_untyped)

    def _onehot(self) -> tuple[Flow, Layout]:
        source, sample = self.source, self.sample
        if not self.key and (found := sample.id_column(self.others)):
            self.key = [self.others.pop(self.others.index(found))]
            self.result.remarks.append(f"{found!r} names the baskets")
        self.key = self.key or list(source.index)
        reports.check_columns(sample, self.others, self.key, self.reader.options)
        names = [
            int(n) if n in source.integer_names else label_rules.clean_text(n) for n in self.others
        ]
        is_untyped = self._is_untyped(self.others)
        # Where absence is written out, a row with nothing written is no basket.
        writes_absence = is_untyped and any(
            c.lower() in NO for n in self.others for c in sample.cells(n)
        )
        find = Flags(self.others, label_rules.from_python(names), sample.missing)
        if_empty = BLANK_ROWS if writes_absence else None
        return self._rows(self.others), Layout(
            find, self.key, sample.missing, if_empty, None, is_untyped
        )

    def _table(self) -> tuple[Flow, Layout]:
        source, options, reader = self.source, self.reader.options, self.reader
        reports.check_columns(self.sample, self.others, self.key, options)
        flow, tallies = self._tallied(self._rows(self.others), self.others)
        asked: dict[str, Any] = {n: edges for n, edges in reader.known_bins.items() if n in tallies}
        if isinstance(options.bins, dict):
            asked |= {source.column("bins", name): bins for name, bins in options.bins.items()}
        open_columns = {name: own for name, own in tallies.items() if asked.get(name) != []}
        numeric, faults = records.numeric_columns(source, open_columns, set(asked), options.as_is)
        reports.check_records(self.sample, tallies, numeric, reader.ledger, options)
        for fault in faults:
            raise fault
        ids = [
            n
            for n in tallies
            if n not in asked and records.identifies_rows(n, tallies[n], numeric.get(n))
        ]
        if not (kept := [name for name in tallies if name not in ids]):
            raise BasketryError(f"No column of {source.name} is left to hold items.")
        self.result.remarks += [f"{listed(ids)} left out as identifying rows"] if ids else []
        bins: dict[str, Bins] = {}
        for name in filter(numeric.__contains__, kept):
            wanted = asked.get(
                name, options.bins if isinstance(options.bins, int) else DEFAULT_BINS
            )
            edges = (
                quantile_edges(tallies[name], numeric[name], wanted)
                if isinstance(wanted, int)
                else np.array(wanted)
            )
            bins |= {name: Bins(numeric[name].notation, edges)} if len(edges) > 1 else {}
        self.result.bins = {
            name: bins[name].edges.tolist() if name in bins else [] for name in kept
        }
        respelled = {
            name for name in kept if name not in bins and outcome.has_twins(tallies[name].values)
        }
        find = Categories(kept, self.sample.missing, bins, respelled)
        if_empty = BLANK_ROWS if self._is_untyped(kept) and not self.missing else None
        return flow, Layout(find, self.key, self.sample.missing, if_empty)

    def _tallied(self, flow: Flow, names: list[str]) -> tuple[Flow, dict[str, Tally]]:
        pieces, totals = [], {name: Total() for name in names}
        growing, look = set(names), functools.partial(tally_columns, names, self.missing)
        for handle, tallies in self.reader.hold(flow.then(columns.encoded), look):
            pieces.append(Kept(handle))
            for name, tally in zip(names, tallies, strict=True):
                if name in growing:
                    totals[name].add(tally)
                    growing -= {name} if records.is_too_varied(totals[name]) else set()
        return Flow(consumed(pieces)), {name: total.merged() for name, total in totals.items()}

    def _review(self, layout: str, data: Dataset) -> None:
        ledger, options = self.reader.ledger, self.reader.options
        if not data.baskets and (ledger.left_out[BY_HAVING] or ledger.skipped[BY_WHERE]):
            raise self._nothing_left(self.filters[-1 if ledger.left_out[BY_HAVING] else 0])
        if options.as_is or not data.baskets or (options.layout == "lines" and not self.split):
            return
        if layout in ("long", "lines"):
            blank_keys = [name for name in self.key if "" in self.sample.cells(name)] or self.key
            outcome.check_cut(data, ledger, blank_keys, ledger.skipped[NO_KEY])
            is_list = bool(self.sample.lists([self.item or ""]))
            outcome.check_items(data, ledger, replace(options, split=self.split), None, is_list)
        if layout != "table":
            reports.check_totals_row(data, ledger, self.key or self.others[:1], options)

    def _nothing_left(self, last: Filter) -> BasketryError:
        names = [
            n for n in last.used.values() if not pa.types.is_nested(self.source.sample[n].type)
        ]
        tallies = self._tallied(self.source.flow(names), names)[1] if names else {}
        values = "".join(
            f" The commonest values of {n!r} are {listed(own.commonest(5))}."
            for n, own in tallies.items()
        )
        what = "basket" if last.condition.option == "having" else "row"
        return BasketryError(
            f"No {what} of {self.source.name} meets {named(last.condition.option)} "
            f"{last.condition.text!r}.{values}"
        )
