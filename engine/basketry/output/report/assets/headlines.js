// The first rows that each say something of their own, as sentences.
const HEADLINES = 8;
const [SURE, TELLING_LIFT] = [0.05, 1.1];

// Of the rules on the same items, the most confident.
function strongerDirection(row) {
  if (!has("confidence") || data.next || has("partner")) return row;
  const isSame = (other) => other.count === row.count && other.segment === row.segment && other.size === row.size && other.all.every((item) => row.all.includes(item));
  return selection.rows.filter(isSame).reduce((best, other) => (other.confidence > best.confidence ? other : best), row);
}

// No two share an item, but for one that was asked about. With many segments, each has its turn.
function distinctRows(count) {
  const isAskedAbout = (item) => item === selection.item || (selection.matches?.size === 1 && selection.matches.has(item));
  const sharedOf = (row) => (options.consequent ? row.left : options.antecedent ? row.right : row.all).filter((item) => !isAskedAbout(item));
  const telling = selection.rows.filter((row) => (has("status") ? row.p <= SURE : row.size > 1 && (!has("lift") || row.lift >= TELLING_LIFT)));
  const candidates = telling.length ? telling : selection.rows;
  const segments = new Set(candidates.map((row) => row.segment));
  const [picked, used] = [[], new Map([...segments].map((segment) => [segment, { items: new Set(), rows: 0 }]))];
  for (const row of candidates) {
    const own = used.get(row.segment);
    if (own.rows >= Math.ceil(count / segments.size) || sharedOf(row).some((item) => own.items.has(item))) continue;
    sharedOf(row).forEach((item) => own.items.add(item));
    own.rows += 1;
    if (picked.push(strongerDirection(row)) === count) break;
  }
  return [...new Set(picked)];
}

function drawHeadlines() {
  const picked = data.isListed && (!has("segment") || selection.isFiltered) ? selection.rows.slice(0, 100) : distinctRows(HEADLINES);
  const lines = kind.headlines?.() ?? picked.map((row) => [...sentence(row), rowLink(row, counted(row.count, data.next ? "visit pair" : "basket"))]);
  byId("sentences").replaceChildren(...lines.map((line) => element("li", {}, ...line)));
  const noMatch = `No ${data.noun}${isCut ? " on this page" : ""} matches.`;
  byId("nothing").textContent = lines.length ? "" : data.total ? noMatch : (data.advice ?? `There are no ${data.noun}s.`);
}

if (byId("sentences")) views.push(drawHeadlines);
