// What the reader has chosen. It lives in the address, so Back, reload and a shared link keep it.
let state = {};
let lastChanged = null;
const views = [];

// A run of changes from one `source`, as when typing, is one step of the history.
function change(changes, source = null) {
  state = Object.fromEntries(Object.entries({ ...state, ...changes }).filter(([, value]) => value !== "" && value !== null));
  if (!state.item && !state.search) delete state.side;
  const isSameStep = source && source === lastChanged;
  lastChanged = source;
  redraw();
  // A notebook's frame has no address.
  if (location.protocol !== "about:") history[isSameStep ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(state)}`);
}

function restore() {
  state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  lastChanged = null;
  redraw();
}

function redraw() {
  const focused = document.activeElement;
  const around = focused.parentElement?.closest("[id]");
  const isDark = state.theme ? state.theme === "dark" : darkScheme.matches;
  document.documentElement.classList.toggle("dark", isDark);
  select();
  views.forEach((draw) => draw());
  if (!focused.isConnected) {
    const same = [...document.getElementsByName(focused.name)];
    (same.find((own) => around?.contains(own)) ?? same[0] ?? byId("chips").firstChild ?? byId("search")).focus({ preventScroll: true });
  }
}

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
darkScheme.addEventListener("change", redraw);
addEventListener("popstate", restore);

const chooseItem = (item) => change({ item: item === selection.item ? null : data.labels[item], search: null, row: null });

function chooseRow(row) {
  const opener = document.activeElement;
  change({ row: String(row.at) });
  byId("detail").opener = opener.name;
  byId("detail").focus({ preventScroll: true });
}
