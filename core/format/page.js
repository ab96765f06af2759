// The script of a page that has a profile: it zooms and searches the flame graph, and sorts the
// tables of functions. core/spec/generate.py turns it into page_js.inc.
// Names come from the measured program, so they only ever become text, never markup.
"use strict";

const MOST_FRAMES = 4000;
const NANOSECONDS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9 };

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function amount(count, unit) {
  if (unit !== "ns") return Math.round(count).toLocaleString("en");
  const [name, size] = Object.entries(NANOSECONDS).findLast(([, size]) => size <= count || size === 1);
  return `${Number((count / size).toPrecision(3))} ${name}`;
}

const percent = share => `${(100 * share).toFixed(1)}%`;

// Stacks by position, each after its parent. The whole is one more, at the end.
class Stacks {
  constructor(parents, counts) {
    const whole = (this.whole = parents.length);
    this.parents = parents.map(parent => (parent < 0 ? whole : parent));
    this.own = counts;
    this.width = Float64Array.from([...counts, 0]);
    this.left = new Float64Array(whole + 1);
    this.depth = new Uint16Array(whole + 1);
    for (let at = whole - 1; at >= 0; at--) this.width[this.parents[at]] += this.width[at];
    const filled = new Float64Array(whole + 1);
    this.parents.forEach((parent, at) => {
      this.left[at] = this.left[parent] + filled[parent];
      this.depth[at] = this.depth[parent] + 1;
      filled[parent] += this.width[at];
    });
  }

  // The stack itself, and those that lead to it.
  pathTo(at) {
    const path = [at];
    while (at !== this.whole) path.push((at = this.parents[at]));
    return path;
  }

  // Those that `focus` leads to, as far as they are wide enough to see.
  below(focus, pixels) {
    const inside = new Uint8Array(this.whole + 1);
    inside[focus] = 1;
    let narrowest = this.width[focus] / pixels;
    let found = [];
    this.parents.forEach((parent, at) => {
      if (!inside[parent] || !(this.width[at] > 0) || this.width[at] < narrowest) return;
      inside[at] = 1;
      found.push(at);
    });
    while (found.length > MOST_FRAMES) {
      narrowest *= 1.5;
      found = found.filter(at => this.width[at] >= narrowest);
    }
    return found;
  }

  // The share of the whole that is in or below a matching stack. Recursion counts once.
  shareOf(matches) {
    const covered = new Uint8Array(this.whole + 1);
    let count = 0;
    this.parents.forEach((parent, at) => {
      covered[at] = covered[parent] || matches(at);
      if (covered[at]) count += this.own[at];
    });
    return count / (this.width[this.whole] || 1);
  }
}

class Flame {
  constructor(figure) {
    const column = name => JSON.parse(figure.dataset[name]);
    this.unit = figure.dataset.unit;
    this.looks = column("looks").map(([name, detail, hue, strength]) => ({ name, detail, hue, strength }));
    this.functions = column("functions");
    const parents = column("parents");
    this.shown = this.new = new Stacks(parents, column("counts"));
    this.old = figure.dataset.oldCounts && new Stacks(parents, column("oldCounts"));
    this.focus = this.shown.whole;
    this.frames = figure.querySelector(".frames");
    this.status = element("output");
    this.readout = element("p", { className: "readout" });
    this.search = element("input", { type: "search", placeholder: "Search functions", ariaLabel: "Search functions" });
    this.reset = element("button", { textContent: "Reset zoom", onclick: () => this.zoom(this.shown.whole) });
    figure.prepend(element("div", { className: "controls" }, this.search, this.status, this.sideChooser(), this.reset));
    figure.querySelector("figcaption").before(this.readout);
    this.listen();
    this.draw();
  }

  // What is gone has no width in the new result, so a reader can ask for the old one's.
  sideChooser() {
    if (!this.old) return "";
    const choices = ["new", "old"].map(side => new Option(`Widths of the ${side} result`, side));
    const onchange = event => {
      this.shown = this[event.target.value];
      this.zoom(this.shown.width[this.focus] > 0 ? this.focus : this.shown.whole);
    };
    return element("select", { ariaLabel: "Widths", onchange }, ...choices);
  }

  listen() {
    this.frames.addEventListener("click", ({ target }) => "stack" in target && this.zoom(target.stack));
    this.frames.addEventListener("mouseover", ({ target }) => "stack" in target && this.describe(target.stack));
    this.frames.addEventListener("mouseleave", () => this.describe(this.focus));
    this.search.addEventListener("input", () => this.draw());
    document.addEventListener("keydown", ({ key }) => key === "Escape" && this.zoom(this.shown.whole));
  }

  lookOf(at) {
    return this.looks[this.functions[at]] ?? { name: "all", detail: "Click a frame to zoom.", hue: 0, strength: 0 };
  }

  describe(at) {
    const { name, detail } = this.lookOf(at);
    const count = side => amount(side.width[at], this.unit);
    const share = percent(this.shown.width[at] / (this.shown.width[this.shown.whole] || 1));
    const figures = this.old
      ? `${count(this.old)} to ${count(this.new)}`
      : `${count(this.new)}, ${share}; itself ${amount(this.new.own[at] ?? 0, this.unit)}`;
    this.readout.replaceChildren(element("b", {}, name), ` ${figures}`, element("span", {}, detail));
  }

  zoom(at) {
    this.focus = at;
    this.draw();
  }

  frameFor(at, left, width) {
    const { name, hue, strength } = this.lookOf(at);
    const frame = element("b", { stack: at, title: name }, width > 0.02 ? name : "");
    frame.style.cssText = `left:${100 * left}%;width:${100 * width}%;--depth:${this.shown.depth[at]};--hue:${hue};--strength:${strength}`;
    return frame;
  }

  draw() {
    const { shown, focus } = this;
    const place = at => (shown.left[at] - shown.left[focus]) / shown.width[focus];
    const frames = [
      ...shown.pathTo(focus).reverse().map(at => this.frameFor(at, 0, 1)),
      ...shown.below(focus, this.frames.clientWidth || 1000).map(at => this.frameFor(at, place(at), shown.width[at] / shown.width[focus])),
    ];
    for (const frame of frames) frame.classList.toggle("caller", shown.depth[frame.stack] < shown.depth[focus]);
    this.frames.style.setProperty("--depth", Math.max(...frames.map(frame => shown.depth[frame.stack])));
    this.frames.replaceChildren(...frames);
    this.reset.disabled = focus === shown.whole;
    this.markMatches(frames);
    this.describe(focus);
  }

  markMatches(frames) {
    const wanted = this.search.value.trim().toLowerCase();
    const matching = this.looks.map(({ name }) => wanted !== "" && name.toLowerCase().includes(wanted));
    const matches = at => matching[this.functions[at]] === true;
    for (const frame of frames) frame.classList.toggle("match", matches(frame.stack));
    this.frames.classList.toggle("searched", wanted !== "");
    const count = matching.filter(Boolean).length;
    this.status.value = wanted && `${amount(count)} function${count === 1 ? "" : "s"}, ${percent(this.shown.shareOf(matches))} with callees`;
    for (const table of tables) table.showOnly(wanted);
  }
}

// A figure as the page prints it: "1,234", "+5.0%", "1.2 ms", or for "3 to 5" the last.
function numberIn(text) {
  const [, digits, unit] = text.match(/([-+]?[\d,.]+) ?([a-z]*)%?$/) ?? [];
  return digits ? Number(digits.replaceAll(",", "")) * (NANOSECONDS[unit] ?? 1) : -Number.MAX_VALUE;
}

class Table {
  constructor(table) {
    [this.head, ...this.rows] = table.rows;
    this.names = [...this.head.cells].findIndex(cell => cell.textContent === "function");
    for (const cell of this.head.cells) {
      cell.replaceChildren(element("button", { onclick: () => this.sortBy(cell) }, cell.textContent));
    }
  }

  // Numbers begin with the largest, and a second click turns the order round.
  sortBy(heading) {
    const numeric = heading.style.textAlign === "right";
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
    for (const cell of this.head.cells) cell.ariaSort = null;
    heading.ariaSort = descending ? "descending" : "ascending";
    const keyOf = row => (numeric ? numberIn : String)(row.cells[heading.cellIndex].textContent);
    const keys = new Map(this.rows.map(row => [row, keyOf(row)]));
    const order = numeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    const sorted = [...this.rows].sort((a, b) => (descending ? -1 : 1) * order(keys.get(a), keys.get(b)));
    this.head.parentNode.append(...sorted);
  }

  showOnly(wanted) {
    for (const row of this.rows) row.hidden = !row.cells[this.names].textContent.toLowerCase().includes(wanted);
  }
}

const tables = [...document.querySelectorAll(".functions table")].map(table => new Table(table));
for (const figure of document.querySelectorAll(".flame")) new Flame(figure);
