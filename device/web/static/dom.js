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

// The heading of a column of numbers.
export const right = (name) => ({ name });

export function table(headings, rows, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const side = (i) => (typeof headings[i] === "object" ? ".number" : "");
  const names = headings.map((heading) => heading.name ?? heading);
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

// Links of which one may be current. Each option is its words, its changes to the address, and whether it is.
export const choice = (options) =>
  h(
    ".choice",
    options.map(([words, changes, isCurrent]) =>
      h("a", { href: link(changes), "aria-current": isCurrent && "true" }, words),
    ),
  );

// `linkOf` makes an address from the fields' values.
export function form(fields, words, linkOf) {
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = linkOf(...fields.map((field) => field.value));
  };
  return h("form", { onsubmit }, fields, h("button.button", words));
}

export const byId = (id) => document.getElementById(id);

// Scrolls only if little of the view's top can be seen, as on a phone or far down a list.
export function revealView() {
  const { top } = byId("view").getBoundingClientRect();
  if (top < 0 || top > 0.75 * innerHeight) byId("view").scrollIntoView();
}

export const isTyping = () =>
  [...document.querySelectorAll("form:focus-within input")].some((each) => each.value !== each.defaultValue);

// Leaves what has not changed, so that a selection stays. Otherwise the focus goes to the same control.
export function put(id, element) {
  const box = byId(id);
  if (box.firstChild?.isEqualNode(element)) return;
  const controls = () => [...box.querySelectorAll("a, button, input, select, summary")],
    nameOf = (control) => control.tagName + (control.ariaLabel ?? control.textContent);
  const old = document.activeElement,
    alike = () => controls().filter((control) => nameOf(control) === nameOf(old));
  const [index, rank] = [controls(), alike()].map((found) => found.indexOf(old));
  box.replaceChildren(element);
  if (index >= 0) (alike()[rank] ?? controls()[index] ?? controls().at(-1))?.focus({ preventScroll: true });
}

// Where the reader is lives in the address, so that Back undoes a zoom and any view can be bookmarked.
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const encode = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value != null));

export const link = (changes) => `#${encode({ ...place(), ...changes })}`;

export const linkTo = (values) => `#${encode(values)}`;
