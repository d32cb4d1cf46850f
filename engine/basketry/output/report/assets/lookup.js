// Why an item has no row here.
const heldRows = tally(rows, (row) => row.all);
const commonestFirst = data.labels.map((_, item) => item).sort((a, b) => data.counts[b] - data.counts[a]);
const OTHER_CONDITIONS = ["min_lift", "significance", "non_redundant", "antecedent", "consequent", "include", "kind", "min_length", "min_value"];

// In a few words for the list, and in full.
function standing(item) {
  const [count, total, held] = [data.counts[item], data.rowCounts[item], heldRows.get(item) ?? 0];
  const { floor, min_confidence: confidence } = data.thresholds;
  const inBaskets = count ? `is in ${counted(count, "basket")}` : "is in the data";
  if (held < total) return [counted(total), `has ${counted(total)}. The result is too large for one page, which holds ${held ? `the ${data.hasOwnOrder ? "first" : "best"} ${whole(held)}` : "none"} of them.`];
  if (total) return [counted(total), `has ${counted(total)}.`];
  if (count && count < floor) return ["too rare", `is too rare: it is in ${counted(count, "basket")}, and the threshold is ${whole(floor)}${has("status") ? " in the smaller part" : ""}.`];
  if (data.mined_from) return [`no ${data.noun}`, `${inBaskets}, but in none of the ${data.noun}s that were counted again.`];
  if (data.narrowed) return ["none kept", `${inBaskets}, but in none of the ${data.noun}s that were kept: ${data.narrowed.steps.join("; then ")}.`];
  if (data.noun === "finding") return ["no finding", `${inBaskets}, but in none of these findings. The command “partners” lists what goes with it.`];
  if (options.top && data.noun !== "partner" && data.total >= options.top) return [`not in the top ${whole(options.top)}`, `${inBaskets}, but in none of the top ${counted(options.top)}.`];
  if (options.of && data.noun === "partner") return ["not listed", `${inBaskets}. This result only has the partners of ${options.of.join(", ")}.`];
  const others = OTHER_CONDITIONS.filter((name) => name in options).map((name) => `--${name.replace("_", "-")}`);
  const unmet = [...(confidence ? [`the confidence floor of ${percent(confidence)}`] : []), ...(floor > 1 ? ["the least count"] : []), ...others];
  const note = confidence && !others.length ? `none at ${percent(confidence)}` : `no ${data.noun}`;
  return [note, `${inBaskets}, but has no ${data.noun}${unmet.length ? ` that meets ${new Intl.ListFormat("en").format(unmet)}` : ""}.`];
}

function nearestItems(text) {
  const pairsOf = (word) => new Set(Array.from(` ${word}`, (_, at) => ` ${word} `.slice(at, at + 2)));
  const pairs = [...pairsOf(folded(text.trim()))];
  const likeness = searchable.map((label) => pairs.filter((pair) => ` ${label}`.includes(pair)).length / pairs.length - label.length / 1000);
  return commonestFirst.filter((item) => likeness[item] > 0.55).sort((a, b) => likeness[b] - likeness[a]).slice(0, 3);
}

function unknown(text) {
  const nearest = nearestItems(text);
  const doubt = data.knowsAllItems ? "" : ` This result records only ${counted(data.labels.length, "item")}, so it may be a rare one.`;
  const excluded = options.exclude ? ` It may be one that was excluded: ${options.exclude.join(", ")}.` : "";
  return [`No item is named like “${text}”.${doubt}${excluded}`, ...(nearest.length ? [" Did you mean ", ...itemLinks(nearest, " or "), "?"] : [])];
}

function drawLookup() {
  const { item, matches } = selection;
  const sought = matches ? commonestFirst.filter((own) => matches.has(own)) : item === null ? [] : [item];
  const needsWords = (sought.length === 1 && heldRows.get(sought[0]) < data.rowCounts[sought[0]]) || !sought.some((own) => heldRows.has(own));
  const told = sought.slice(0, 3).flatMap((own) => [...itemLinks([own]), ` ${standing(own)[1]} `]);
  const lead = sought.length > 3 ? [`${counted(sought.length, "item")} match; the list below has them all. `] : [];
  byId("lookup").replaceChildren(...(matches?.size === 0 ? unknown(state.search) : needsWords ? [...lead, ...told] : []));
}

views.push(drawLookup);
