// What Plotly is asked to draw. Nothing relies on hue: size, position and lightness carry the meaning.
const MOST_DOTS = 900;
const FINEST_GRID = 160;
const NETWORK = { rows: 12, narrowRows: 6 };

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const isNarrow = () => document.documentElement.clientWidth < 600;
// Plotly reads tags in its texts.
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const wrapped = (text) => (text.match(/\S.{0,39}(?=\s|$)|\S{1,40}/gu) || []).map(escaped).join("<br>");
const drawn = new Map();

function plot(id, traces, layout, onClick) {
  const axis = (own) => ({ fixedrange: true, zeroline: false, gridcolor: colour("line"), ...own });
  const chart = byId(id);
  const full = {
    height: 380, margin: { l: 62, r: 14, t: 10, b: 46 }, hovermode: "closest", showlegend: false,
    font: { family: "system-ui, sans-serif", size: isNarrow() ? 11 : 13, color: colour("ink") },
    hoverlabel: { bgcolor: colour("paper"), font: { color: colour("ink") }, align: "left" },
    paper_bgcolor: colour("paper"), plot_bgcolor: colour("paper"),
    ...layout, xaxis: axis(layout.xaxis), yaxis: axis(layout.yaxis),
  };
  const asked = JSON.stringify([traces, full]);
  if (drawn.get(id) === asked) return;
  drawn.set(id, asked);
  chart.querySelectorAll(".hoverlayer > *").forEach((tooltip) => tooltip.remove());
  if (traces[0].type === "sankey") Plotly.purge(chart); // or old nodes would linger in a transition
  Plotly.react(chart, traces, full, { displayModeBar: false, responsive: true });
  chart.removeAllListeners("plotly_click");
  if (onClick) chart.on("plotly_click", ({ points }) => onClick(points[0]));
}

// An axis ends near its values, and never where its measure cannot go.
function axisFor(name, values) {
  const [low, high] = [values.reduce((a, b) => Math.min(a, b), Infinity), values.reduce((a, b) => Math.max(a, b), -Infinity)];
  const isLog = low > 0 && high > 30 * low;
  const scaled = isLog ? Math.log10 : (value) => value;
  const margin = 0.04 * (scaled(high) - scaled(low)) || 0.1 * Math.abs(high) || 0.1;
  const range = values.length ? [scaled(low) - margin, scaled(high) + margin] : [0, 1];
  if (!isLog && low >= 0) range[0] = Math.max(0, range[0]);
  if (isShare(name)) range[1] = Math.min(scaled(1), range[1]);
  const ticks = { tickformat: isShare(name) ? ".3~p" : ",.4~r", ...(name === "size" && { dtick: 1 }), ...(isLog && { dtick: high > 1e4 * low ? 1 : "D2" }) };
  const cellOf = (value, cells) => Math.floor((cells * (scaled(value) - range[0])) / (range[1] - range[0]));
  return { cellOf, layout: { title: { text: titleOf(name) }, type: isLog ? "log" : "linear", range, ...ticks } };
}

// Where dots would cover each other, the best stands for all. The extremes always stay.
function thinned(some, x, y, cellOf) {
  if (some.length <= MOST_DOTS) return some;
  let cells = { size: Infinity };
  for (let grid = FINEST_GRID; cells.size > MOST_DOTS; grid *= 0.7) {
    cells = new Map([...(cells.values?.() ?? some)].sort((a, b) => b.at - a.at).map((row) => [cellOf(row, grid), row]));
  }
  const most = (name, sign) => some.reduce((best, row) => (sign * row[name] > sign * best[name] ? row : best));
  const extremes = [x, y, "lift"].flatMap((name) => [most(name, 1), most(name, -1)]);
  return [...new Set([...cells.values(), ...extremes, ...(some.includes(selection.row) ? [selection.row] : [])])];
}

const AXES = [...data.figures.filter((name) => tableColumns.includes(name) && !/^(p|fisher_p|rank)$/.test(name)), "support", "size"]
  .filter((name, at, all) => all.indexOf(name) === at);
const axisName = (key) => (AXES.includes(state[key]) ? state[key] : kind.axes()[key]);

function drawScatter() {
  const [x, y] = ["x", "y"].map(axisName);
  const finite = selection.rows.filter((row) => Number.isFinite(row[x]) && Number.isFinite(row[y]));
  const isPaired = x.replace("first", "second") === y && x !== y;
  const valuesOf = (name) => (isPaired ? finite.flatMap((row) => [row[x], row[y]]) : finite.map((row) => row[name]));
  const [across, up] = [x, y].map((name) => axisFor(name, valuesOf(name)));
  const shown = thinned(finite, x, y, (row, grid) => across.cellOf(row[x], grid) * 1000 + up.cellOf(row[y], grid))
    .toSorted((a, b) => (a === selection.row) - (b === selection.row) || a.lift - b.lift);
  const marker = { size: shown.map((row) => (row === selection.row ? 17 : 8)), color: colour("accent"), opacity: 0.75, line: { width: 0.5, color: colour("soft") } };
  if (shown.some((row) => row.lift > 0)) {
    const colorbar = { title: { text: "Lift" }, thickness: 10, outlinewidth: 0 };
    Object.assign(marker, { color: shown.map((row) => row.lift || 0), colorscale: "Cividis", reversescale: colour("paper") === "#fff", colorbar, opacity: 1 });
  }
  const diagonal = { type: "line", xref: "paper", yref: "paper", x0: 0, y0: 0, x1: 1, y1: 1, layer: "below", line: { color: colour("edge"), dash: "dot", width: 1 } };
  const part = shown.length < finite.length ? ` Where they would overlap, the best stands for all: ${whole(shown.length)} are drawn.` : "";
  const lost = finite.length < selection.rows.length ? ` ${whole(selection.rows.length - finite.length)} have no finite value to draw.` : "";
  byId("scatter-hint").textContent = `Each dot is one ${data.noun}; choose it for its figures.${isPaired ? " Those above the line grew." : ""}${part}${lost}`;
  plot("scatter", [{
    type: "scatter", mode: "markers", cliponaxis: false, marker, hoverinfo: "text", hovertext: shown.map((row) => wrapped(plainSentence(row))),
    x: shown.map((row) => row[x]), y: shown.map((row) => row[y]), customdata: shown.map((row) => row.at),
  }], { xaxis: across.layout, yaxis: up.layout, shapes: isPaired ? [diagonal] : [] }, ({ customdata }) => chooseRow(rows[customdata]));
}

function addAxisChoice(key, text) {
  const choice = element("select", { id: `axis-${key}` }, ...AXES.map((name) => new Option(titleOf(name), name)));
  choice.addEventListener("input", () => change({ [key]: choice.value }));
  byId("axes").append(element("label", {}, text, choice));
  return () => (choice.value = axisName(key));
}

// The best rows, less those that only rearrange or extend another.
function networkRows() {
  const picked = [];
  const isInside = (small, large) => small.segment === large.segment && small.all.every((item) => large.all.includes(item));
  for (const row of selection.rows) {
    if (row.size < 2 || picked.some((other) => isInside(other, row) || isInside(row, other))) continue;
    if (picked.push(row) === (isNarrow() ? NETWORK.narrowRows : NETWORK.rows)) break;
  }
  return picked.map(strongerDirection);
}

// Plotly lays it out in layers: items, rows, and the items that those lead to. No two nodes overlap.
function drawNetwork() {
  const [shown, nodes, links] = [networkRows(), new Map(), []];
  const nodeFor = (key, node) => (nodes.has(key) || nodes.set(key, { at: nodes.size, ...node }), nodes.get(key).at);
  const longest = isNarrow() ? 17 : 48;
  const itemNode = (side, item) => nodeFor(`${side} ${item}`, {
    side, item, text: wrapped(nameOf(item)), label: nameOf(item).length > longest ? `${nameOf(item).slice(0, longest - 1)}…` : nameOf(item),
  });
  for (const row of shown) {
    const label = isNarrow() && row.right.length ? "" : percent(row.confidence ?? row.support);
    const own = nodeFor(`row ${row.at}`, { side: "row", row, label, text: wrapped(plainSentence(row)) });
    links.push(...row.left.map((item) => ({ row, source: itemNode("left", item), target: own, value: 1 / row.left.length })));
    links.push(...row.right.map((item) => ({ row, source: own, target: itemNode("right", item), value: 1 / row.right.length })));
  }
  const all = [...nodes.values()];
  const tallest = Math.max(0, ...tally(all, (node) => [node.side]).values());
  byId("network-hint").textContent = shown.length ? `Each orange node is one of the ${data.hasOwnOrder ? "first" : "best"} ${data.noun}s. ${kind.links}` : "There is no combination to draw.";
  byId("network").hidden = !shown.length;
  if (!shown.length) return;
  const hover = { hovertemplate: "%{customdata}<extra></extra>" };
  plot("network", [{
    type: "sankey", arrangement: "fixed", textfont: { color: colour("ink"), shadow: "none" },
    node: { ...hover, pad: 16, thickness: 16, line: { width: 0 }, label: all.map((node) => escaped(node.label)), customdata: all.map((node) => node.text), color: all.map((node) => colour(node.row ? "node" : "accent")) },
    link: { ...hover, arrowlen: 10, color: colour("pale"), customdata: links.map(({ row }) => wrapped(plainSentence(row))), ...Object.fromEntries(["source", "target", "value"].map((key) => [key, links.map((link) => link[key])])) },
  }], { height: 20 + 30 * tallest, margin: { l: 2, r: 2, t: 10, b: 10 } }, (point) => {
    const { row, item } = (point.source ? links : all)[point.pointNumber];
    return row ? chooseRow(row) : chooseItem(item);
  });
}

// The text above is on the screen before the charts are drawn.
setTimeout(() => {
  const charts = kind.charts ?? [...(byId("scatter") ? [drawScatter, addAxisChoice("x", "Across"), addAxisChoice("y", "Up")] : []), ...(byId("network") ? [drawNetwork] : [])];
  views.push(...charts);
  charts.forEach((draw) => draw());
  document.body.dataset.ready = "yes";
});
