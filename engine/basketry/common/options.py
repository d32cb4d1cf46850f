"""Every option, defined once. The Python functions and the command's flags are made from these."""

import dataclasses
import os
from dataclasses import dataclass
from typing import Any

from basketry.common import checks
from basketry.common.checks import (
    Check,
    column,
    label,
    number,
    one_of,
    several,
    switch,
    text,
    whole,
)
from basketry.common.errors import BasketryError
from basketry.common.wording import named, suggestion, without_secrets

LAYOUTS = ("lines", "long", "onehot", "table")
DEFAULT_BINS = 4
KINDS = ("all", "closed", "maximal", "generators")
ALGORITHMS = ("auto", "apriori", "seq", "classic-apriori")
DECODERS = ("log", "binary", "basic")
USUAL_MEASURES = ("support", "confidence", "lift", "leverage", "conviction")
EXTRA_MEASURES = (
    *("zhang", "jaccard", "certainty", "kulczynski", "cosine", "all_confidence"),
    *("imbalance", "odds_ratio", "phi", "chi_squared", "fisher_p"),
)
LOWER_IS_BETTER = ("fisher_p", "p", "rank", "imbalance")
Label = int | str


class Usual:
    """Marks a default that means something else than the same value given by the user."""


class UsualInteger(int, Usual): ...


class UsualFloat(float, Usual): ...


def option(check: Check, shown_as: str, about: str, default: Any = None) -> Any:
    metadata = {"check": check, "shown_as": shown_as, "about": about}
    return dataclasses.field(default=default, metadata=metadata)


def choice(choices: tuple[str, ...], about: str, default: str | None = None) -> Any:
    return option(one_of(*choices), "|".join(choices), about, default)


def confidence_option(default: float) -> Any:
    check = checks.fraction("a fraction from 0 to 1 (0.8 is 80%)")
    return option(check, "FRACTION", "The least confidence.", default)


def new_only_option() -> Any:
    return option(switch, "", "Take the earlier basket's items out of the later one.", False)


def significance_option(default: float | None = None) -> Any:
    check = checks.fraction("a level above 0 and up to 1, such as 0.05", above=True)
    about = "Keep rules that beat chance and their parents at this level."
    return option(check, "LEVEL", about, default)


@dataclass(frozen=True, kw_only=True)
class Options:
    """A group of options. None stands for an option's default."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            try:
                is_default = value is None or isinstance(value, Usual)
                plain = field.default if is_default else field.metadata["check"](value)
            except checks.Unsuitable as wanted:
                message = f"{named(field.name)} must be {wanted}, not {value!r}."
                raise BasketryError(message) from None
            object.__setattr__(self, field.name, plain)
        self.check_together()

    def check_together(self) -> None:
        """Refuse options that contradict each other."""

    def in_order(self, low: str, high: str) -> None:
        if getattr(self, high) is not None and (getattr(self, low) or 0) > getattr(self, high):
            raise BasketryError(f"{named(low)} is above {named(high)}, so nothing can qualify.")

    def given(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {f.name: v for f, v in values if type(v) is not type(f.default) or v != f.default}


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """Reading"""

    layout: str | None = choice(LAYOUTS, "How rows hold baskets; found where there is no doubt.")
    basket: tuple[str, ...] = option(
        several(column), "COLUMN", "The column, or columns, that name a row's basket.", ()
    )
    item: str | None = option(column, "COLUMN", "The column of items.")
    label: str | None = option(column, "COLUMN", "Show each item by its commonest value here.")
    split: str | None = option(text, "TEXT", "Split each cell of the item column at this text.")
    drop: tuple[str, ...] = option(several(column), "COLUMN", "Leave out a column.", ())
    fill: tuple[str, ...] = option(
        several(column), "COLUMN", "Fill a column's blank cells from above, within a basket.", ()
    )
    query: str | None = option(text, "SQL", "The rows to read from a database.")
    join: Any = option(checks.anything, "FILE", "A table, such as products, whose columns to add.")
    on: str | None = option(column, "COLUMN", "The column to join on, or OURS=THEIRS.")
    where: str | None = option(text, "SQL", "Keep the rows that meet this condition.")
    having: str | None = option(text, "SQL", "Keep whole baskets, as by sum(price) > 50.")
    parent: tuple[str, ...] = option(
        several(column), "COLUMN", "Each item brings its value here; the lowest level first.", ()
    )
    per: str | None = option(column, "COLUMN|SQL", "Mine each segment, such as a store, alone.")
    value: str | None = option(column, "COLUMN|SQL", "What a row is worth, such as its revenue.")
    customer: str | None = option(column, "COLUMN", "Whose basket it is, for what comes next.")
    time: str | None = option(column, "COLUMN|SQL", "When the basket was bought.")
    names: Any = option(checks.anything, "FILE", "A two-column table from items to new labels.")
    missing: tuple[str, ...] = option(several(str), "TEXT", "A text that means no value.", ())
    min_basket_size: int | None = option(whole(0), "N", "Leave out baskets with fewer items.")
    max_basket_size: int | None = option(whole(1), "N", "Leave out baskets with more items.")
    header: bool | None = option(switch, "", "Whether the first row names the columns.")
    separator: str | None = option(checks.separator, "TEXT", "What separates the fields of a line.")
    encoding: str | None = option(checks.encoding, "NAME", "The text encoding, such as cp1252.")
    sheet: str | None = option(column, "NAME", "The sheet of a workbook, by name or from 1.")
    bins: int | dict[str, Any] | None = option(
        checks.bins,
        "N|COLUMN=N|COLUMN=EDGE,EDGE...",
        f"How a table's numbers are grouped; by default into {DEFAULT_BINS} bins.",
    )
    ignore_case: bool = option(switch, "", "Treat items that differ only in case as one.", False)
    as_is: bool = option(switch, "", "Take the data as it is, though it looks misread.", False)

    def check_together(self) -> None:
        self.in_order("min_basket_size", "max_basket_size")
        if self.on and self.join is None:
            raise BasketryError(f"{named('on')} needs {named('join')}.")
        if bool(self.customer) != bool(self.time):
            raise BasketryError(f"Give both {named('customer')} and {named('time')}, or neither.")

    def tables(self) -> dict[str, Any]:
        """The given options that name a further table."""
        return {name: own for name in ("names", "join") if (own := getattr(self, name)) is not None}

    def recorded(self) -> dict[str, Any]:
        """The given options, as results and stores keep them."""
        given = self.given()
        given.pop("query", None)  # which may hold a password, as for a linked server
        for name, table in self.tables().items():
            is_file = isinstance(table, str | os.PathLike)
            given[name] = without_secrets(os.fspath(table)) if is_file else "a table"
        return given


@dataclass(frozen=True, kw_only=True)
class Asking(Options):
    """What every question takes."""

    min_support: float | None = option(checks.support, "FRACTION", "The least share of baskets.")
    min_count: int | None = option(whole(1), "N", "The least number of baskets.")
    top: int | None = option(whole(1), "K", "Keep only the best K rows.")
    exclude: tuple[Label, ...] = option(several(label), "ITEM", "Leave out rows with this.", ())
    limit: int = option(
        whole(1),
        "N",
        "Refuse an answer with more rows. Given, it also lets a long search for the top go on.",
        UsualInteger(100_000_000),
    )

    @property
    def has_threshold(self) -> bool:
        return self.min_support is not None or self.min_count is not None


@dataclass(frozen=True, kw_only=True)
class Mining(Asking):
    max_length: int | None = option(whole(1), "N", "The most items in a set or rule.")


@dataclass(frozen=True, kw_only=True)
class ItemsetOptions(Mining):
    """Itemsets"""

    kind: str = choice(KINDS, "Which frequent sets to list.", "all")
    min_length: int = option(whole(1), "N", "The fewest items in a set.", 1)
    include: tuple[Label, ...] = option(several(label), "ITEM", "Keep only sets with this.", ())
    min_value: float | None = option(number(-1e18, 1e18, "a number"), "X", "The least value.")
    by: str = choice(("count", "value"), "What ranks itemsets.", "count")

    @property
    def has_threshold(self) -> bool:
        return super().has_threshold or (self.min_value is not None and self.kind == "all")

    def check_together(self) -> None:
        self.in_order("min_length", "max_length")


@dataclass(frozen=True, kw_only=True)
class SidedOptions(Mining):
    """What rules and findings have in common."""

    min_confidence: float = confidence_option(UsualFloat(0.5))
    min_lift: float | None = option(number(0, 1e300, "a number from 0 up"), "X", "The least lift.")
    antecedent: tuple[Label, ...] = option(several(label), "ITEM", "Allowed on the left.", ())
    consequent: tuple[Label, ...] = option(several(label), "ITEM", "Allowed on the right.", ())
    max_antecedent: int | None = option(whole(1), "N", "The most items on the left.")
    significance: float | None = significance_option()
    measures: tuple[str, ...] = option(
        several(one_of(*EXTRA_MEASURES, *USUAL_MEASURES, "all")),
        "MEASURE",
        f"Add a column: {', '.join(EXTRA_MEASURES)}, or all.",
        (),
    )

    def check_together(self) -> None:
        if self.max_length == 1:
            raise BasketryError(f"A rule has two items or more, but {named('max_length')} is 1.")


@dataclass(frozen=True, kw_only=True)
class RuleOptions(SidedOptions):
    """Rules"""

    max_consequent: int | None = option(whole(1), "N", "The most items on the right.")
    by: str = option(
        one_of("count", "value", *USUAL_MEASURES, *EXTRA_MEASURES),
        "MEASURE",
        "What ranks rules.",
        "leverage",
    )
    non_redundant: bool = option(switch, "", "Drop rules no better than a shorter one.", False)
    min_length: int = option(whole(1), "N", "The fewest items in both sides together.", 1)

    def check_together(self) -> None:
        super().check_together()
        self.in_order("min_length", "max_length")


@dataclass(frozen=True, kw_only=True)
class NextOptions(RuleOptions):
    """Rules"""

    new_only: bool = new_only_option()


@dataclass(frozen=True, kw_only=True)
class CompareOptions(Mining):
    """Comparing"""

    first: str | None = option(text, "SQL", "The rows of the first side, if there is one input.")
    second: str | None = option(text, "SQL", "Those of the second; by default, all others.")
    rules: bool = option(switch, "", "Compare rules, by their confidence.", False)
    min_length: int = option(whole(1), "N", "The fewest items in a set or rule.", 1)
    min_confidence: float = confidence_option(UsualFloat(0.5))

    def check_together(self) -> None:
        self.in_order("min_length", "max_length")
        if not self.rules and not isinstance(self.min_confidence, Usual):
            raise BasketryError(f"{named('min_confidence')} needs {named('rules')}.")

    @property
    def has_threshold(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class FindingOptions(SidedOptions):
    """Findings"""

    top: int = option(whole(1), "K", "How many findings.", 20)
    min_confidence: float = confidence_option(0.0)
    max_antecedent: int = option(whole(1), "N", "The most items on the left.", 2)
    significance: float = significance_option(0.05)
    new_only: bool = new_only_option()


@dataclass(frozen=True, kw_only=True)
class PartnerOptions(Asking):
    """Partners"""

    min_count: int | None = option(whole(1), "N", "The least baskets with both; by default 2.")
    top: int = option(whole(1), "K", "Partners for each item.", 5)
    of: tuple[Label, ...] = option(several(label), "ITEM", "Only this item's partners.", ())
    by: str = choice(("leverage", "lift", "confidence", "count"), "What ranks them.", "leverage")
    apart: bool = option(switch, "", "List the items that avoid each other instead.", False)

    def check_together(self) -> None:
        if self.apart and self.by != "leverage":
            raise BasketryError(f"{named('apart')} ranks by leverage; leave {named('by')} out.")


@dataclass(frozen=True, kw_only=True)
class Running(Options):
    """Running"""

    algorithm: str = choice(ALGORITHMS, "The miner. All give the same answer.", "auto")
    decoder: str = choice(DECODERS, "How apriori recovers items from bits.", "log")
    workers: int | None = option(whole(1), "N", "Tasks at a time; by default, the usable cores.")
    cluster: str | None = option(text, "local|auto|ADDRESS", "Run on Ray instead of threads.")
    memory: int | None = option(checks.memory, "SIZE", "The process's budget, such as 512MB.")


def sort_into(keywords: dict[str, Any], *groups: type[Options]) -> list[Any]:
    """One checked instance of each group, from keywords that belong to any of them."""
    names = [[field.name for field in dataclasses.fields(group)] for group in groups]
    known = [name for group in names for name in group]
    for name in keywords:
        if name not in known:
            raise BasketryError(f"There is no option {name!r} here.{suggestion(name, known)}")
    return [
        group(**{name: keywords[name] for name in own if name in keywords})
        for group, own in zip(groups, names, strict=True)
    ]
