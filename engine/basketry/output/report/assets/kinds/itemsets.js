const kind = {
  charts: () => [drawFrequencies, drawScatter, drawNetwork],
  dot: "a set of items",
  links: "Lines lead to its items.",
  sentence: (row) => [`${percent(row.support)} of baskets have `, ...itemLinks(row.items, " and "), ". "],
  scatter: (shown) => ({
    y: shown.map((row) => row.all.length),
    yaxis: { title: { text: "Items in the set" }, dtick: 1 },
    marker: { color: BLUE, opacity: 0.5, size: 9 },
  }),
};
