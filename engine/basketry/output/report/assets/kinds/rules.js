const kind = {
  axes: () => ({ x: "support", y: data.by === "value" ? "value" : "confidence" }),
  links: "It leads from the items on the left to those on the right.",
  sentence(row) {
    const [noun, link, verb] = data.next ? ["return visits", "after", data.next.new_only ? "added" : "had"] : ["baskets", "with", "also have"];
    if (!row.leftCount) return ["The rule from ", ...itemLinks(row.left), " to ", ...itemLinks(row.right), ` applies to no ${noun}. `];
    return [
      `Of ${noun} ${link} `, ...itemLinks(row.left), `, ${percent(row.confidence)} ${verb} `, ...itemLinks(row.right),
      `, against ${percent(row.rightCount / row.baskets)} of all ${noun}. `,
    ];
  },
};
