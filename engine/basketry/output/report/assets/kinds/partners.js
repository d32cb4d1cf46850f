const LISTED_ITEMS = 10;
const expected = (row) => (row.leftCount * row.rightCount) / row.baskets;
const kind = {
  axes: () => ({ x: "count", y: "confidence" }),
  links: "It leads from an item to its partner, and the figure is its confidence.",
  sentence: (row) => [...itemLinks(row.left), " and ", ...itemLinks(row.right), ` are together in ${counted(row.count, "basket")}, where chance would give ${rounded(expected(row), 2)}. `],
  // A line for each item: the chosen one first, and then the commonest.
  headlines() {
    const isSought = ([row]) => row.left[0] === selection.item || selection.matches?.has(row.left[0]) || false;
    const groups = [...Map.groupBy(selection.rows, (row) => `${row.segment}|${row.left}`).values()];
    groups.sort((a, b) => isSought(b) - isSought(a) || b[0].leftCount - a[0].leftCount);
    const partner = (row, at) => [at ? ", " : ": ", ...itemLinks(row.right), " ", rowLink(row, `${percent(row.confidence)}, usually ${percent(row.rightCount / row.baskets)}`)];
    return groups.slice(0, LISTED_ITEMS).map((own) => [has("segment") ? `${segmentName(own[0].segment)}: ` : "", "With ", ...itemLinks(own[0].left), ...own.slice(0, LISTED_ITEMS).flatMap(partner)]);
  },
};
