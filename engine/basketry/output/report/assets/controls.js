// The search box, the filters, and a chip for each choice in force.
const SLIDER_STEPS = 40;
const SIDE_NAMES = has("partner") ? ["as the item", "as the partner"] : ["on the “with” side", `on the “${titleOf("consequent").toLowerCase()}” side`];
const STATUS_NAMES = { new: "New", gone: "Gone", both: "In both parts" };

function bind(control, key) {
  const isTyped = control.tagName === "INPUT";
  control.addEventListener("input", () => change({ [key]: control.value }, isTyped ? control : null));
  views.push(() => control.value === (state[key] ?? "") || (control.value = state[key] ?? ""));
}

function offer(id, key, all, choices) {
  byId(id).append(new Option(all, ""));
  for (const [value, text] of choices) byId(id).append(new Option(text, value));
  byId(id).hidden = false;
  bind(byId(id), key);
}

// Each step of a slider takes about as many rows away.
function slider({ key, title, of }) {
  const values = Float64Array.from(rows, of).filter(Number.isFinite).sort();
  const at = (step) => values[Math.floor((step * (values.length - 1)) / SLIDER_STEPS)];
  const tidy = (value) => {
    const unit = 10 ** (Math.floor(Math.log10(Math.abs(value) || 1)) - 1);
    return Number((Math.floor(value / unit + 1e-9) * unit).toPrecision(2));
  };
  const steps = [...new Set(Array.from({ length: SLIDER_STEPS + 1 }, (_, step) => tidy(at(step))))];
  const range = element("input", { type: "range", min: 0, max: steps.length - 1, ariaLabel: `${title}, at least`, disabled: steps.length < 2 });
  range.addEventListener("input", () => change({ [key]: Number(range.value) ? String(steps[range.value]) : null }, range));
  views.push(() => (range.value = key in state ? Math.max(0, steps.findLastIndex((step) => step <= Number(state[key]))) : 0));
  return range;
}

function addFilter(filter) {
  const box = element("input", { id: `min-${filter.key}`, type: "number", step: "any", placeholder: "any" });
  bind(box, filter.key);
  const label = element("label", {}, `${filter.title}${filter.unit && ` in ${filter.unit}`} ≥`, box);
  byId("filters").append(element("div", { title: data.meanings[filter.name] }, label, slider(filter)));
}

function drawChips() {
  const texts = {
    item: selection.item !== null && nameOf(selection.item),
    ...Object.fromEntries(FILTERS.map(({ key, title, unit }) => [key, key in state && `${title} ≥ ${state[key]}${unit}`])),
  };
  const chips = Object.entries(texts).filter(([, text]) => text)
    .map(([key, text]) => button(`chip ${key}`, () => change({ [key]: null }), { title: "Remove this filter" }, `${text} ✕`));
  const nothing = Object.fromEntries(["item", "search", "segment", "status", "row", ...FILTERS.map(({ key }) => key)].map((key) => [key, null]));
  if (selection.isFiltered) chips.push(button("clear", () => change(nothing), { id: "clear" }, "Show all"));
  byId("chips").replaceChildren(...chips);
  byId("side").hidden = data.sides.length < 2 || !(state.item || state.search);
  const held = counted(rows.length) + (isCut ? " on this page" : "");
  byId("status").textContent = !data.total ? "" : selection.isFiltered ? `${whole(selection.rows.length)} of ${held}` : held;
}

bind(byId("search"), "search");
offer("side", "side", "on either side", [["left", SIDE_NAMES[0]], ["right", SIDE_NAMES[1]]]);
if (data.segments.length) offer("segment", "segment", "All segments", data.segments.map(([name]) => [name, segmentName(name)]));
if (has("status")) offer("change", "status", "New, gone or in both", Object.entries(STATUS_NAMES));
if (rows.length) FILTERS.forEach(addFilter);
views.push(drawChips);
byId("theme")?.addEventListener("click", () => change({ theme: document.documentElement.classList.contains("dark") ? "light" : "dark" }));
