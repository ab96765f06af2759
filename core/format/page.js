// The script of a page that has a profile: it zooms and searches the flame graph, shows a chosen
// function's callers and source, and sorts the tables of functions.
// core/spec/generate.py turns it into page_js.inc.
// Names come from the measured program, so they only ever become text, never markup.
"use strict";

const MOST_FRAMES = 4000;
const MOST_CALLERS = 8;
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

  widthOf(stacks) {
    return stacks.reduce((sum, at) => sum + this.width[at], 0);
  }

  shareOf(stacks) {
    return this.widthOf(stacks) / (this.width[this.whole] || 1);
  }

  // The stacks that match and are below no other that does, so that recursion counts once.
  outermost(matches) {
    const covered = new Uint8Array(this.whole + 1);
    const found = [];
    this.parents.forEach((parent, at) => {
      covered[at] = covered[parent] || matches(at);
      if (covered[at] && !covered[parent]) found.push(at);
    });
    return found;
  }
}

class Flame {
  constructor(figure, { onSearch, onChoose }) {
    const column = name => JSON.parse(figure.dataset[name]);
    Object.assign(this, { onSearch, onChoose, unit: figure.dataset.unit });
    this.looks = column("looks").map(([name, label, place, change, hue, strength]) => {
      return { name, label: label ?? name, place, detail: change ? `${place}; ${change}` : place, hue, strength };
    });
    this.functions = column("functions");
    const parents = column("parents");
    this.shown = this.new = new Stacks(parents, column("counts"));
    this.old = figure.dataset.oldCounts && new Stacks(parents, column("oldCounts"));
    this.focus = this.shown.whole;
    this.matching = [];
    this.frames = figure.querySelector(".frames");
    this.status = element("output");
    this.readout = element("p", { className: "readout" });
    this.search = element("input", { type: "search", size: 26, placeholder: "Function, module or file", ariaLabel: "Search functions" });
    this.reset = element("button", { textContent: "Reset zoom", onclick: () => this.zoom(this.shown.whole) });
    figure.prepend(element("div", { className: "controls" }, this.search, this.status, this.sideChooser(), this.reset));
    figure.querySelector(".window").before(this.readout);
    this.listen(figure);
    this.draw();
  }

  // What is gone has no width in the new result, so a reader can ask for the old one's.
  sideChooser() {
    if (!this.old) return "";
    const choices = ["new", "old"].map(side => new Option(`Widths of the ${side} result`, side));
    const onchange = event => {
      this.shown = this[event.target.value];
      this.find();
      this.zoom(this.shown.width[this.focus] > 0 ? this.focus : this.shown.whole);
    };
    return element("select", { ariaLabel: "Widths", onchange }, ...choices);
  }

  listen(figure) {
    const onFrame = (kind, act) => this.frames.addEventListener(kind, event => "stack" in event.target && act(event.target, event));
    onFrame("click", frame => this.choose(frame.stack));
    onFrame("mouseover", frame => this.describe(frame.stack));
    onFrame("focusin", frame => this.makeTabStop(frame));
    onFrame("keydown", (frame, event) => this.press(frame, event));
    this.frames.addEventListener("mouseleave", () => this.describe(this.focus));
    this.search.addEventListener("input", () => this.find());
    figure.addEventListener("keydown", ({ key }) => key === "Escape" && this.zoom(this.shown.whole));
  }

  // Tab stops at one frame of a graph, and the arrow keys go from there.
  makeTabStop(frame) {
    if (this.tabStop) this.tabStop.tabIndex = -1;
    this.tabStop = frame;
    frame.tabIndex = 0;
    this.describe(frame.stack);
  }

  press(frame, event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const { parents, depth, left, width } = this.shown;
    const at = frame.stack;
    const drawn = test => [...this.frames.children].filter(other => test(other.stack));
    const row = drawn(other => depth[other] === depth[at]).sort((a, b) => left[a.stack] - left[b.stack]);
    const actions = {
      ArrowUp: () => drawn(other => other === parents[at])[0]?.focus(),
      ArrowDown: () => drawn(other => parents[other] === at).sort((a, b) => width[b.stack] - width[a.stack])[0]?.focus(),
      ArrowLeft: () => row[row.indexOf(frame) - 1]?.focus(),
      ArrowRight: () => row[row.indexOf(frame) + 1]?.focus(),
      Enter: () => this.choose(at),
      " ": () => this.choose(at),
    };
    if (!(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  }

  lookOf(at) {
    const detail = "Click a frame to zoom and to see its source, or use the arrow keys and Enter.";
    return this.looks[this.functions[at]] ?? { name: "all", label: "all", detail, hue: 0, strength: 0 };
  }

  figuresOf(stacks) {
    const count = side => amount(side.widthOf(stacks), this.unit);
    return this.old ? `${count(this.old)} to ${count(this.new)}` : `${count(this.new)}, ${percent(this.new.shareOf(stacks))}`;
  }

  describe(at) {
    const { label, detail } = this.lookOf(at);
    const own = this.old ? "" : `; itself ${amount(this.new.own[at] ?? 0, this.unit)}`;
    this.readout.replaceChildren(element("b", {}, label), element("span", {}, ` ${this.figuresOf([at])}${own}`), element("small", {}, detail));
  }

  // Each function that calls the one at that position, with the stacks of those calls; widest first.
  callersOf(position) {
    const calls = this.new.outermost(at => this.functions[at] === position);
    const callers = new Map();
    for (const at of calls) {
      const caller = this.functions[this.new.parents[at]];
      if (!callers.has(caller)) callers.set(caller, []);
      callers.get(caller).push(at);
    }
    callers.delete(undefined);
    const size = ([, stacks]) => Math.max(this.new.widthOf(stacks), this.old?.widthOf(stacks) ?? 0);
    return [...callers].filter(size).sort((a, b) => size(b) - size(a));
  }

  choose(at) {
    this.zoom(at);
    if (at !== this.shown.whole) this.onChoose(this.functions[at]);
  }

  zoom(at) {
    this.focus = at;
    this.draw();
  }

  frameFor(at, left, width) {
    const { name, label, hue, strength } = this.lookOf(at);
    const frame = element("b", { stack: at, title: name, role: "button", tabIndex: -1 }, width > 0.02 ? label : "");
    frame.style.cssText = `left:${100 * left}%;width:${100 * width}%;--depth:${this.shown.depth[at]};--hue:${hue};--strength:${strength}`;
    return frame;
  }

  draw() {
    const { shown, focus } = this;
    const hadKeyboard = this.frames.contains(document.activeElement);
    const place = at => (shown.left[at] - shown.left[focus]) / shown.width[focus];
    const frames = [
      ...shown.pathTo(focus).reverse().map(at => this.frameFor(at, 0, 1)),
      ...shown.below(focus, this.frames.clientWidth || 1000).map(at => this.frameFor(at, place(at), shown.width[at] / shown.width[focus])),
    ];
    for (const frame of frames) frame.classList.toggle("caller", shown.depth[frame.stack] < shown.depth[focus]);
    this.frames.style.setProperty("--depth", Math.max(...frames.map(frame => shown.depth[frame.stack])));
    this.frames.replaceChildren(...frames);
    this.reset.disabled = focus === shown.whole;
    this.markMatches();
    this.makeTabStop(frames[shown.depth[focus]]);
    if (hadKeyboard) this.tabStop.focus();
  }

  markMatches() {
    for (const frame of this.frames.children) frame.classList.toggle("match", this.matching[this.functions[frame.stack]] === true);
  }

  // Of a place, folders are left out: every function of a project would match its name.
  find() {
    const wanted = this.search.value.trim().toLowerCase();
    const textOf = ({ name, place }) => `${name}\n${place.replace(/, .*\//, "\n")}`.toLowerCase();
    this.matching = this.looks.map(look => wanted !== "" && textOf(look).includes(wanted));
    this.frames.classList.toggle("searched", wanted !== "");
    this.markMatches();
    const count = this.matching.filter(Boolean).length;
    const share = this.shown.shareOf(this.shown.outermost(at => this.matching[this.functions[at]]));
    this.status.value = wanted && `${amount(count)} function${count === 1 ? "" : "s"}, ${percent(share)} with callees`;
    this.onSearch(position => wanted === "" || this.matching[position]);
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
    this.functions = JSON.parse(table.parentNode.dataset.functions);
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

  showOnly(isWanted) {
    this.rows.forEach((row, at) => (row.hidden = !isWanted(this.functions[at])));
  }

  linkNames(buttonFor) {
    const names = [...this.head.cells].findIndex(cell => cell.textContent === "function");
    this.rows.forEach(({ cells }, at) => cells[names].replaceChildren(buttonFor(this.functions[at], cells[names].textContent)));
  }
}

// One profile's section. A function goes by its position, in the graph, the table and the source.
class Profile {
  constructor(section) {
    const [figure, table] = [".flame", ".functions table"].map(selector => section.querySelector(selector));
    this.section = section;
    this.table = table && new Table(table);
    if (!figure) return;
    this.panel = element("div", { className: "chosen", tabIndex: -1 });
    figure.after(this.panel);
    this.flame = new Flame(figure, { onSearch: isWanted => this.table?.showOnly(isWanted), onChoose: position => this.show(position) });
    this.table?.linkNames((position, label) => this.buttonFor(position, label));
    if (this.table) this.show(this.table.functions[0]);
    for (const link of document.querySelectorAll(`a[href="#${section.id}"]`)) {
      link.addEventListener("click", () => this.show(Number(link.dataset.function)));
    }
  }

  buttonFor(position, label) {
    const onclick = () => {
      this.show(position);
      this.panel.focus({ preventScroll: true });
      this.panel.scrollIntoView({ block: "nearest" });
    };
    return element("button", { className: "link", onclick }, label);
  }

  callersOf(position) {
    const callers = this.flame.callersOf(position);
    if (!callers.length) return element("p", { className: "note" }, "No stack has a caller for it.");
    const itemFor = ([caller, stacks]) => element("li", {}, this.buttonFor(caller, this.flame.looks[caller].label), ` ${this.flame.figuresOf(stacks)}`);
    const rest = callers.length - MOST_CALLERS;
    const list = element("ul", {}, ...callers.slice(0, MOST_CALLERS).map(itemFor), rest > 0 ? element("li", {}, `and ${amount(rest)} more`) : "");
    return element("div", { className: "callers" }, element("p", { className: "note" }, "Called from, with its callees:"), list);
  }

  show(position) {
    const { name, label, detail } = this.flame.looks[position];
    const fullName = name === label ? "" : element("details", {}, element("summary", {}, "Full name"), element("p", {}, name));
    const source = this.section.querySelector(`template[data-function="${position}"]`)?.content.cloneNode(true);
    const listing = source ? element("div", { className: "source" }, source) : "";
    this.panel.replaceChildren(element("h3", {}, label), element("p", { className: "note" }, detail), fullName, this.callersOf(position), listing);
  }
}

for (const section of document.querySelectorAll(".profile")) new Profile(section);
