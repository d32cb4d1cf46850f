// The lists of items and segments.
const ITEM_STEP = 14;
const SEGMENT_BARS = 24;
let itemBars = ITEM_STEP;

function bar(name, share, isChosen, onclick, label, note) {
  const made = button(name, onclick, { ariaPressed: isChosen }, element("span", {}, label), element("small", {}, note));
  made.style.setProperty("--share", `${100 * share}%`);
  return element("li", {}, made);
}

function drawItems() {
  const { item, matches, isFiltered } = selection;
  const inRows = tally(isFiltered ? selection.rows : [], (row) => row.all);
  const listed = commonestFirst.filter((own) => own !== item && (matches ? matches.has(own) : !isFiltered || inRows.has(own)));
  const shown = [...(item === null ? [] : [item]), ...listed].slice(0, itemBars);
  const highest = Math.max(1, ...shown.map((own) => data.counts[own]));
  byId("items").replaceChildren(...shown.map((own) => {
    const share = !data.counts[own] ? "" : data.next ? counted(data.counts[own], "basket") : percent(data.counts[own] / data.baskets);
    const rowsText = inRows.has(own) ? counted(inRows.get(own)) : data.rowCounts[own] && isFiltered ? `0 of ${standing(own)[0]}` : standing(own)[0];
    const note = [share, data.lengths ? "" : rowsText].filter(Boolean).join(" · ");
    return bar(`item ${own}`, data.counts[own] / highest, own === item, () => chooseItem(own), nameOf(own), note);
  }));
  byId("more-items").hidden = listed.length + (item !== null) <= itemBars;
}

function drawSegments() {
  const counts = selection.isFiltered ? [...tally(selection.rows, (row) => [row.segment])] : data.segments;
  const shown = counts.toSorted((a, b) => b[1] - a[1]).slice(0, SEGMENT_BARS);
  byId("segments").replaceChildren(...shown.map(([name, count]) => {
    const choose = () => change({ segment: name === state.segment ? null : name });
    return bar(`segment ${name}`, count / shown[0][1], name === state.segment, choose, segmentName(name), counted(count));
  }));
}

views.push(drawItems, ...(byId("segments") ? [drawSegments] : []));
byId("more-items").onclick = () => {
  itemBars *= 4;
  drawItems();
};
