// What --why adds to the latency page: time by cause, and the places of the tail.

/** @typedef {{text: string, ns: number, culprits: Array<[string, number]>}} Line */
/**
 * A band of the JSON result. The typical calls and the tail have their stacks and their lines.
 * @typedef {{count: number, total_ns: number, low_ns: number, high_ns: number, faults: number,
 *   causes: Record<string, number>, stacks: Stacks, lines: Line[]}} Band
 */
/** @typedef {{all: Band, typical: Band, tail: Band, buckets: Array<Record<string, any>>}} Why */
/** @typedef {number[]} Times nanoseconds for each cause, in their order */

/** @type {Record<string, string>} */
const CAUSE_COLOURS = {
  running: "#f7a55e", irq: "#e9d84f", runqueue: "#7fcf8a", throttled: "#5fd0cd",
  io: "#62aef2", lock: "#f27d85", futex: "#f2a6dc", sleep: "#b5a5f7",
};
const MIXED_COLOUR = "#cfd3da";
const STRIP = { top: 4, height: 56, bottom: 22 };

/** @type {Array<{key: string, words: string, colour: string}>} */
const causes = [];

/** @param {string[][]} pairs of a key and its words */
function learnCauses(pairs) {
  causes.push(...pairs.map(([key, words]) => ({ key, words, colour: CAUSE_COLOURS[key] })));
}

/**
 * @param {Record<string, number>} byKey
 * @returns {Times}
 */
function timesOf(byKey) {
  return causes.map(({ key }) => byKey[key] ?? 0);
}

/** @param {number[]} numbers */
function sumOf(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

/**
 * Each bucket as [low, high, count, ...Times]. Calls without sums of their own only ran.
 * @param {Series} series
 */
function bucketsWithCauses(series) {
  const rows = new Map(series.buckets.map(([low, high, count]) => [low,
    [low, high, count, ...timesOf({ running: count * (low + high) / 2 })]]));
  for (const sums of series.why.buckets) {
    const row = rows.get(sums.low_ns);
    if (!row) continue;
    row[3] = Math.max(row[3] - sums.count * (row[0] + row[1]) / 2, 0);
    timesOf(sums.causes).forEach((ns, cause) => { row[3 + cause] += ns; });
  }
  return [...rows.values()];
}

/**
 * A box, divided from the bottom up by the causes' shares of the time.
 * @param {{x: number, y: number, width: number, height: number}} box
 * @param {Times} times
 */
function causeBoxes(box, times) {
  const total = sumOf(times);
  let y = box.y + box.height;
  return causes.flatMap(({ key, colour }, cause) => {
    const height = box.height * times[cause] / total;
    if (!(height > 0)) return [];
    y -= height;
    return make("rect", { ...box, y, height, fill: colour, "data-cause": key });
  });
}

/**
 * Lines for a tip, the largest share first.
 * @param {Times} times
 */
function causeShares(times) {
  const total = sumOf(times);
  return times.map((ns, cause) => ({ share: 100 * ns / total, words: causes[cause].words }))
    .filter(({ share }) => share >= 0.05).sort((a, b) => b.share - a.share)
    .map(({ share, words }) => `\n${share.toFixed(1).padStart(5)}% ${words}`).join("");
}

/**
 * Columns of full height, so that the causes of a few calls show as well as those of millions.
 * @param {string} id
 * @param {number} width
 * @param {Array<{left: number, right: number, times: Times, title: string}>} columns
 */
function causeStrip(id, width, columns) {
  const svg = make("svg",
    { id, role: "img", viewBox: `0 0 ${width} ${STRIP.top + STRIP.height + STRIP.bottom}` },
    ...["time by", "cause"].map((word, line) => make("text",
      { x: PLOT.left - 8, y: STRIP.top + STRIP.height / 2 - 3 + 13 * line, "text-anchor": "end" },
      word)));
  for (const { left, right, times, title } of columns) {
    const box =
      { x: left, y: STRIP.top, width: Math.max(right - left - 1, 1), height: STRIP.height };
    svg.append(...causeBoxes(box, times),
      withTip(make("rect", { class: "reach", ...box }), () => title + causeShares(times)));
  }
  return svg;
}

/**
 * Underlines the typical calls and the tail.
 * @param {SVGElement} strip
 * @param {Why} why
 * @param {Scale} x
 */
function markBands(strip, why, x) {
  const y = STRIP.top + STRIP.height + 5;
  for (const name of /** @type {const} */ (["typical", "tail"])) {
    if (!why[name].count) continue;
    const x1 = x(why[name].low_ns), x2 = Math.max(x(why[name].high_ns), x1 + 2);
    strip.append(make("line", { class: "band", x1, x2, y1: y, y2: y }),
      make("text", { x: (x1 + x2) / 2, y: y + 13, "text-anchor": "middle" }, name));
  }
}

/** @param {{words: string, colour: string}} cause */
function causeLabel({ words, colour }) {
  const swatch = make("span", { class: "swatch" });
  swatch.style.background = colour;
  return make("span", {}, swatch, words);
}

/** @param {Band} band */
function causeLegend(band) {
  return make("span", { class: "legend faint" },
    ...causes.filter(({ key }) => band.causes[key]).map(causeLabel));
}

/**
 * A cause's time per call, its share, and that as a bar.
 * @param {Band} band
 * @param {{key: string, colour: string}} cause
 */
function causeCells(band, { key, colour }) {
  const ns = band.causes[key], share = 100 * ns / band.total_ns, bar = make("div");
  if (!ns) return [make("td"), make("td"), make("td", { class: "share" })];
  Object.assign(bar.style, { width: `${share}%`, background: colour });
  return [make("td", {}, duration(ns / band.count)), make("td", {}, `${share.toFixed(0)}%`),
    make("td", { class: "share" }, bar)];
}

/** @param {Why} why */
function causesCard({ typical, tail }) {
  const bands = [typical, tail];
  /** @type {(label: Node|string, cells: (band: Band) => Node[]) => Node} */
  const row = (label, cells) =>
    make("tr", {}, make("td", { class: "label" }, label), ...bands.flatMap(cells));
  /** @type {(label: string, text: (band: Band) => string) => Node} */
  const figure = (label, text) =>
    row(label, band => [make("td", {}, text(band)), make("td", { colspan: 2 })]);
  const head = make("tr", {}, make("th"),
    ...["typical", "tail"].flatMap(name => [make("th", {}, name), make("th", { colspan: 2 })]));
  const body = make("tbody", {}, figure("calls", band => show(band.count, "count")),
    figure("duration", band => band.count ? duration(band.total_ns / band.count) : ""),
    ...causes.filter(({ key }) => typical.causes[key] || tail.causes[key])
      .map(cause => row(causeLabel(cause), band => causeCells(band, cause))));
  if (typical.faults || tail.faults)
    body.append(figure("page faults",
      band => band.faults ? String(Number((band.faults / band.count).toPrecision(3))) : ""));
  return card("Where the time went, per call", [], make("div", { class: "scroll" },
    make("table", { id: "causes" }, make("thead", {}, head), body)));
}

/** A band's time on the wall clock. A frame has its main cause's colour, paler if it has others. */
class CauseGraph extends FlameGraph {
  /**
   * @param {string} id
   * @param {Band} band
   */
  constructor(id, band) {
    super(id, band.stacks);
    this.band = band;
    /** @type {Map<Frame, Times>} */
    this.times = new Map();
    // Time is spent running, unless a frame such as "[sleep]" above it says otherwise.
    /** @type {Map<Frame|undefined, number>} */
    const causeOf = new Map();
    for (const frame of this.frames) {
      const named = causes.findIndex(({ key }) => frame.name === `[${key}]`);
      const cause = causeOf.get(frame.parent) || Math.max(named, 0);
      causeOf.set(frame, cause);
      this.times.set(frame, causes.map((_, index) => index === cause ? frame.self : 0));
    }
    for (const frame of [...this.frames].reverse()) {
      const sums = frame.parent && this.timesIn(frame.parent);
      if (sums) this.timesIn(frame).forEach((ns, cause) => { sums[cause] += ns; });
    }
  }

  /** @param {Frame} frame */
  timesIn(frame) {
    return /** @type {Times} */ (this.times.get(frame));
  }

  /** @param {Frame} frame */
  colour(frame) {
    const times = this.timesIn(frame), most = Math.max(...times);
    const { colour } = causes[times.indexOf(most)];
    const strength = Math.round(Math.max(200 * most / frame.total - 100, 0));
    return strength < 100 ? `color-mix(in srgb, ${colour} ${strength}%, ${MIXED_COLOUR})` : colour;
  }

  /** @param {Frame} frame */
  describe(frame) {
    return `${frame.name}\n${duration(frame.total / this.band.count)} per call, `
      + `${show(100 * frame.total / this.root.total, "percent")} of the time`
      + causeShares(this.timesIn(frame));
  }
}

/**
 * @param {string} title
 * @param {CauseGraph} graph
 */
function graphPanel(title, graph) {
  const { count, low_ns: low, high_ns: high } = graph.band;
  const range = count ? ` of ${duration(low)} to ${duration(high)}` : "";
  return make("div", {},
    make("h3", {}, `${title} `, make("span", { class: "faint" }, callCount(count) + range)),
    graph.node);
}

/**
 * A line's culprits, each with its share of the total if it has only a part of the line.
 * @param {Line} line
 * @param {number} total
 */
function culpritsOf(line, total) {
  return line.culprits.map(([text, ns]) =>
    ns < line.ns ? `${text}: ${(100 * ns / total).toFixed(0)}%` : text);
}

/**
 * The places of one slow call, as text.
 * @param {Record<string, any>} call
 */
function placesOfCall(call) {
  /** @type {Line[]} */
  const lines = call.lines.slice(0, 5);
  return lines.flatMap(line => [`${duration(line.ns)} ${line.text}`,
    ...culpritsOf(line, call.duration_ns).map(text => `  ${text}`)]).join("\n");
}

/** @param {Band} tail */
function placesCard(tail) {
  return card("The tail's time, by place", [], new Table("places", [
    { title: "share", unit: "percent" }, { title: "per call", unit: "ns" },
    { title: "place", unit: "text" }, { title: "ended by", unit: "text" },
  ], tail.lines.map(line => [100 * line.ns / tail.total_ns, line.ns / tail.count, line.text,
    culpritsOf(line, tail.total_ns).join("\n")])).node);
}

/**
 * @param {Why} why
 * @param {HTMLElement} main
 */
function showWhy(why, main) {
  const typical = new CauseGraph("typical", why.typical), tail = new CauseGraph("tail", why.tail);
  const graphs = [typical, tail], search = searchBox("find");
  search.oninput = () =>
    graphs.forEach(graph => graph.search(search.value.trim() ? matcher(search.value) : null));
  main.append(causesCard(why), ...why.tail.count ? [placesCard(why.tail)] : [],
    card("Stacks, by time on the wall clock", [causeLegend(why.all), search, resetButton(graphs)],
      make("div", { class: "beside" },
        graphPanel("Typical", typical), graphPanel("Tail", tail))));
  graphs.forEach(graph => graph.draw());
}
