"""Reading other baskets as the baskets behind some rules were read."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from basketry.api.baskets import Baskets, dataset_of
from basketry.common.errors import BasketryError
from basketry.common.options import Reading
from basketry.common.wording import listed, named, note, typed
from basketry.data.dataset import Dataset
from basketry.reading.detect.objects import located
from basketry.reading.files import Files
from basketry.reading.tables import NoColumn
from basketry.runtime.run import Run

OF_ITEMS = {"missing", "ignore_case", "names"}
OF_COLUMNS = {
    "layout",
    "basket",
    "item",
    "label",
    "split",
    "drop",
    "fill",
    "header",
    "separator",
    "as_is",
    *("join", "on", "parent", "per", "value", "customer", "time"),
}
LASTING = {"per", "ignore_case"}  # which hold even where the user names other columns
CONDITIONS, SIZES = {"where", "having"}, {"min_basket_size", "max_basket_size"}

type Load = Callable[[Any, Reading], Dataset]


def other_baskets(
    data: Any,
    options: Reading,
    run: Run,
    origin: dict[str, Any],
    is_filtered: bool,
    output: str | None,
) -> Dataset:
    """With a table's columns cut into the bins that the rules speak of."""
    bins = origin.get("bins", {})
    load = partial(dataset_of, run=run, output=output, bins=bins)
    is_own = options.layout or options.item
    lasting = {name: own for name, own in origin.get("reading", {}).items() if name in LASTING}
    if isinstance(data, Baskets) or (is_own and not lasting):
        dataset = load(data, options)
    else:
        saved = {"reading": lasting} if is_own else origin
        dataset = _as_saved(load, located(data), options, saved, is_filtered)
    if "below" in origin and not dataset.ancestry:
        raise BasketryError(
            f"This result has items from {named('parent')}, so give that for these baskets too, "
            f"with {named('join')} if it is another table's column."
        )
    if other := [name for name, edges in bins.items() if dataset.bins.get(name, edges) != edges]:
        raise BasketryError(
            f"These baskets cut {listed(other)} into other bins than the rules speak of. "
            f"Give the table itself, with {typed(layout='table')} and without {named('bins')}."
        )
    return dataset


def _is_here(table: str) -> bool:
    """An address that only a saved result names is never contacted."""
    return os.path.exists(os.path.expanduser(table))


def _as_saved(
    load: Load, data: Any, options: Reading, origin: dict[str, Any], is_filtered: bool
) -> Dataset:
    """The saved options stand in for those not given. Data without their columns takes fewer."""
    saved = dict(origin.get("reading", {}))
    unwanted = () if is_filtered else ("value", "customer", "time")
    if "bins" in saved:
        saved["layout"] = "table"
    may_have_columns = isinstance(data, Files) or hasattr(data, "columns")
    if "names" in saved and options.names is None and not _is_here(saved["names"]):
        lost = f"The result was mined with {named('names')} from {saved.pop('names')}."
        if may_have_columns:
            raise BasketryError(
                f"{lost} Give that again, or {named('layout')} to read the baskets without it."
            )
        note(f"{lost} Give that again, unless these baskets hold the new labels.")
    if not _is_here(saved.get("join", "")):
        saved = {name: own for name, own in saved.items() if name not in ("join", "on")}
    saved = {name: own for name, own in saved.items() if name not in unwanted}

    def read(kinds: set[str]) -> Dataset:
        taken = {n: v for n, v in saved.items() if n in kinds and n not in options.given()}
        try:
            dataset = load(data, Reading(**taken, **options.given()))
        except BasketryError as error:
            hint = (
                f"\nThe rules were mined with {typed(**taken)}, which hold unless you give others."
            )
            if "join" in origin.get("reading", {}) and "join" not in saved and options.join is None:
                hint += f" Give the table for {named('join')} again."
            raise type(error)(error.args[0] + (hint if taken else "")) from None
        if taken:
            note(f"As when the rules were mined: {typed(**taken)}.")
        return dataset

    of_baskets = OF_ITEMS | SIZES if is_filtered else OF_ITEMS
    if not may_have_columns:
        return read(of_baskets)
    try:
        return read(of_baskets | OF_COLUMNS | (CONDITIONS if is_filtered else set()))
    except NoColumn as mismatch:
        try:
            return read(of_baskets)
        except BasketryError:
            raise mismatch from None
