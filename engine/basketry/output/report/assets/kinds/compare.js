const compared = has("items") ? "support" : "confidence";
const CHANGE_BARS = 8;
const kind = {
  axes: () => ({ x: `first_${compared}`, y: `second_${compared}` }),
  sentence(row) {
    const [first, second] = ["first", "second"].map((part) => (Number.isNaN(row[`${part}_${compared}`]) ? "no such basket" : percent(row[`${part}_${compared}`])));
    const what = has("items") ? ["Baskets with ", ...itemLinks(row.left)] : ["Of baskets with ", ...itemLinks(row.left), ", those with ", ...itemLinks(row.right)];
    return [...what, `: ${first} in the first part, ${second} in the second${row.status === "both" ? "" : ` (${row.status})`}${row.p > SURE ? ", which may be chance" : ""}. `];
  },
};

function drawChanges() {
  const byChange = selection.rows.filter((row) => row.change).sort((a, b) => Math.abs(b.change) - Math.abs(a.change));
  for (const [id, sign] of [["rises", 1], ["falls", -1]]) {
    byId(id).replaceChildren(...byChange.filter((row) => sign * row.change > 0).slice(0, CHANGE_BARS).map((row) => {
      const label = [row.left, row.right].filter((side) => side.length).map((side) => side.map(nameOf).join(", ")).join(" → ");
      return bar(`row ${row.at}`, Math.abs(row.change / byChange[0].change), row === selection.row, () => chooseRow(row), label, `${sign > 0 ? "▲" : "▼"} ${rounded(Math.abs(100 * row.change), 2)} points`);
    }));
  }
}

if (byId("rises")) views.push(drawChanges);
