// The rows, and the part of them that the reader has chosen. Every view draws from this.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const isRules = data.noun === "rule";
const names = Object.keys(data.columns);
const sides = isRules ? ["antecedent", "consequent"] : ["items"];
const rows = (data.columns.count || []).map((_, at) => {
  const cell = (name) => (sides.includes(name) ? data.columns[name][at] : Number(data.columns[name][at]));
  const row = Object.fromEntries(names.map((name) => [name, cell(name)]));
  row.all = sides.flatMap((side) => row[side]);
  return row;
});
const selection = { item: null, rows };
const views = [];

const whole = (number) => number.toLocaleString("en", { maximumFractionDigits: 0 });
const rounded = (number, digits) => number.toLocaleString("en", { maximumSignificantDigits: digits });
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
alphabetical.sort((a, b) => a.text.localeCompare(b.text, undefined, { numeric: true }));
byId("item").append(new Option("All items", ""));
alphabetical.forEach((option) => byId("item").append(option));
for (const id of ["search", "item", "side"]) byId(id).addEventListener("input", select);
byId("clear").addEventListener("click", () => {
  for (const id of ["search", "item", "side"]) byId(id).value = "";
  select();
});
select();
