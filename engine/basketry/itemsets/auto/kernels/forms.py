"""Choosing the form of each node's baskets, by their number, width and density."""

from basketry.itemsets.auto.kernels.columns import (
    columns_from_rows,
    count_in_columns,
    frequent_run_in_columns,
    gather_words_from_columns,
    layer_from_rows,
    mask_columns,
    pack_columns,
    rows_with,
)
from basketry.itemsets.auto.kernels.counted import count_by_looking_up, key_with
from basketry.itemsets.auto.kernels.node import COLUMNS, COUNTED, ROWS, TABLE, WORDS, Node, Search
from basketry.itemsets.auto.kernels.rows import count_in_rows, keep_as_rows, recode_rows
from basketry.itemsets.auto.kernels.table import (
    build_table,
    count_in_table,
    count_whole_table,
    frequent_run_in_table,
    share_table,
    table_from_columns,
)
from basketry.itemsets.auto.kernels.words import (
    count_in_words,
    frequent_run_in_words,
    gather_words_from_rows,
    inherit_bits,
    keep_as_words,
    number_bits,
)
from basketry.itemsets.kernels.blocks import WORD_BITS
from basketry.itemsets.kernels.families import ALL, COUNT
from basketry.native.kernels.memory import ints_in, longs_in
from basketry.native.language import highest_bit
from basketry.native.processor import FAST_PEXT, HAS_MASKS

# A larger table leaves the first-level cache.
MOST_TABLED = 13
# A table may have 2**this cells for each row: about what filtering and merging the row would cost.
CELLS_PER_ROW_BITS = 5
# Up to so many candidates, a table costs less than a search in columns.
FEW_FOR_TABLE = 8
# Words repay their conversion when the search goes at least this much deeper...
DEEP = 4
# ...on more rows than this.
FEW_ROWS = 128
# One item of a gathered row costs as much as this many words of columns.
ITEM_COST_IN_WORDS = 12
# Narrow vectors count bits slowly, which tells where columns are this tall.
TALL_ROWS, TALL_ITEM_COST = 400, ITEM_COST_IN_WORDS if HAS_MASKS else 4
# Without `pext`, packing costs more than it saves for few candidates, or few rows in each layer.
FEW_CANDIDATES, THIN_LAYER, LOOSE_ROWS = 6, 3, 12


def count_candidates(search: Search, node: Node, chosen: int) -> int:
    """Fill `search.found` for the child of a candidate, and return its length."""
    if chosen < node.tabled:
        return count_in_table(search, node, chosen)
    if node.form == COLUMNS:
        return count_in_columns(search, node, chosen)
    if node.form == WORDS:
        return count_in_words(search, node, chosen)
    if node.form == COUNTED:
        return count_by_looking_up(search, node, chosen)
    return count_in_rows(search, node, chosen)


def project(search: Search, node: Node, chosen: int, child: Node) -> None:
    """Give the child its baskets, from what `count_candidates` gathered."""
    if chosen < node.tabled:
        child.form = TABLE
        share_table(search, node, chosen, child)
    elif node.form == COUNTED:
        child.form = COUNTED
        child.key, child.check = key_with(search, node, chosen)
    elif node.form == WORDS:
        inherit_bits(search, node, child)
        keep_dense(search, child)
    elif node.form == COLUMNS:
        project_columns(search, node, chosen, child)
    else:
        project_rows(search, child)


def project_columns(search: Search, node: Node, chosen: int, child: Node) -> None:
    if child.candidates <= FEW_FOR_TABLE:
        child.form = TABLE
        table_from_columns(search, node, chosen, child)
        count_if_that_is_all(search, child)
        return
    rows, child.form = rows_with(node, chosen), COLUMNS
    if suits_words(search, child, rows):
        gather_words_from_columns(search, node, chosen, child, rows)
        number_bits(search, child)
        keep_dense(search, child)
    elif repays_packing(node, child, rows):
        pack_columns(search, node, chosen, child, rows)
    else:
        mask_columns(search, node, chosen, child)


def project_rows(search: Search, child: Node) -> None:
    if child.count <= WORD_BITS:
        child.form = COLUMNS
        layer_from_rows(search, child)
        return
    rows = recode_rows(search, child)
    if suits_words(search, child, rows):
        gather_words_from_rows(search, rows)
        number_bits(search, child)
        keep_dense(search, child)
    else:
        keep_sparse(search, child, rows)


def repays_packing(node: Node, child: Node, rows: int) -> bool:
    is_small = child.open <= FEW_CANDIDATES or rows <= LOOSE_ROWS + THIN_LAYER * node.height
    return FAST_PEXT or (node.height > 1 and not is_small)


def suits_words(search: Search, child: Node, rows: int) -> bool:
    if child.candidates > WORD_BITS or rows <= FEW_ROWS:
        return False
    if child.open < DEEP or child.fixed + DEEP > search.out.max_length:
        return False
    expected = float(child.count)  # if the commonest candidates were independent
    for position in range(DEEP):
        expected *= child.counts[position] / child.count
    return expected >= search.out.min_count


def keep_sparse(search: Search, child: Node, rows: int) -> None:
    """Columns cost a word for each pair of candidates and 64 rows; rows cost each pair present."""
    by_columns = float(child.candidates) * child.candidates * (rows // WORD_BITS + 1) / 2
    by_rows = float(search.gathered_size) * search.gathered_size / max(rows, 1)
    if by_columns < by_rows * (TALL_ITEM_COST if rows > TALL_ROWS else ITEM_COST_IN_WORDS):
        child.form = COLUMNS
        columns_from_rows(search, child, rows)
    else:
        child.form = ROWS
        keep_as_rows(search, child)


def keep_dense(search: Search, child: Node) -> None:
    """A table for the first candidates, and words if there are more."""
    words = longs_in(search.gathered, 0)[: search.gathered_size]
    weights = ints_in(search.gathered_weights, 0)
    child.form = TABLE
    if child.candidates > table_bits(len(words)):
        child.form = WORDS
        keep_as_words(search, child)
        if search.whole:
            return
        words, weights = child.blocks[0].words[: child.blocks[0].size], child.blocks[0].weights
    build_table(
        search, child, min(child.candidates, table_bits(search.gathered_size)), words, weights
    )
    count_if_that_is_all(search, child)


def count_if_that_is_all(search: Search, child: Node) -> None:
    """Sets that are only counted need no visit once they are in a table."""
    is_split = search.parts > 1 and child.fixed == search.nodes[0].fixed + 1
    is_plain = search.kind == ALL and not len(search.family.starts)
    has_quota = len(search.quotas) and search.quotas[search.path[child.fixed - 1]]
    if search.out.mode == COUNT and is_plain and not (is_split or has_quota):
        count_whole_table(search, child)
        child.next = child.tabled


def table_bits(rows: int) -> int:
    return min(MOST_TABLED, highest_bit(rows) + 1 + CELLS_PER_ROW_BITS)


def frequent_run(search: Search, node: Node) -> int:
    """How many candidates, from the first on, are known to be frequent all together."""
    if node.form == TABLE:
        return frequent_run_in_table(search, node)
    if node.form == WORDS:
        return frequent_run_in_words(search, node)
    if node.form == COLUMNS:
        return frequent_run_in_columns(search, node)
    return 1
