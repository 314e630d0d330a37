// What the pages share. Names enter the document only as text nodes, never as markup.
"use strict";

/** @typedef {"text"|"name"|"count"|"ns"|"percent"|"ratio"|"seconds"|"id"} Unit */
/** @typedef {{title: string, unit: Unit}} Column */
/** @typedef {Array<string|number|null>} Row */

const ROWS_AT_ONCE = 100;
const SVG_TAGS = new Set(["svg", "rect", "line", "text"]);

/** @returns {any} what the program put in the page */
function readData() {
  return JSON.parse(document.getElementById("data")?.textContent ?? "");
}

/**
 * @param {string} tag
 * @param {Record<string, string|number>} attributes
 * @param {...(Node|string)} children
 * @returns {any}
 */
function make(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, String(value));
  node.append(...children);
  return node;
}

/** @param {number} ns */
function duration(ns) {
  const units = ["ns", "µs", "ms", "s"];
  let unit = 0;
  for (; ns >= 999.5 && unit < units.length - 1; unit++) ns /= 1000;
  return `${ns >= 100 ? Math.round(ns) : Number(ns.toPrecision(3))} ${units[unit]}`;
}

/**
 * @param {string|number|null} value
 * @param {Unit} unit
 * @returns {string}
 */
function show(value, unit) {
  if (typeof value !== "number") return value ?? "–";
  switch (unit) {
    case "ns": return duration(value);
    case "percent": return `${value.toFixed(2)}%`;
    case "ratio": return value.toFixed(2);
    case "seconds": return `${(value / 1e9).toFixed(6)} s`;
    case "id": return String(value);
    default: return value.toLocaleString("en-US", { maximumFractionDigits: 0 });
  }
}

/** @param {string[][]} facts pairs of a label and a value */
function factList(facts) {
  return make("dl", {}, ...facts.map(([label, value]) =>
    make("div", {}, make("dt", {}, label), make("dd", {}, value))));
}

/**
 * @param {string} title
 * @param {string[][]} facts
 */
function startPage(title, facts) {
  document.title = title;
  document.body.append(make("header", {}, make("h1", {}, title), factList(facts)),
    make("div", { id: "tip", hidden: "" }));
}

/**
 * @param {string} title
 * @param {Node[]} controls
 * @param {...Node} content
 */
function card(title, controls, ...content) {
  return make("section", {},
    make("div", { class: "bar" }, make("h2", {}, title), ...controls), ...content);
}

/**
 * Shows a tip beside the pointer while it is over node.
 * @param {HTMLElement} node
 * @param {() => string} text
 */
function withTip(node, text) {
  const tip = /** @type {HTMLElement} */ (document.getElementById("tip"));
  node.onmousemove = event => {
    tip.textContent = text();
    tip.hidden = false;
    tip.style.left = "0";
    const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
    const below = event.clientY + 18 + tip.offsetHeight < innerHeight;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, room))}px`;
    tip.style.top = `${event.clientY + (below ? 18 : -8 - tip.offsetHeight)}px`;
  };
  node.onmouseleave = node.onmouseup = () => { tip.hidden = true; };
  return node;
}

/**
 * Text as it is typed, since C++ names are full of brackets; /.../ is a regular expression.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcher(query) {
  const words = query.trim();
  if (!/^\/.+\/$/.test(words)) return name => name.toLowerCase().includes(words.toLowerCase());
  try {
    const pattern = new RegExp(words.slice(1, -1));
    return name => pattern.test(name);
  } catch {
    return () => false;
  }
}

/** @param {string} id */
function searchBox(id) {
  return make("input", {
    id, type: "search", placeholder: "Search: text or /regex/", "aria-label": "Search",
  });
}

/** Sorts at a click on a heading, and shows its rows a hundred at a time. */
class Table {
  /**
   * @param {string} id
   * @param {Column[]} columns
   * @param {Row[]} rows
   * @param {(row: Row) => void} [pick] called at a click on a row
   */
  constructor(id, columns, rows, pick) {
    this.columns = columns;
    this.rows = rows;
    this.pick = pick;
    this.limit = ROWS_AT_ONCE;
    /** @type {(text: string) => boolean} */
    this.matches = () => true;
    /** @type {Row|undefined} */
    this.chosen = undefined;
    this.heads = columns.map((column, index) => {
      const head = make("th", { class: column.unit }, make("button", {}, column.title));
      head.onclick = () => this.sort(index);
      return head;
    });
    this.body = make("tbody");
    this.more = make("button", { class: "more" });
    this.more.onclick = () => { this.limit *= 4; this.draw(); };
    this.node = make("div", { class: "scroll" },
      make("table", { id, class: pick ? "pickable" : "" },
        make("thead", {}, make("tr", {}, ...this.heads)), this.body), this.more);
    this.draw();
  }

  /** @param {number} index */
  sort(index) {
    const textual = ["text", "name"].includes(this.columns[index].unit);
    const before = this.heads[index].getAttribute("aria-sort");
    const ascending = before ? before === "descending" : textual;
    const collator = new Intl.Collator("en", { numeric: true });
    for (const head of this.heads) head.removeAttribute("aria-sort");
    this.heads[index].setAttribute("aria-sort", ascending ? "ascending" : "descending");
    this.rows.sort((a, b) => (ascending ? 1 : -1) * (textual
      ? collator.compare(String(a[index]), String(b[index]))
      : Number(a[index]) - Number(b[index])));
    this.draw();
  }

  /** @param {(text: string) => boolean} matches */
  filter(matches) {
    this.matches = matches;
    this.draw();
  }

  draw() {
    const rows = this.rows.filter(row =>
      row.some(cell => typeof cell === "string" && this.matches(cell)) || this.matches(""));
    this.body.replaceChildren();
    for (const row of rows.slice(0, this.limit)) {
      const line = make("tr", { class: row === this.chosen ? "chosen" : "" },
        ...this.columns.map(({ unit }, i) => make("td", { class: unit }, show(row[i], unit))));
      line.onclick = () => this.pick?.(row);
      this.body.append(line);
    }
    this.more.hidden = rows.length <= this.limit;
    this.more.textContent = `Show more of ${show(rows.length, "count")} rows`;
  }
}
