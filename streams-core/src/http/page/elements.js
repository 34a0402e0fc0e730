// Everything on the page is built here, from text nodes, so that nothing from a store can become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const note = (text, kind = "quiet") => html("p", { class: kind }, text);

export function table(headings, rows, attributes = {}) {
  const row = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  return html("table", attributes, ...(headings ? [row("th", headings)] : []), ...rows.map((cells) => row("td", cells)));
}

/** Leaves an unchanged panel alone, so that its text can be selected. */
export function show(id, content) {
  const panel = document.getElementById(id);
  if (panel.childNodes.length !== 1 || !panel.firstChild.isEqualNode(content)) panel.replaceChildren(content);
}

export const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const whole = new Intl.NumberFormat("en").format;

/** The address may hold a login, which `fetch` refuses. */
export const request = (path) =>
  fetch(new URL(path, location.origin + location.pathname), { signal: AbortSignal.timeout(15000) });
