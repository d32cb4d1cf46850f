const kind = { charts: () => [drawFrequencies, drawLengths] };

function drawLengths() {
  const bars = { type: "bar", x: data.lengths.map((bar) => bar[0]), y: data.lengths.map((bar) => bar[1]), marker: { color: BLUE } };
  plot("scatter", [bars], { xaxis: { type: "category", title: { text: "Items in the basket" } }, yaxis: { title: { text: "Baskets" } } });
}
