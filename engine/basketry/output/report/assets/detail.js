// The card for one row: its sentence, its baskets two by two, and each figure with its meaning.
function twoByTwo({ count, leftCount, rightCount, baskets }) {
  const line = (tag, ...texts) => element("tr", {}, ...texts.map((text, at) => element(at ? tag : "th", { className: at ? "number" : "" }, text)));
  return element("table", {},
    line("th", data.next ? "Visit pairs" : "Baskets", "with the second", "without"),
    line("td", "with the first", whole(count), whole(leftCount - count)),
    line("td", "without", whole(rightCount - count), whole(baskets - leftCount - rightCount + count)));
}

function closeDetail() {
  change({ row: null });
  document.getElementsByName(byId("detail").opener)[0]?.focus({ preventScroll: true });
}

function drawDetail() {
  const { row } = selection;
  byId("detail").hidden = !row;
  if (!row) return byId("detail").replaceChildren();
  const isReverse = (other) => other.segment === row.segment && other.count === row.count && other !== row
    && String(other.left) === String(row.right) && String(other.right) === String(row.left);
  const reverse = data.next ? null : selection.rows.find(isReverse);
  const figures = data.figures.filter((name) => tableColumns.includes(name)).flatMap((name) => [
    element("dt", {}, `${titleOf(name)} ${figure(name, row[name])}`), element("dd", {}, data.meanings[name]),
  ]);
  byId("detail").replaceChildren(
    button("close", closeDetail, { ariaLabel: "Close" }, "✕"),
    element("p", { id: "chosen" }, ...sentence(row)),
    reverse ? element("p", {}, rowLink(reverse, `The other way round: ${percent(reverse.confidence)}`)) : "",
    row.leftCount === undefined ? "" : twoByTwo(row),
    element("dl", {}, ...figures),
  );
}

views.push(drawDetail);
addEventListener("keydown", ({ key }) => key === "Escape" && selection.row && closeDetail());
