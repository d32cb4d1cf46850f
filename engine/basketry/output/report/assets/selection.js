// The rows that the state selects. Every view, and the download, draws from these.
const selection = { item: null, matches: null, rows, row: null };
const FILTERS = [
  { name: "confidence", title: "Confidence", unit: "%", of: (row) => 100 * row.confidence },
  { name: "lift", title: "Lift", of: (row) => row.lift },
  { name: "change", key: "points", title: titleOf("change"), of: (row) => 100 * Math.abs(row.change) },
  { name: "value", title: "Value", of: (row) => row.value },
  { name: has("count") ? "count" : "first_count", key: "count", title: titleOf("count"), of: (row) => row.count },
  { name: "items", key: "size", title: "Items", of: (row) => row.size },
].filter(({ name }) => has(name)).map((filter) => ({ key: filter.name, unit: "", ...filter }));
const ROUNDING = 1e-12;
let searchable;

// The items whose own label or code holds every word.
function itemsMatching(text) {
  searchable ??= data.labels.map((label, item) => folded(`${label} ${data.codes[item] ?? ""}`));
  const words = folded(text).split(/\s+/).filter(Boolean);
  // One or two Latin letters are inside too many words, so they must start one.
  const tests = words.map((word) => (/^[a-z]{1,2}$/.test(word) ? (label) => new RegExp(`\\b${word}`).test(label) : (label) => label.includes(word)));
  return words.length ? new Set(searchable.flatMap((label, item) => (tests.every((isIn) => isIn(label)) ? [item] : []))) : null;
}

function select() {
  const item = data.labels.indexOf(state.item);
  const matches = itemsMatching(state.search ?? "");
  const side = ["left", "right"].includes(state.side) ? state.side : "all";
  const tests = FILTERS.filter(({ key }) => key in state).map(({ key, of }) => {
    const least = Number(state[key]);
    return (row) => of(row) >= least - Math.abs(least) * ROUNDING;
  });
  // With both, a row needs the chosen item on its side, and a match anywhere.
  if (item >= 0) tests.push((row) => row[side].includes(item));
  if (matches) tests.push((row) => row[item >= 0 ? "all" : side].some((own) => matches.has(own)));
  for (const name of ["segment", "status"]) if (name in state) tests.push((row) => row[name] === state[name]);
  const selected = tests.length ? rows.filter((row) => tests.every((passes) => passes(row))) : rows;
  const row = selected.includes(rows[state.row]) ? rows[state.row] : null;
  Object.assign(selection, { item: item >= 0 ? item : null, matches, rows: selected, row, isFiltered: tests.length > 0 });
}
