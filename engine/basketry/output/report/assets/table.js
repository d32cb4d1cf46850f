// The table, and its download.
const TABLE_STEP = 25;
const UNSHOWN = /^(antecedent_count|consequent_count|item_count|partner_count|baskets|.*_label)$/;
const tableColumns = data.names.filter((name) => !UNSHOWN.test(name));
const collator = new Intl.Collator("en", { numeric: true });
let tableRows = TABLE_STEP;

const sideOf = (row, name) => [row.left, row.right][data.sideNames.indexOf(name)];
const textOf = (row, name) => sideOf(row, name)?.map(nameOf).join("\0") ?? row[name];

// A leading minus means from high to low.
function sorted() {
  const name = state.sort?.replace(/^-/, "");
  if (!tableColumns.includes(name)) return selection.rows;
  const sign = name === state.sort ? 1 : -1;
  let keys = selection.rows.map((row) => row[name]);
  if (!data.figures.includes(name)) {
    const texts = selection.rows.map((row) => textOf(row, name));
    const ranks = new Map([...new Set(texts)].sort(collator.compare).map((text, rank) => [text, rank]));
    keys = texts.map((text) => ranks.get(text));
  }
  keys = keys.map((key) => (Number.isNaN(key) ? Infinity : sign * key));
  return keys.map((_, at) => at).sort((a, b) => (keys[a] > keys[b]) - (keys[a] < keys[b])).map((at) => selection.rows[at]);
}

function heading(name) {
  const isFigure = data.figures.includes(name);
  const bestFirst = isFigure && !/^(p|fisher_p|rank|imbalance)$/.test(name) ? `-${name}` : name;
  const next = state.sort !== bestFirst ? bestFirst : bestFirst === name ? `-${name}` : name;
  const [arrow, ariaSort] = { [name]: [" ▲", "ascending"], [`-${name}`]: [" ▼", "descending"] }[state.sort] ?? ["", null];
  const sorter = button(`sort ${name}`, () => change({ sort: next }), { title: data.meanings[name] }, titleOf(name) + arrow);
  return element("th", { className: isFigure ? "number" : "", ariaSort }, sorter);
}

function cell(row, name) {
  if (data.sideNames.includes(name)) return element("td", { className: "set" }, ...itemLinks(sideOf(row, name), ", "));
  return data.figures.includes(name) ? element("td", { className: "number" }, figure(name, row[name])) : element("td", {}, name === "segment" ? segmentName(row.segment) : row[name]);
}

function drawTable() {
  const line = (row) => element("tr", { className: row === selection.row ? "chosen" : "" },
    ...tableColumns.map((name) => cell(row, name)), element("td", { className: "number" }, rowLink(row, "details")));
  byId("table").tHead.replaceChildren(element("tr", {}, ...tableColumns.map(heading), element("td")));
  byId("table").tBodies[0].replaceChildren(...sorted().slice(0, tableRows).map(line));
  byId("more").hidden = tableRows >= selection.rows.length;
}

// The same CSV as basketry writes: a set is a JSON list, which no spreadsheet takes for a formula.
function download() {
  const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
  const label = (item) => (data.hasIntegers ? data.labels[item] : JSON.stringify(data.labels[item]));
  const field = (row, name) => {
    if (!(name in data.columns)) return quoted(`[${sideOf(row, name).map(label)}]`);
    if (data.figures.includes(name)) return String(row[name]).replace("Infinity", "inf").replace("NaN", "nan");
    return /^-?\d+$/.test(row[name]) ? row[name] : quoted(row[name].replace(/^[=+\-@'\t\r]/, "'$&"));
  };
  const lines = sorted().map((row) => [...data.names.map((name) => field(row, name)), ...Object.values(data.marks)]);
  const file = new Blob(["\ufeff", [[...data.names, ...Object.keys(data.marks)], ...lines].join("\n"), "\n"], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: `${data.noun}s.csv` }).click();
}

if (byId("table")) {
  views.push(drawTable);
  byId("download").onclick = download;
  byId("more").onclick = () => {
    tableRows = Math.min(4 * tableRows, tableRows + 500);
    drawTable();
  };
}
