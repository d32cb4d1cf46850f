// The sentences and the table. Labels only ever become text nodes.
const SENTENCES = 8;
const TABLE_STEP = 25;
const TITLES = { antecedent: "Baskets with", consequent: "also have", count: "Baskets" };
const order = { name: null, falling: true };
let tableRows = TABLE_STEP;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function itemLinks(items, lastJoint) {
  return items.flatMap((item, at) => {
    const className = item === selection.item ? "item chosen" : "item";
    const link = element("a", { className, href: "#" }, data.shown[item]);
    link.onclick = () => (choose(item), false);
    return at ? [at === items.length - 1 ? lastJoint : ", ", link] : [link];
  });
}

function sentence(row) {
  const baskets = element("small", {}, `(${whole(row.count)} basket${row.count === 1 ? "" : "s"})`);
  return [...("segment" in row ? [`${row.segment}: `] : []), ...kind.sentence(row), baskets];
}

// The best rows that each say something new: one that only rearranges or extends another is passed over.
function varied(count) {
  const picked = [];
  const inside = (small, large) => small.all.every((item) => large.all.includes(item));
  const combinations = selection.rows.filter((row) => row.all.length > 1);
  for (const row of combinations) {
    if (picked.length < count && !picked.some((other) => inside(other, row) || inside(row, other))) picked.push(row);
  }
  return picked;
}

function drawSentences() {
  const picked = data.asSentences ? selection.rows : varied(SENTENCES);
  const items = (picked.length ? picked : selection.rows.slice(0, SENTENCES)).map((row) => element("li", {}, ...sentence(row)));
  byId("sentences").replaceChildren(...(items.length ? items : [`No ${data.noun} matches.`]));
}

function sorted() {
  if (!order.name) return selection.rows;
  const isSet = sides.includes(order.name);
  const key = (row) => (isSet ? row[order.name].map((item) => data.labels[item].toLowerCase()).join("\0") : row[order.name]);
  const keyed = selection.rows.map((row) => [key(row), row]);
  keyed.sort(([a], [b]) => (order.falling ? -1 : 1) * ((a > b) - (a < b)));
  return keyed.map(([, row]) => row);
}

function heading(name) {
  const title = TITLES[name] || name[0].toUpperCase() + name.slice(1).replace("_", " ");
  const arrow = order.name !== name ? "" : order.falling ? " ▼" : " ▲";
  const button = element("button", { title: "Sort" }, title + arrow);
  button.onclick = () => {
    Object.assign(order, { name, falling: order.name === name ? !order.falling : !sides.includes(name) });
    drawTable();
  };
  return element("th", { className: sides.includes(name) ? "" : "number" }, button);
}

function cell(row, name) {
  if (sides.includes(name)) return element("td", {}, ...itemLinks(row[name], ", "));
  if (data.texts.includes(name)) return element("td", {}, row[name]);
  const format = { count: whole, baskets: whole, value: whole, support: percent, confidence: percent, change: percent }[name.replace(/^(first|second)_/, "")];
  return element("td", { className: "number" }, format ? format(row[name]) : rounded(row[name], 3));
}

function drawTable() {
  const shown = ["segment", "items", "antecedent", "consequent", "count", "support", "confidence", "lift", "leverage"];
  const left = ["antecedent_count", "consequent_count", ...(data.by === "conviction" ? [] : ["conviction"])];
  const columns = [...new Set([...shown, ...names])].filter((name) => names.includes(name) && !left.includes(name));
  const body = sorted().slice(0, tableRows).map((row) => element("tr", {}, ...columns.map((name) => cell(row, name))));
  byId("table").tHead.replaceChildren(element("tr", {}, ...columns.map(heading)));
  byId("table").tBodies[0].replaceChildren(...body);
  byId("more").hidden = tableRows >= selection.rows.length;
}

// The same CSV as basketry writes: a set is a JSON list, which no spreadsheet takes for a formula.
function download() {
  const set = (items) => `"${JSON.stringify(items.map((item) => data.labels[item])).replaceAll('"', '""')}"`;
  const text = (value) => `"${value.replace(/^[=+\-@'\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const plain = (row, name) => (data.texts.includes(name) ? text(row[name]) : String(row[name]).replace("Infinity", "inf"));
  const field = (row, name) => (sides.includes(name) ? set(row[name]) : plain(row, name));
  const lines = [names, ...sorted().map((row) => names.map((name) => field(row, name)))];
  const file = new Blob(["\ufeff", ...lines.map((line) => `${line.join(",")}\n`)], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: `${data.noun}s.csv` }).click();
}

if (byId("table")) {
  addView(drawSentences);
  addView(drawTable);
  byId("download").onclick = download;
  byId("more").onclick = () => {
    tableRows *= 4;
    drawTable();
  };
}
