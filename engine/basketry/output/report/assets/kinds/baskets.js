function drawLengths() {
  const bars = { type: "bar", x: data.lengths.map(([name]) => name), y: data.lengths.map(([, count]) => count), marker: { color: colour("accent") } };
  plot("scatter", [bars], { xaxis: { type: "category", title: { text: "Items in the basket" } }, yaxis: { title: { text: "Baskets" } } });
}

const kind = { charts: [drawLengths] };
