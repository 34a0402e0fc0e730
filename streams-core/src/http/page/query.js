// The box that queries a store.

import { html, note, request, show, table } from "./elements.js";

const PAGE = 20;
const form = document.getElementById("query");
let latest = 0;

export function offerStores(names) {
  const select = form.elements.store;
  if (names.join() !== [...select.options].map((option) => option.value).join()) {
    select.replaceChildren(...names.map((name) => html("option", {}, name)));
  }
  form.hidden = !names.length;
  if (form.hidden) show("results", note("No store is marked queryable."));
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { store, key, stale } = form.elements;
  ask(store.value, { limit: PAGE, stale: stale.checked, ...(key.value && { key: key.value }) });
});

async function ask(store, parameters) {
  const turn = ++latest;
  const content = await request(`stores/${encodeURIComponent(store)}?${new URLSearchParams(parameters)}`)
    .then(async (response) => present(JSON.parse(await response.text(), keepDigits), store, parameters))
    .catch((error) => note(error.message, "failure"));
  if (turn === latest) document.getElementById("results").replaceChildren(content);
}

/** JavaScript would round a 64-bit number. */
const keepDigits = (_, value, parsed) => (typeof value === "number" && parsed ? JSON.rawJSON(parsed.source) : value);

function present({ error, entries, next }, store, parameters) {
  if (error) return note(error, "failure");
  if (!entries.length && !next) return note("Nothing found.");
  const columns = ["key", "start", "end", "timestamp", "value", "partition"].filter((name) => name in (entries[0] ?? {}));
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const rows = entries.map((entry) => columns.map((column) => text(entry[column])));
  const more = html("button", { type: "button" }, "Next page");
  more.addEventListener("click", () => ask(store, { ...parameters, page: next }));
  return html("div", {}, table(columns, rows, { class: "figures" }), ...(next ? [more] : []));
}
