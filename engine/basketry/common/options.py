"""Every option, defined once. The Python functions and the command's flags are made from these."""

import dataclasses
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, dataclass_transform, get_args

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
from basketry.common.uris import without_secrets
from basketry.common.wording import named, suggestion

Layout = Literal["lines", "long", "onehot", "table"]
SetKind = Literal["all", "closed", "maximal", "generators"]
Algorithm = Literal["auto", "apriori", "seq", "classic-apriori"]
Decoder = Literal["log", "binary", "basic"]
UsualMeasure = Literal["support", "confidence", "lift", "leverage", "conviction"]
ExtraMeasure = Literal[
    "zhang",
    "jaccard",
    "certainty",
    "kulczynski",
    "cosine",
    "all_confidence",
    "imbalance",
    "odds_ratio",
    "phi",
    "chi_squared",
    "fisher_p",
    "added_value",
]
Measure = Literal[ExtraMeasure, UsualMeasure, "all"]
SetRanking = Literal["count", "value"]
RuleRanking = Literal[SetRanking, UsualMeasure, ExtraMeasure]
PartnerRanking = Literal["leverage", "lift", "confidence", "count"]
USUAL_MEASURES, EXTRA_MEASURES = get_args(UsualMeasure), get_args(ExtraMeasure)
DEFAULT_BINS = 4
LOWER_IS_BETTER = ("fisher_p", "p", "rank", "imbalance")
Label = int | str


class Takes[Given, Plain](Protocol):
    """To a type checker: an option that is given in one form, and then holds a plainer one."""

    def __set__(self, options: Any, value: Given | None) -> None: ...

    def __get__(self, options: Any, owner: Any) -> Plain: ...


Column = Takes[str | int, str | None]
Columns = Takes[str | int | Iterable[str | int], tuple[str, ...]]
Items = Takes[Label | Iterable[Label], tuple[Label, ...]]
Share = Takes[float | str, float]
AnyShare = Takes[float | str, float | None]


class Usual:
    """Marks a default that means something else than the same value given by the user."""


class UsualInteger(int, Usual): ...


class UsualFloat(float, Usual): ...


def option(check: Check, shown_as: str, about: str, default: Any = None, **more: Any) -> Any:
    metadata = {"check": check, "shown_as": shown_as, "about": about, **more}
    return dataclasses.field(default=default, metadata=metadata)


def choice(literal: Any, about: str, default: Any = None, shown_as: str = "NAME") -> Any:
    """With `()` as its default, several may be chosen."""
    check = one_of(*get_args(literal))
    check = several(check) if default == () else check
    return option(check, shown_as, about, default, choices=get_args(literal))


def described(field: dataclasses.Field[Any]) -> str:
    """What an option does, and its choices."""
    choices = ", ".join(field.metadata.get("choices", ()))
    return f"{field.metadata['about']} Choices: {choices}." if choices else field.metadata["about"]


def confidence_option(default: float) -> Any:
    check = checks.fraction("a fraction from 0 to 1 (0.8 is 80%)")
    return option(check, "FRACTION", "The least confidence.", default)


def new_only_option() -> Any:
    return option(switch, "", "Take the earlier basket's items out of the later one.", False)


def significance_option(default: float | None = None) -> Any:
    check = checks.fraction("a level above 0 and up to 1, such as 0.05", above=True)
    about = "Keep rules that beat chance and their parents at this level."
    return option(check, "LEVEL", about, default)


@dataclass_transform(kw_only_default=True)
def group[Group](options: type[Group]) -> type[Group]:
    return dataclass(frozen=True, kw_only=True, eq=False, repr=False)(options)


@group
class Options:
    """A group of options. None stands for an option's default."""

    def __post_init__(self) -> None:
        for field in self._not_defaults():
            value = getattr(self, field.name)
            try:
                is_default = value is None or isinstance(value, Usual)
                plain = field.default if is_default else field.metadata["check"](value)
            except checks.Unsuitable as wanted:
                message = f"{named(field.name)} must be {wanted}, not {value!r:.200}."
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
        values = ((field, getattr(self, field.name)) for field in self._not_defaults())
        return {f.name: v for f, v in values if type(v) is not type(f.default) or v != f.default}

    def _not_defaults(self) -> list[dataclasses.Field[Any]]:
        own, fields = vars(self), self.__dataclass_fields__.items()
        return [field for name, field in fields if own[name] is not field.default]


@group
class Reading(Options):
    """Reading"""

    layout: Layout | None = choice(Layout, "How rows hold baskets; found where there is no doubt.")
    basket: Columns = option(
        several(column), "COLUMN", "The column, or columns, that name a row's basket.", ()
    )
    item: Column = option(column, "COLUMN", "The column of items.")
    label: Column = option(column, "COLUMN", "Show each item by its commonest value here.")
    split: str | None = option(text, "TEXT", "Split each cell of the item column at this text.")
    drop: Columns = option(several(column), "COLUMN", "Leave out a column.", ())
    fill: Columns = option(
        several(column), "COLUMN", "Fill a column's blank cells from above, within a basket.", ()
    )
    query: str | None = option(text, "SQL", "The rows to read from a database.")
    join: Any = option(checks.anything, "FILE", "A table, such as products, whose columns to add.")
    on: Column = option(column, "COLUMN", "The column to join on, or OURS=THEIRS.")
    where: str | None = option(text, "SQL", "Keep the rows that meet this condition.")
    having: str | None = option(text, "SQL", "Keep whole baskets, as by sum(price) > 50.")
    parent: Columns = option(
        several(column), "COLUMN", "Each item brings its value here; the lowest level first.", ()
    )
    per: Column = option(column, "COLUMN|SQL", "Mine each segment, such as a store, alone.")
    value: Column = option(column, "COLUMN|SQL", "What a row is worth, such as its revenue.")
    customer: Column = option(column, "COLUMN", "Whose basket it is, for what comes next.")
    time: Column = option(column, "COLUMN|SQL", "When the basket was bought.")
    names: Any = option(checks.anything, "FILE", "A two-column table from items to new labels.")
    missing: Takes[str | Iterable[str], tuple[str, ...]] = option(
        several(str), "TEXT", "A text that means no value.", ()
    )
    min_basket_size: int | None = option(whole(0), "N", "Leave out baskets with fewer items.")
    max_basket_size: int | None = option(whole(1), "N", "Leave out baskets with more items.")
    header: bool | None = option(switch, "", "Whether the first row names the columns.")
    separator: str | None = option(checks.separator, "TEXT", "What separates the fields of a line.")
    encoding: str | None = option(checks.encoding, "NAME", "The text encoding, such as cp1252.")
    sheet: Column = option(column, "NAME", "The sheet of a workbook, by name or from 1.")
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


@group
class Asking(Options):
    """What every question takes."""

    min_support: AnyShare = option(checks.support, "FRACTION", "The least share of baskets.")
    min_count: int | None = option(whole(1), "N", "The least number of baskets.")
    top: int | None = option(whole(1), "K", "Keep only the best K rows.")
    exclude: Items = option(several(label), "ITEM", "Leave out rows with this.", ())
    limit: int = option(
        whole(1),
        "N",
        "Refuse an answer with more rows. Given, it also lets a long search for the top go on.",
        UsualInteger(100_000_000),
    )
    flat: bool = option(switch, "", "Write sets as plain text, with sizes and codes.", False)

    @property
    def has_threshold(self) -> bool:
        return self.min_support is not None or self.min_count is not None


@group
class Mining(Asking):
    max_length: int | None = option(whole(1), "N", "The most items in a set or rule.")


@group
class ItemsetOptions(Mining):
    """Itemsets"""

    kind: SetKind = choice(SetKind, "Which frequent sets to list.", "all")
    min_length: int = option(whole(1), "N", "The fewest items in a set.", 1)
    include: Items = option(several(label), "ITEM", "Keep only sets with this.", ())
    min_value: float | None = option(number(-1e18, 1e18, "a number"), "X", "The least value.")
    by: SetRanking = choice(SetRanking, "What ranks itemsets.", "count")

    @property
    def has_threshold(self) -> bool:
        return super().has_threshold or (self.min_value is not None and self.kind == "all")

    def check_together(self) -> None:
        self.in_order("min_length", "max_length")


@group
class SidedOptions(Mining):
    """What rules and findings have in common."""

    min_confidence: Share = confidence_option(UsualFloat(0.5))
    min_lift: float | None = option(number(0, 1e300, "a number from 0 up"), "X", "The least lift.")
    antecedent: Items = option(several(label), "ITEM", "Allowed on the left.", ())
    consequent: Items = option(several(label), "ITEM", "Allowed on the right.", ())
    max_antecedent: int | None = option(whole(1), "N", "The most items on the left.")
    significance: AnyShare = significance_option()
    measures: Takes[Measure | Iterable[Measure], tuple[str, ...]] = choice(
        Measure, "Add a column.", (), "MEASURE"
    )

    def check_together(self) -> None:
        if self.max_length == 1:
            raise BasketryError(f"A rule has two items or more, but {named('max_length')} is 1.")


@group
class RuleOptions(SidedOptions):
    """Rules"""

    max_consequent: int | None = option(whole(1), "N", "The most items on the right.")
    by: RuleRanking = choice(RuleRanking, "What ranks rules.", "leverage", "MEASURE")
    non_redundant: bool = option(switch, "", "Drop rules no better than a shorter one.", False)
    min_length: int = option(whole(1), "N", "The fewest items in both sides together.", 1)

    def check_together(self) -> None:
        super().check_together()
        self.in_order("min_length", "max_length")


@group
class NextOptions(RuleOptions):
    """Rules"""

    new_only: bool = new_only_option()


@group
class CompareOptions(Mining):
    """Comparing"""

    first: str | None = option(text, "SQL", "The rows of the first side, if there is one input.")
    second: str | None = option(text, "SQL", "Those of the second; by default, all others.")
    rules: bool = option(switch, "", "Compare rules, by their confidence.", False)
    min_length: int = option(whole(1), "N", "The fewest items in a set or rule.", 1)
    min_confidence: Share = confidence_option(UsualFloat(0.5))

    def check_together(self) -> None:
        self.in_order("min_length", "max_length")
        if not self.rules and not isinstance(self.min_confidence, Usual):
            raise BasketryError(f"{named('min_confidence')} needs {named('rules')}.")

    @property
    def has_threshold(self) -> bool:
        return True


@group
class FindingOptions(SidedOptions):
    """Findings"""

    top: int = option(whole(1), "K", "How many findings.", 20)
    min_confidence: Share = confidence_option(0.0)
    max_antecedent: int = option(whole(1), "N", "The most items on the left.", 2)
    significance: Share = significance_option(0.05)
    new_only: bool = new_only_option()


@group
class PartnerOptions(Asking):
    """Partners"""

    min_count: int | None = option(whole(1), "N", "The least baskets with both; by default 2.")
    top: int = option(whole(1), "K", "Partners for each item.", 5)
    of: Items = option(several(label), "ITEM", "Only this item's partners.", ())
    by: PartnerRanking = choice(PartnerRanking, "What ranks them.", "leverage")
    apart: bool = option(switch, "", "List the items that avoid each other instead.", False)

    def check_together(self) -> None:
        if self.apart and self.by != "leverage":
            raise BasketryError(f"{named('apart')} ranks by leverage; leave {named('by')} out.")


@group
class Holding(Options):
    """Items"""

    include: Items = option(several(label), "ITEM", "The baskets hold this.", ())
    exclude: Items = option(several(label), "ITEM", "They do not hold this.", ())


@group
class Running(Options):
    """Running"""

    algorithm: Algorithm = choice(Algorithm, "The miner. All give the same answer.", "auto")
    decoder: Decoder = choice(Decoder, "How apriori recovers items from bits.", "log")
    workers: int | None = option(whole(1), "N", "Tasks at a time; by default, the usable cores.")
    cluster: str | None = option(text, "local|auto|ADDRESS", "Run on Ray instead of threads.")
    memory: Takes[int | str, int | None] = option(
        checks.memory, "SIZE", "The process's budget, such as 512MB."
    )


def sort_into(keywords: dict[str, Any], *groups: type[Options]) -> list[Any]:
    """One checked instance of each group, from keywords that belong to any of them."""
    names = [own.__dataclass_fields__ for own in groups]
    for name in keywords:
        if not any(name in own for own in names):
            known = [name for own in names for name in own]
            raise BasketryError(f"There is no option {name!r} here.{suggestion(name, known)}")
    return [
        make(**{name: value for name, value in keywords.items() if name in own})
        for make, own in zip(groups, names, strict=True)
    ]
