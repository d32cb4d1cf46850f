// The data as rows. An item is its place in `data.labels`; `left` and `right` are a row's sides.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const options = data.options ?? {};
const has = (name) => data.names.includes(name);
const nameOf = (item) => data.shown[item] ?? data.labels[item];
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase().toLowerCase()
  .replace(/[øłđæœ]/g, (letter) => ({ ø: "o", ł: "l", đ: "d", æ: "ae", œ: "oe" })[letter]);

const rows = data.sides[0].map((left, at) => {
  const right = data.sides[1]?.[at] ?? [];
  return { at, left, right, all: [...new Set([...left, ...right])], size: left.length + right.length };
});
for (const [name, values] of Object.entries(data.columns)) {
  const isFigure = data.figures.includes(name);
  rows.forEach((row, at) => (row[name] = isFigure ? Number(values[at]) : values[at]));
}
for (const row of rows) {
  row.baskets ??= data.baskets;
  row.count ??= row.first_count + row.second_count;
  row.support ??= row.count / row.baskets;
  row.leftCount = row.antecedent_count ?? row.item_count;
  row.rightCount = row.consequent_count ?? row.partner_count;
}
const isCut = rows.length < data.total;

function tally(some, keysOf) {
  const counts = new Map();
  for (const row of some) for (const key of keysOf(row)) counts.set(key, (counts.get(key) ?? 0) + 1);
  return counts;
}
