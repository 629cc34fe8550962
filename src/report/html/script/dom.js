// Builds elements. Strings only ever become text nodes, and the page's policy forbids every way of parsing markup.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

/**
 * `on…` attributes are listeners, and `--…` ones are style properties.
 * @template {HTMLElement | SVGElement} T
 * @param {T} node @param {Attributes} attributes @param {Content} content @returns {T}
 */
function fill(node, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, String(value));
    else node.setAttribute(name, String(value));
  }
  if (Array.isArray(content)) for (const part of content) fill(node, {}, part);
  else if (content) node.append(content);
  return node;
}

/** @param {string} name A tag and its classes, as in `p.note`. @param {Attributes} [attributes] @param {...Content} content */
function el(name, attributes = {}, ...content) {
  const [tag, ...classes] = name.split(".");
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, content);
}

/** @param {string} tag @param {Attributes} attributes @param {...Content} content */
function svg(tag, attributes, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/** @param {string} id @returns {HTMLElement} An element that the page always has. */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {...Content} content */
const small = (...content) => el("small", {}, content);

/** @param {...Content} content */
const note = (...content) => el("p.note", {}, content);

/** @param {Content} text @param {Content} content @param {boolean} [open] */
const folded = (text, content, open = false) => el("details", { open }, el("summary", {}, text), content);

/** @param {[Content, Content][]} terms */
function definitions(terms) {
  return el(
    "dl.definitions",
    {},
    terms.map(([term, text]) => [el("dt", {}, term), el("dd", {}, text)]),
  );
}

/**
 * A row's first cell heads it. Content that is already a cell is used as it is.
 * @param {Content[]} head @param {Content[][]} rows @param {string} [kind] @param {Content[]} [foot]
 */
function table(head, rows, kind, foot) {
  /** @param {Content} content @param {string} tag @param {string} [scope] */
  const cell = (content, tag, scope) =>
    content instanceof HTMLTableCellElement ? content : el(tag, { scope }, content);
  /** @param {Content[]} row */
  const line = (row) =>
    el(
      "tr",
      {},
      row.map((content, i) => (i ? cell(content, "td") : cell(content, "th", "row"))),
    );
  const heading = el(
    "thead",
    {},
    el(
      "tr",
      {},
      head.map((content) => cell(content, "th", "col")),
    ),
  );
  const parts = [heading, el("tbody", {}, rows.map(line)), foot && el("tfoot", {}, line(foot))];
  return el("div.scroll", {}, el("table", { class: kind }, parts));
}

/** A cell that knows its heading, for a narrow screen. @param {Content} content @param {Content} head @param {number} column */
function withHeading(content, head, column) {
  const cell = content instanceof HTMLTableCellElement ? content : el(column ? "td" : "th", { scope: !column && "row" }, content);
  const isPlot = head instanceof Element && head.classList.contains("plot");
  return fill(cell, { "data-heading": head instanceof Node ? !isPlot && head.textContent : `${head}` }, null);
}

/**
 * A table from its columns, less those that are `false`.
 * @template T
 * @param {T[]} rows @param {([Content, (row: T) => Content] | false)[]} columns @param {string} [kind]
 */
function columnTable(rows, columns, kind) {
  const shown = columns.filter((column) => column !== false);
  return table(
    shown.map(([head]) => head),
    rows.map((row) => shown.map(([head, cell], i) => withHeading(cell(row), head, i))),
    kind,
  );
}

/** @param {string} id @param {string} title @param {Content} gloss @param {Content} content @param {Content} [control] */
function section(id, title, gloss, content, control) {
  const header = el("header", {}, el("h2", {}, title), el("p", {}, gloss), control);
  return el("section", { id, tabindex: -1 }, header, content);
}

/**
 * @param {string} text @param {string} name @param {[value: string, text: string][]} options @param {string} chosen
 * @param {(value: string) => void} choose
 */
function picker(text, name, options, chosen, choose) {
  const choices = options.map(([value, shown]) => el("option", { value, selected: value === chosen }, shown));
  return el("label", {}, text, el("select", { name, onchange: (event) => choose(event.target.value) }, choices));
}

