// Builds the page from elements and text nodes. No string is ever read as markup, and the page's policy forbids it.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), value);
    else if (name === 'style') Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

/** Flattens lists, and drops what a condition left out. */
export const nodes = children => [children].flat(Infinity).filter(child => child != null && child !== false);

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export const card = (title, ...children) => h('section', {class: 'card'}, title ? h('h2', {}, title) : null, children);

export const muted = text => h('span', {class: 'muted'}, text);

export const code = text => h('code', {}, text);

export const badge = state => h('span', {class: `badge ${state}`}, state.replace('-', ' '));

/** Shows the random end of an xid: transactions of the same hour begin alike. */
export const xidLink = xid => h('a', {href: `#/transactions/${xid}`, title: xid}, code(`…${xid.slice(-12)}`));

export function table(headings, rows, ifEmpty) {
  if (!rows.length) return h('p', {class: 'muted last'}, ifEmpty);
  return h('table', {},
    h('thead', {}, h('tr', {}, headings.map(heading => h('th', {}, heading)))),
    h('tbody', {}, rows.map(row => h('tr', {}, row.map(cell => h('td', {}, cell))))));
}

/** Pairs of a name and a value; those with no value are left out. */
export const facts = pairs =>
  h('dl', {}, pairs.filter(([, value]) => value).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));

export const field = (label, attributes) => h('label', {}, label, h('input', {autocomplete: 'off', ...attributes}));

export const number = value => value.toLocaleString('en', {maximumFractionDigits: value < 10 ? 1 : 0});

export function duration(millis) {
  const seconds = Math.floor(millis / 1000);
  if (millis < 1000) return `${number(millis)} ms`;
  if (seconds < 60) return `${number(millis / 1000)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  if (seconds < 86400) return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
  return `${Math.floor(seconds / 86400)} d ${Math.floor(seconds / 3600) % 24} h`;
}

export const time = instant => h('time', {title: instant}, new Date(instant).toLocaleString('sv'));
