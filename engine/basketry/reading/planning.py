"""Planning how a source with columns becomes baskets, in each layout."""

import contextlib
from dataclasses import replace
from functools import partial

from basketry.common.errors import BasketryError
from basketry.common.wording import listed, named
from basketry.data import labels as label_rules
from basketry.data.dataset import Dataset
from basketry.data.shard import CUSTOMER, SEGMENT, TIME
from basketry.reading.derived import DERIVED
from basketry.reading.detect import layouts, outcome, reports
from basketry.reading.detect.notations import SHEET_ERRORS
from basketry.reading.detect.samples import QUANTITY_NAME, Sample
from basketry.reading.flow import BLANK_ROWS, Flow, Reader
from basketry.reading.layouts.cells import Layout
from basketry.reading.layouts.extras import Extras
from basketry.reading.layouts.onehot import NO, Flags
from basketry.reading.layouts.table import plan_categories
from basketry.reading.layouts.values import Values
from basketry.reading.selection import Selection
from basketry.reading.tables import NoColumn, Plan, Tables
from basketry.reading.tallying import tallied

# The options that only some layouts take.
OWN_OPTIONS = {
    "long": {"item", "label", "split", "parent", "value"},
    "lines": {"split"},
    "onehot": set(),
    "table": {"bins"},
}


def plan_tables(source: Tables, reader: Reader) -> Plan:
    if source.with_late_columns:  # which matter unless those that are needed are there already
        with contextlib.suppress(NoColumn):
            if (planner := Planner(source, reader)).is_long:
                return planner.plan()
        source = source.with_late_columns()
    return Planner(source, reader).plan()


class Planner:
    def __init__(self, source: Tables, reader: Reader) -> None:
        self.source, self.reader = source, reader
        self.options = options = replace(reader.options, split=reader.options.split or source.split)
        self.missing = options.missing + source.missing + (() if options.as_is else SHEET_ERRORS)
        self.sample = Sample(source, self.missing)
        self.key = [self._key_column(name) for name in options.basket]
        self.item = options.item and source.column("item", options.item)
        self.label = options.label and source.column("label", options.label)
        self.parents = [source.column("parent", name) for name in options.parent]
        self.customer = options.customer and source.column("customer", options.customer)
        named_too = (
            n for text in (options.per, options.time) if text for n in source.matches(text)
        )
        taken = {
            *self.key,
            self.label,
            *self.parents,
            self.customer,
            *named_too,
            *(source.column("drop", name) for name in options.drop),
        }
        self.others = [name for name in source.columns if name not in taken]
        self.is_long = layouts.is_plainly_long(self.sample, self.others, self.key, options)
        self.remarks, self.bins = list(source.remarks), dict[str, list[float]]()

    def plan(self) -> Plan:
        name = "long" if self.is_long else self.options.layout or self.source.layout
        name = name or layouts.other_layout(self.sample, self.others, self.key, self.options)
        foreign = set().union(*OWN_OPTIONS.values()) - OWN_OPTIONS[name]
        if given := sorted(self.options.given().keys() & foreign):
            raise BasketryError(f"{named(given[0])} has no meaning in the {name} layout.")
        if name != "long":
            self.others = [column for column in self.others if column not in self.source.index]
        flow, layout = getattr(self, f"_{name}")()
        columns = {SEGMENT: self.selection.segment, CUSTOMER: self.customer}
        columns |= {TIME: self.options.time and DERIVED["time"]}
        extras = Extras(
            self.parents,
            self.selection.value_scale,
            self.options.value,
            {n: c for n, c in columns.items() if c},
        )
        layout = replace(layout, extras=extras)
        return Plan(
            flow.then(layout),
            name,
            self.source.how,
            self.remarks,
            is_untyped=layout.is_untyped,
            is_scattered=bool(self.key) and not self.selection.are_whole,
            bins=self.bins,
            value_scale=extras.value_scale,
            columns=tuple(extras.columns),
            review=partial(self._review, name),
        )

    def _key_column(self, name: str) -> str:
        """One-hot columns that are headed by numbers are items, so there a number is a place."""
        if self.options.layout == "onehot" and name.isdigit() and name in self.source.columns:
            heading = self.source.columns[int(name) - 1 : int(name)]
            name = next((own for own in heading if not own.isdigit()), name)
        return self.source.column("basket", name)

    def _rows(self, items: list[str], watched: list[str] | None = None) -> Flow:
        self._need(items)
        self.selection = Selection(self.source, self.reader, self.key, self.missing)
        watched = [name for name in watched or [] if name not in self.selection.tested]
        shown = [*self.key, *items, *filter(None, [self.label])]
        flow = self.selection.flow(shown, [*watched, *self.parents, *filter(None, [self.customer])])
        return flow.then(partial(reports.note_negatives, watched))

    def _need(self, items: list[str]) -> None:
        if not items:
            raise BasketryError(f"No column of {self.source.name} is left to hold items.")

    def _is_untyped(self, items: list[str]) -> bool:
        return bool(self.options.split) or all(name in self.source.untyped for name in items)

    def _long(self) -> tuple[Flow, Layout]:
        split = self.options.split
        self.key, item = layouts.long_columns(self.sample, self.others, self.key, self.item, split)
        self.item = item
        if self.label and (split or self.sample.lists([item, self.label])):
            raise BasketryError(f"{named('label')} needs one item and one label in each row.")
        if self.options.value and (split or self.sample.lists([item])):
            raise BasketryError(
                f"{named('value')} needs one item a row, but a cell of {item!r} holds several."
            )
        if item in self.parents or self.sample.lists(self.parents):
            raise BasketryError(f"{named('parent')} needs one value above {item!r} in each row.")
        quantities = [
            n for n in self.others if QUANTITY_NAME.search(n) and self.others.count(n) == 1
        ]
        find, is_untyped = Values([item], self.missing, split), self._is_untyped([item])
        layout = Layout(find, self.key, self.missing, "with no item", is_untyped, self.label)
        return self._rows([item], quantities[:1]), layout

    def _lines(self) -> tuple[Flow, Layout]:
        dropped = [self.source.column("drop", name) for name in self.options.drop]
        self.others += [name for name in self.source.blank if name not in dropped]
        find = Values(self.others, self.missing, self.options.split)
        is_untyped = self._is_untyped(self.others)
        if_empty = BLANK_ROWS if is_untyped else None
        return self._rows(self.others), Layout(find, self.key, self.missing, if_empty, is_untyped)

    def _onehot(self) -> tuple[Flow, Layout]:
        sample, items = self.sample, self.others
        if not self.key and (found := sample.id_column(items)):
            self.key = [items.pop(items.index(found))]
            self.remarks.append(f"{found!r} names the baskets")
        self.key = self.key or list(self.source.index)
        reports.check_columns(sample, items, self.key, self.options)
        integers = self.source.integer_names
        names = [int(name) if name in integers else label_rules.clean_text(name) for name in items]
        find = Flags(items, label_rules.from_python(names), self.missing)
        # Where absence is written out, a row with nothing written is no basket.
        cells = (cell.lower() for name in items for cell in sample.cells(name))
        is_untyped = self._is_untyped(items)
        if_empty = BLANK_ROWS if is_untyped and any(cell in NO for cell in cells) else None
        return self._rows(items), Layout(find, self.key, self.missing, if_empty, is_untyped)

    def _table(self) -> tuple[Flow, Layout]:
        reports.check_columns(self.sample, self.others, self.key, self.options)
        given = self.options.missing + self.source.missing  # errors show a column to be numeric
        flow, tallies = tallied(self.reader, self._rows(self.others), self.others, given)
        find = plan_categories(self.sample, tallies, self.reader)
        self._need(find.columns)
        if ids := [name for name in tallies if name not in find.columns]:
            self.remarks.append(f"{listed(ids)} left out as identifying rows")
        self.bins = {name: [] for name in find.columns}
        self.bins |= {name: bins.edges.tolist() for name, bins in find.bins.items()}
        if_empty = BLANK_ROWS if self._is_untyped(find.columns) and not given else None
        return flow, Layout(find, self.key, self.missing, if_empty)

    def _review(self, layout: str, data: Dataset) -> None:
        ledger, options = self.reader.ledger, self.options
        if not data.baskets:
            self.selection.refuse_if_emptied()
        elif options.as_is or (options.layout == "lines" and not options.split):
            return
        elif layout in ("long", "lines"):
            blank = [name for name in self.key if "" in self.sample.cells(name)]
            outcome.check_keys(ledger, list(map(self.sample.cells, self.key)))
            outcome.check_cut(data, ledger, blank or self.key)
            is_list = bool(self.sample.lists([self.item or ""]))
            outcome.check_cells(data, options, is_list)
        if data.baskets and layout != "table":
            reports.check_totals_row(data, ledger, self.key or self.others[:1], options)
