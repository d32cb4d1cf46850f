const kind = {
  charts: () => [drawFrequencies, drawScatter, drawNetwork],
  dot: "a combination, by its share of the first part's baskets and of the second's",
  links: "Lines lead to its items.",
  sentence(row) {
    const [first, second] = ["first", "second"].map((part) => row[`${part}_${row.items ? "support" : "confidence"}`]);
    const what = row.items
      ? ["Baskets with ", ...itemLinks(row.items, " and ")]
      : ["Of baskets with ", ...itemLinks(row.antecedent, " and "), ", those with ", ...itemLinks(row.consequent, " and ")];
    return [...what, ` went from ${percent(first)} to ${percent(second)}. `];
  },
  scatter: (shown) => ({
    y: shown.map((row) => row.second_support),
    yaxis: { title: { text: "Share in the second part" }, tickformat: ".2~%" },
    marker: { color: BLUE, opacity: 0.5, size: 9 },
  }),
};
