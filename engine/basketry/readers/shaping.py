"""Planning how a source with columns becomes baskets."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from basketry.data import labels as label_rules
from basketry.data.shard import Shard
from basketry.errors import BasketryError
from basketry.readers import layout_choice
from basketry.readers.categories import Tally, merge_tallies, plan_categories, tally_columns
from basketry.readers.cells import is_list
from basketry.readers.labelling import Labelling
from basketry.readers.layouts import Flags, Layout, Values
from basketry.readers.plan import BLANK_ROWS, Ledger, Plan, Planning
from basketry.readers.tables import TablePiece, Tables
from basketry.readers.where import Where, plan_where
from basketry.wording import listed, named
from basketry_workers import Context


class Filtered(NamedTuple):
    piece: TablePiece
    where: Where | None

    def tables(self, ledger: Ledger) -> Iterator[pa.Table]:
        for table in self.piece.tables(ledger):
            yield self.where.apply(table, ledger) if self.where else table


class Shaped(NamedTuple):
    piece: TablePiece
    layout: Layout

    def shards(self, ledger: Ledger) -> Iterator[Shard]:
        return (self.layout.shard(table, ledger) for table in self.piece.tables(ledger))


class Shaping:
    def __init__(self, source: Tables, labelling: Labelling, planning: Planning) -> None:
        self.source, self.planning, self.options = source, planning, planning.options
        options, missing = planning.options, labelling.missing + source.missing
        is_untyped = source.is_untyped or bool(options.split)
        self.labelling = dataclasses.replace(labelling, is_untyped=is_untyped, missing=missing)
        self.basket = [source.column("basket", name) for name in options.basket]
        self.item = options.item and source.column("item", options.item)
        self.label = options.label and source.column("label", options.label)
        taken = {*self.basket, self.label, *(source.column("drop", name) for name in options.drop)}
        self.others = [name for name in source.columns if name not in taken]
        self.where = plan_where(source, self.labelling, planning) if options.where else None
        self.bins: dict[str, list[float]] = {}
        self.remarks = list(source.remarks)

    def plan(self) -> Plan:
        name = self.options.layout or ("long" if self.item else self.source.layout)
        name = name or layout_choice.certain_layout(
            self.source, self.others, self.basket, self.options
        )
        if name != "long":
            self._refuse(name, "item", "label", *(["split"] if name != "lines" else []))
            self.others = [column for column in self.others if column not in self.source.index]
        if name != "table":
            self._refuse(name, "bins")
        layout: Layout = getattr(self, f"_{name}")()
        parts = (Shaped(piece, layout) for piece in self._pieces(layout.columns))
        return Plan(
            parts,
            f"{name} ({self.source.how})",
            bool(self.basket),
            remarks=self.remarks,
            bins=self.bins,
        )

    def _refuse(self, layout: str, *options: str) -> None:
        if given := sorted(self.options.given().keys() & options):
            raise BasketryError(f"{named(given[0])} has no meaning in the {layout} layout.")

    def _pieces(self, columns: list[str]) -> Iterator[Filtered]:
        needed = list(dict.fromkeys([*columns, *(self.where.notations if self.where else [])]))
        repeats = Counter(self.source.columns)
        if twice := [name for name in needed if repeats[name] > 1]:
            raise BasketryError(
                f"{self.source.name} has several columns named {listed(twice)}; rename them."
            )
        return (Filtered(piece, self.where) for piece in self.source.pieces(needed))

    def _item_columns(self) -> list[str]:
        if not self.others:
            raise BasketryError(f"No column of {self.source.name} is left to hold items.")
        return self.others

    def _long(self) -> Layout:
        source, split = self.source, self.options.split
        self.basket, item = layout_choice.long_columns(
            source, self.others, self.basket, self.item, split
        )
        has_lists = is_list(source.sample[item].type)
        if self.label and (has_lists or split):
            raise BasketryError(f"{named('label')} needs one item in each row.")
        return Layout(
            Values([item], split), self.labelling, self.basket, self.label, "with no item"
        )

    def _lines(self) -> Layout:
        if_empty = BLANK_ROWS if self.source.is_untyped else None
        return Layout(
            Values(self._item_columns(), self.options.split),
            self.labelling,
            self.basket,
            None,
            if_empty,
        )

    def _onehot(self) -> Layout:
        source, keys = self.source, self.basket or list(self.source.index)
        if not self.basket and (found := layout_choice.id_column(source, self.others)):
            keys = [self.others.pop(self.others.index(found))]
            self.remarks.append(f"{found!r} names the baskets")
        columns = self._item_columns()
        names = [
            int(n) if n in source.integer_names else label_rules.clean_text(n) for n in columns
        ]
        # Where absence is written out, a row with nothing written is no basket.
        if_empty = (
            BLANK_ROWS
            if source.is_untyped and layout_choice.writes_absence(source, columns)
            else None
        )
        self.basket = keys
        return Layout(
            Flags(columns, label_rules.from_python(names)), self.labelling, keys, None, if_empty
        )

    def _table(self) -> Layout:
        columns = self._item_columns()
        calls = ((piece, columns, self.labelling) for piece in self._pieces(columns))
        surveys = (s for outcome, _ in self.planning.scan(survey, calls) for s in outcome.value[1])
        tallies = dict(zip(columns, merge_tallies(surveys, len(columns)), strict=True))
        categories, ids = plan_categories(
            self.source, tallies, self.options.bins, self.planning.known_bins
        )
        self.bins = {name: [] for name in categories.columns}
        self.bins |= {name: bins.edges.tolist() for name, bins in categories.bins.items()}
        if ids:
            self.remarks.append(f"{listed(ids)} left out as identifying rows")
        self.others = list(categories.columns)
        self._item_columns()
        is_blank_row = self.source.is_untyped and not self.labelling.missing
        return Layout(
            categories, self.labelling, self.basket, None, BLANK_ROWS if is_blank_row else None
        )


def survey(
    _context: Context, piece: TablePiece, columns: list[str], labelling: Labelling
) -> tuple[Ledger, list[list[Tally]]]:
    ledger = Ledger()
    return ledger, tally_columns(piece.tables(ledger), columns, labelling)
