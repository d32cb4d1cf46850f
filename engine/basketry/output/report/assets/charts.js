// What Plotly is asked to draw. Nothing relies on hue: size, position and lightness carry the meaning.
const BLUE = "#0b5cad";
const PALE = "#9dbfe3";
const BARS = 15;
const POINTS = 600;

const isNarrow = () => byId("frequencies").clientWidth < 420;
// Plotly reads tags in its texts.
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const wrapped = (text, width) => (text.match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S{1,${width}}`, "gu")) || []).map(escaped).join("<br>");
const described = (row) => wrapped(element("p", {}, ...sentence(row)).textContent, 40);

function plot(id, traces, layout) {
  const axis = (own) => ({ fixedrange: true, automargin: true, zeroline: false, gridcolor: "#e8ecf1", ...own });
  const chart = byId(id);
  Plotly.react(chart, traces, {
    height: 420,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: "system-ui, sans-serif", size: isNarrow() ? 11 : 13, color: "#1c2430" },
    hoverlabel: { bgcolor: "#fff", align: "left" },
    hovermode: "closest",
    showlegend: false,
    ...layout,
    xaxis: axis(layout.xaxis),
    yaxis: axis(layout.yaxis),
  }, { displayModeBar: false, responsive: true });
  chart.removeAllListeners("plotly_click");
  chart.on("plotly_click", ({ points }) => points[0].customdata === undefined || choose(points[0].customdata));
}

function drawFrequencies() {
  const inRows = new Set(selection.rows.flatMap((row) => row.all));
  const isAll = selection.rows.length === rows.length;
  const items = data.counts.flatMap((count, item) => (count && (isAll || inRows.has(item)) ? [item] : []));
  items.sort((a, b) => (b === selection.item) - (a === selection.item) || data.counts[b] - data.counts[a]);
  const top = items.slice(0, BARS);
  const shares = top.map((item) => data.counts[item] / data.baskets);
  const longest = isNarrow() ? 24 : 36;
  const short = (label) => escaped(label.length > longest ? `${label.slice(0, longest - 1)}…` : label);
  plot("frequencies", [{
    type: "bar", orientation: "h", x: shares, y: top.map((_, at) => at), customdata: top,
    text: shares.map(percent), textposition: "auto", textangle: 0,
    marker: { color: top.map((item) => (selection.item === null || item === selection.item ? BLUE : PALE)) },
    hovertext: top.map((item) => `${escaped(data.shown[item])}: ${whole(data.counts[item])} baskets`), hoverinfo: "text",
  }], {
    xaxis: { tickformat: "~%" },
    yaxis: { range: [Math.max(top.length, 6) - 0.5, -0.5], tickvals: top.map((_, at) => at), ticktext: top.map((item) => `${short(data.shown[item])} `), showgrid: false },
  });
}

function drawScatter() {
  const shown = selection.rows.slice(0, POINTS);
  const part = shown.length < selection.rows.length ? ` The best ${whole(POINTS)} are drawn.` : "";
  byId("scatter-hint").textContent = `Each dot is ${kind.dot}.${part}`;
  const { yaxis, ...own } = kind.scatter(shown);
  const dots = { type: "scatter", mode: "markers", hoverinfo: "text", x: shown.map((row) => row.support) };
  plot("scatter", [{ ...dots, ...own, hovertext: shown.map(described), customdata: shown.map((row) => row.all[0]) }], {
    xaxis: { title: { text: "Share of all baskets (support)" }, tickformat: ".2~%" }, yaxis,
  });
}

// Items stand on a circle, those that share a row side by side; each row is a dot among its items.
function drawNetwork() {
  const items = new Set();
  const shown = varied(isNarrow() ? 8 : 16).filter((row) => {
    if (new Set([...items, ...row.all]).size > (isNarrow() ? 8 : 16)) return false;
    row.all.forEach((item) => items.add(item));
    return true;
  });
  const ring = new Set();
  const visit = (item) => ring.has(item) || (ring.add(item), shown.forEach((row) => row.all.includes(item) && row.all.forEach(visit)));
  items.forEach(visit);
  const angle = (at) => (2 * Math.PI * (at + 0.5)) / ring.size;
  const place = new Map([...ring].map((item, at) => [item, { x: Math.sin(angle(at)), y: Math.cos(angle(at)) }]));
  const middle = (row, axis) => (0.8 * row.all.reduce((sum, item) => sum + place.get(item)[axis], 0)) / row.all.length;
  const dots = shown.map((row) => ({ x: middle(row, "x"), y: middle(row, "y") }));
  const link = (from, to, hasHead) => ({
    ax: from.x, ay: from.y, x: to.x, y: to.y, axref: "x", ayref: "y", text: "",
    arrowhead: hasHead ? 2 : 0, arrowwidth: 1.5, arrowsize: 1.3, arrowcolor: "#6b7686", standoff: hasHead ? 9 : 5, startstandoff: 6,
  });
  const links = shown.flatMap((row, at) => [
    ...row[sides[0]].map((item) => link(place.get(item), dots[at], false)),
    ...(row[sides[1]] || []).map((item) => link(dots[at], place.get(item), true)),
  ]);
  const labels = [...place].map(([item, { x, y }]) => ({
    x, y, text: wrapped(data.shown[item], isNarrow() ? 12 : 26), showarrow: false, borderpad: 9,
    xanchor: x > 0 ? "left" : "right", yanchor: Math.abs(y) < 0.9 ? "middle" : y > 0 ? "bottom" : "top", align: x > 0 ? "left" : "right",
  }));
  const most = Math.max(...shown.map((row) => row.count));
  const at = (points) => ({ type: "scatter", mode: "markers", x: points.map((p) => p.x), y: points.map((p) => p.y), hoverinfo: "text" });
  const diamonds = { symbol: "diamond", color: "#f2b134", line: { width: 1, color: "#1c2430" }, size: shown.map((row) => 8 + 8 * Math.sqrt(row.count / most)) };
  byId("network-hint").textContent = !shown.length ? "There is no combination to draw."
    : `Each diamond is one of the best ${data.noun}s. ${kind.links}`;
  const reach = isNarrow() ? 2.25 : 1.9;
  plot("network", [
    { ...at(dots), hovertext: shown.map(described), marker: diamonds },
    { ...at([...place.values()]), customdata: [...ring], hovertext: [...ring].map((item) => escaped(data.shown[item])), marker: { size: 16, color: BLUE } },
  ], {
    height: !shown.length ? 20 : isNarrow() ? 400 : 520, annotations: [...links, ...labels],
    xaxis: { visible: false, range: [-reach, reach] }, yaxis: { visible: false, range: [-1.35, 1.35] },
  });
}

// The text above is on the screen before the charts are drawn.
setTimeout(() => {
  kind.charts().forEach(addView);
  document.body.dataset.ready = "yes";
});
