// Numbers and items as text. Labels only ever become text nodes.
const formatters = [{ maximumFractionDigits: 0 }, ...[1, 2, 3, 4, 5, 6].map((digits) => ({ maximumSignificantDigits: digits }))]
  .map((format) => new Intl.NumberFormat("en", format));
const whole = (number) => formatters[0].format(number);
const counted = (number, noun = data.noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const cents = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

function rounded(number, digits = 3) {
  if (Number.isNaN(number)) return "–";
  if (number && Math.abs(number) < 1e-4) return number.toExponential(1);
  return Math.abs(number) >= 1000 ? whole(number) : formatters[digits].format(number);
}

// More digits where rounding would turn "nearly all" into "all".
const percent = (share) => (Number.isNaN(share) ? "–" : `${rounded(100 * share, share > 0.9995 ? 6 : share > 0.99 ? 3 : 2)}%`);
const isShare = (name) => /^((first_|second_)?(support|confidence)|change)$/.test(name);

function figure(name, value) {
  if (name === "change") return (value > 0 ? "+" : "") + rounded(100 * value, 2);
  if (isShare(name)) return percent(value);
  if (name === "value") return cents.format(value);
  if (name === "p" || name === "fisher_p") return value ? rounded(value, 2) : "< 1e-300";
  return /(count|baskets|rank|size)$/.test(name) ? whole(value) : rounded(value);
}

const TITLES = { antecedent: "With", consequent: data.next ? "Next" : "Also", count: data.next ? "Visit pairs" : "Baskets", change: "Change in points", baskets: "Segment's baskets", size: "Items" };
const titleOf = (name) => TITLES[name] ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A control whose `name` is the same after a redraw, so that it can get the focus back.
const button = (name, onclick, properties, ...children) => element("button", { name, onclick, ...properties }, ...children);

function itemLinks(items, lastJoint = " and ") {
  return items.flatMap((item, at) => {
    const className = item === selection.item ? "item chosen" : "item";
    const text = items.length > 1 && nameOf(item).includes(",") ? `“${nameOf(item)}”` : nameOf(item);
    const link = element("a", { className, href: "#", name: `item ${item}` }, text);
    link.onclick = () => (chooseItem(item), false);
    return at ? [at === items.length - 1 ? lastJoint : ", ", link] : [link];
  });
}

const rowLink = (row, text) => button(`row ${row.at}`, () => chooseRow(row), { className: "link", title: "All its figures" }, text);

const segmentNames = new Map(data.shownSegments);
const segmentName = (segment) => segmentNames.get(segment) ?? segment;

function sentence(row) {
  const worth = has("value") ? [`Together they bring in ${figure("value", row.value)}. `] : [];
  return [...(has("segment") ? [element("b", {}, `${segmentName(row.segment)}: `)] : []), ...kind.sentence(row), ...worth];
}

const plainSentence = (row) => element("p", {}, ...sentence(row)).textContent.trim();
