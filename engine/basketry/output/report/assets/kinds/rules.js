const kind = {
  charts: () => [drawFrequencies, drawScatter, drawNetwork],
  dot: "a rule; darker ones beat the usual rate by more",
  links: "Lines come from the items a basket has; arrows point to what it also tends to have.",
  sentence(row) {
    const rate = Math.abs(row.lift - 1) < 0.05 ? "about" : `${rounded(row.lift, 2)} times`;
    return [
      `${percent(row.confidence)} of ${data.next ? "visits" : "baskets"} with `, ...itemLinks(row.antecedent, " and "),
      data.next ? " were followed by one with " : " also have ", ...itemLinks(row.consequent, " and "), `, ${rate} the usual rate. `,
    ];
  },
  scatter(shown) {
    shown.sort((a, b) => a.lift - b.lift); // the strongest on top
    const colorbar = { title: { text: "Lift" }, thickness: 12, outlinewidth: 0 };
    return {
      y: shown.map((row) => row.confidence),
      yaxis: { title: { text: "How often it holds (confidence)" }, tickformat: "~%" },
      marker: { size: 8, color: shown.map((row) => row.lift), colorscale: "Cividis", reversescale: true, colorbar, line: { width: 0.5, color: "#55606e" } },
    };
  },
};
