const kind = {
  axes: () => ({ x: "support", y: has("value") ? "value" : "size" }),
  links: "Its items are on the left, and the figure is its share of the baskets.",
  sentence: (row) => [`${percent(row.support)} of baskets have `, ...itemLinks(row.left), ". "],
};
