// The commonest right sides of the best rows, against the left sides that lead to most of them.
const MATRIX = { rows: 10, columns: 7, among: 400 };

function drawMatrix() {
  const leftOf = (row) => `${row.segment}|${row.left}`;
  const commonest = (some, keyOf, count) => [...tally(some, (row) => [keyOf(row)])]
    .sort((a, b) => b[1] - a[1]).slice(0, count).map(([key]) => some.find((row) => keyOf(row) === key));
  const best = selection.rows.slice(0, MATRIX.among);
  const rightOf = (row) => String(row.right);
  const among = (some, chosen, keyOf) => some.filter((row) => chosen.some((own) => keyOf(own) === keyOf(row)));
  const inColumns = among(best, commonest(best, rightOf, MATRIX.columns), rightOf);
  const lines = commonest(inColumns, leftOf, MATRIX.rows);
  const columns = commonest(among(inColumns, lines, leftOf), rightOf, MATRIX.columns);
  const near = selection.rows.filter((row) => lines.some((line) => line.left[0] === row.left[0]));
  const cells = lines.map((line) => columns.map((column) => near.find((row) => row.right[0] === column.right[0]
    && rightOf(row) === rightOf(column) && leftOf(row) === leftOf(line))));
  const highest = Math.max(1.01, ...cells.flat().map((row) => row?.lift || 0));
  const shown = (row) => {
    const made = button(`row ${row.at}`, () => chooseRow(row), { title: plainSentence(row) }, percent(row.confidence));
    made.style.setProperty("--share", `${8 + 52 * Math.max(0, Math.log(row.lift || 1) / Math.log(highest))}%`);
    return made;
  };
  const header = (items, ...before) => element("th", {}, ...before, ...itemLinks(items, ", "));
  byId("matrix").replaceChildren(
    element("thead", {}, element("tr", {}, element("td"), ...columns.map((column) => header(column.right)))),
    element("tbody", {}, ...lines.map((line, at) => element("tr", {}, header(line.left, has("segment") ? `${segmentName(line.segment)}: ` : ""),
      ...cells[at].map((row) => element("td", {}, row ? shown(row) : ""))))),
  );
}

if (byId("matrix")) views.push(drawMatrix);
