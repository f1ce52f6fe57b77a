// Building elements. Strings always become text nodes, so nothing that a user typed can be markup.

export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) element[name] = value;
      else if (name === "style") Object.assign(element.style, value);
      else if (value != null && value !== false) element.setAttribute(name, value);
    }
  }
  element.append(...children.flat(Infinity).filter((child) => child));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const card = (title, ...children) => h("section.card", h("h3", title), children);

export const empty = (text) => h("p.empty", text);

// A heading that ends in ">" is of a column of numbers.
export function table(headings, rows, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const side = (i) => (headings[i].endsWith(">") ? ".number" : "");
  const names = headings.map((text) => text.replace(/>$/, ""));
  const line = (cells) =>
    h(
      "tr",
      cells.map((cell, i) => h(`td${side(i)}`, { "data-heading": names[i] }, cell)),
    );
  const head = h(
    "tr",
    names.map((name, i) => h(`th${side(i)}`, name)),
  );
  return h(".scroll", h("table", h("thead", head), h("tbody", rows.map(line))));
}

// Where the reader is lives in the address, so that Back undoes a zoom and any view can be bookmarked.
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

const encode = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));

export const link = (changes) => `#${encode({ ...place(), ...changes })}`;

export const linkTo = (values) => `#${encode(values)}`;

export async function api(name, values = {}) {
  // From the origin, since fetch refuses an address that was opened with a password in it.
  const address = new URL(`api/${name}?${encode(values)}`, location.origin + location.pathname);
  const response = await fetch(address, { signal: AbortSignal.timeout(20000) });
  if (response.ok) return response.json();
  const isJson = response.headers.get("content-type") === "application/json";
  const error = new Error(isJson ? (await response.json()).error : await response.text());
  throw Object.assign(error, { status: response.status });
}
