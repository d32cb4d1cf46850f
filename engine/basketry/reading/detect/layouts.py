"""Choosing a table's layout where its first rows leave no doubt, and else saying what to add."""

from basketry.common.errors import BasketryError
from basketry.common.options import Reading
from basketry.common.wording import choices, folded, typed
from basketry.reading.detect.first_rows import NUMBER
from basketry.reading.detect.samples import Sample
from basketry.reading.detect.suggestions import in_doubt


def is_plainly_long(
    sample: Sample, columns: list[str], basket: list[str], options: Reading
) -> bool:
    if options.layout or options.item:
        return options.layout in (None, "long")
    if len(sample.lists(columns)) == 1 or (len(columns) == 1 and (basket or options.split)):
        return True
    return not basket and {"basket", "item"} <= set(map(folded, columns))


def other_layout(sample: Sample, columns: list[str], basket: list[str], options: Reading) -> str:
    source = sample.source
    if options.split and not source.has_header:
        return "lines"
    key = None if basket else sample.id_column(columns)
    flags = [name for name in columns if name != key and name not in source.index]
    if source.has_header and any(map(sample.filled, flags)):
        odd = [(name, cell) for name in flags for cell in sample.other_than_flags(name)]
        if not odd:
            return "onehot"
        if len(flags) > 1 and 10 * len(odd) < len(sample.rows) and not options.bins:
            name, cell = odd[0]
            is_number = bool(NUMBER.fullmatch(cell))
            ways = {
                typed(layout="onehot", **{} if is_number else {"missing": cell}): (
                    "that is a quantity" if is_number else "that means no value"
                ),
                typed(layout="table"): "each row is a record, to be read as column=value",
            }
            problem = f"{source.name} looks one-hot, but the column {name!r} holds {cell!r}."
            raise BasketryError(problem + choices(ways.items()))
    if options.bins:
        return "table"
    raise in_doubt(sample, columns, basket)


def long_columns(
    sample: Sample, columns: list[str], basket: list[str], item: str | None, split: str | None
) -> tuple[list[str], str]:
    lists, by_name = sample.lists(columns), {folded(name): name for name in columns}
    item = item or next(iter(lists or (columns if len(columns) == 1 else [])), by_name.get("item"))
    if item and not (basket or split or item in lists) and "basket" in by_name:
        basket = [by_name["basket"]]
    if item is None or not (basket or split or item in lists):
        raise in_doubt(sample, columns, basket, item)
    if item in basket:
        hint = " A heading counts before a column's number." * item.isdigit()
        raise BasketryError(
            f"The column {item!r} cannot hold both the baskets and the items.{hint}"
        )
    return basket, item
