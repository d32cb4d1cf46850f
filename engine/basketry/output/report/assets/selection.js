// The rows, and the part of them that the reader has chosen. Every view draws from this.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const names = Object.keys(data.columns);
const sides = data.sides;
const rows = (data.columns[sides[0]] || []).map((_, at) => {
  const row = {};
  for (const name of names) row[name] = [...sides, ...data.texts].includes(name) ? data.columns[name][at] : Number(data.columns[name][at]);
  row.count ??= row.first_count + row.second_count;
  row.support ??= row.first_support;
  row.all = sides.flatMap((side) => row[side]);
  return row;
});
const selection = { item: null, rows };
const views = [];

const formats = [{ maximumFractionDigits: 0 }, ...[1, 2, 3, 4, 5, 6].map((digits) => ({ maximumSignificantDigits: digits }))];
const formatters = formats.map((options) => new Intl.NumberFormat("en", options));
const whole = (number) => formatters[0].format(number);
const rounded = (number, digits) => formatters[digits].format(number);
// More digits where rounding would turn "nearly all" into "all".
const percent = (share) => `${rounded(100 * share, share > 0.9995 ? 6 : share > 0.99 ? 3 : 2)}%`;
const counted = (number) => `${whole(number)} ${data.noun}${number === 1 ? "" : "s"}`;

function select() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const matching = words.map((word) => data.labels.map((label) => label.toLowerCase().includes(word)));
  const item = byId("item").value === "" ? null : Number(byId("item").value);
  selection.item = item;
  selection.rows = rows.filter((row) => {
    const items = row[byId("side").value || "all"];
    return (item === null || items.includes(item)) && matching.every((hits) => items.some((i) => hits[i]));
  });
  const isAll = item === null && !words.length;
  byId("clear").hidden = isAll;
  byId("status").textContent = isAll ? counted(rows.length) : `${whole(selection.rows.length)} of ${counted(rows.length)}`;
  views.forEach((draw) => draw());
}

function choose(item) {
  byId("item").value = item === selection.item ? "" : item;
  select();
}

function addView(draw) {
  views.push(draw);
  draw();
}

const alphabetical = data.shown.map((label, item) => new Option(label, item));
const collator = new Intl.Collator(undefined, { numeric: true });
alphabetical.sort((a, b) => collator.compare(a.text, b.text));
byId("item").append(new Option("All items", ""));
alphabetical.forEach((option) => byId("item").append(option));
for (const id of ["search", "item", "side"]) byId(id).addEventListener("input", select);
byId("clear").addEventListener("click", () => {
  for (const id of ["search", "item", "side"]) byId(id).value = "";
  select();
});
select();
