// The series of a latency result: distribution, percentiles, heat map and slowest calls.

/**
 * A series of the JSON result, with its label and the [column, row, count] of its heat map.
 * @typedef {Record<string, any> & {label: string, buckets: number[][], heat?: number[][]}} Series
 */
/** @typedef {{times: number[], durations: number[], limit: number}} Axes edges of the heat cells */
/** @typedef {(value: number) => number} Scale from a value to a position */

const PLOT = { left: 64, right: 24, top: 34, bottom: 24, height: 270 };
const FLOOR = PLOT.height - PLOT.bottom;
const MOST_COLUMNS = 130;
const TIMES = [["total", "total_ns"], ["avg", "avg_ns"], ["min", "min_ns"], ["p50", "p50_ns"],
  ["p90", "p90_ns"], ["p99", "p99_ns"], ["p99.9", "p999_ns"], ["max", "max_ns"]];

/**
 * @param {number} low
 * @param {number} high
 * @param {number} from where low goes
 * @param {number} to where high goes
 * @returns {Scale}
 */
function linearScale(low, high, from, to) {
  return value => from + (to - from) * (value - low) / (high - low || 1);
}

/** @type {typeof linearScale} */
function logScale(low, high, from, to) {
  /** @type {Scale} */
  const log = value => Math.log(Math.max(value, 0.5));
  const scale = linearScale(log(low), log(high), from, to);
  return value => scale(log(value));
}

/**
 * Round whole values from low to high.
 * @param {number} low
 * @param {number} high
 * @returns {number[]}
 */
function linearTicks(low, high) {
  const power = 10 ** Math.floor(Math.log10(Math.max((high - low) / 6, 1)));
  const step = power * ([1, 2, 5].find(factor => (high - low) / (factor * power) <= 6) ?? 10);
  const ticks = [];
  for (let value = Math.ceil(low / step) * step; value <= high; value += step) ticks.push(value);
  return ticks;
}

/** @type {typeof linearTicks} */
function logTicks(low, high) {
  if (high < low * 8) return linearTicks(low, high);
  const ticks = [];
  for (let power = 1; power <= high; power *= 10)
    ticks.push(...(high > low * 3000 ? [power] : [power, 2 * power, 5 * power]));
  return ticks.filter(value => value >= low && value <= high);
}

/**
 * An empty chart with its grid.
 * @param {string} id
 * @param {number} width
 * @param {Array<[number, string]>} across positions and labels
 * @param {Array<[number, string]>} up
 */
function chart(id, width, across, up) {
  const svg = make("svg", { id, role: "img", viewBox: `0 0 ${width} ${PLOT.height}` });
  for (const [y, label] of up)
    svg.append(make("line", { class: "grid", x1: PLOT.left, x2: width - PLOT.right, y1: y, y2: y }),
      make("text", { x: PLOT.left - 8, y: y + 4, "text-anchor": "end" }, label));
  for (const [x, label] of across)
    svg.append(make("line", { class: "grid", x1: x, x2: x, y1: FLOOR, y2: FLOOR + 5 }),
      make("text", { x, y: FLOOR + 18, "text-anchor": "middle" }, label));
  return svg;
}

/**
 * Shares the calls out among columns of equal width on a logarithmic axis. The buckets themselves
 * double in width at each power of two, which would draw a false peak there.
 * @param {number[][]} buckets [low, high, count], and any more amounts to share out
 * @returns {number[][]} the same of each column
 */
function evenColumns(buckets) {
  /** @type {Scale} */
  const octave = ns => Math.log2(Math.max(ns, 0.5));
  const first = octave(buckets[0][0]), span = octave(buckets[buckets.length - 1][1]) - first;
  const step = Math.max(span / MOST_COLUMNS, 1 / 64);
  /** @type {Map<number, number[]>} */
  const sums = new Map();
  for (const [low, high, ...amounts] of buckets) {
    const from = (octave(low) - first) / step, to = (octave(high) - first) / step;
    for (let column = Math.floor(from); column < to - 1e-9; column++) {
      const part = (Math.min(column + 1, to) - Math.max(column, from)) / (to - from);
      const before = sums.get(column) ?? [];
      sums.set(column, amounts.map((amount, i) => (before[i] ?? 0) + amount * part));
    }
  }
  return [...sums].map(([column, amounts]) =>
    [2 ** (first + column * step), 2 ** (first + (column + 1) * step), ...amounts]);
}

/**
 * @param {Series} series
 * @param {number} width
 * @param {boolean} logCounts
 * @returns {Node[]}
 */
function distribution(series, width, logCounts) {
  const columns = evenColumns(series.why ? bucketsWithCauses(series) : series.buckets);
  const most = Math.max(1, ...columns.map(each => each[2]));
  const low = columns[0][0] / 1.1, high = columns[columns.length - 1][1] * 1.1;
  const x = logScale(low, high, PLOT.left, width - PLOT.right);
  const y = (logCounts ? logScale : linearScale)(0, most, FLOOR, PLOT.top);
  const counts = logCounts ? logTicks(1, most) : linearTicks(0, most);
  const svg = chart("distribution", width, logTicks(low, high).map(ns => [x(ns), duration(ns)]),
    counts.map(count => [y(count), count.toLocaleString("en-US", { notation: "compact" })]));
  for (const [from, to, count, ...times] of columns) {
    // A single slow call among millions is what the reader is looking for: keep it visible.
    const place = { x: x(from), width: Math.max(x(to) - x(from) - 1, 1) };
    const height = Math.max(FLOOR - y(count), 2);
    const box = { ...place, y: FLOOR - height, height };
    svg.append(...series.why ? causeBoxes(box, times) : [make("rect", { class: "column", ...box })],
      withTip(make("rect", { class: "reach", ...place, y: PLOT.top, height: FLOOR - PLOT.top }),
        () => `${duration(from)} to ${duration(to)}\n${show(100 * count / series.count, "percent")}`
          + ` of the calls, about ${show(Math.max(count, 1), "count")}${causeShares(times)}`));
  }
  for (const [index, name] of ["p50", "p90", "p99"].entries()) {
    const at = x(series[`${name}_ns`]), top = 9 + 11 * index;
    svg.append(make("line", { class: "marker", x1: at, x2: at, y1: top - 8, y2: FLOOR }),
      make("text", { class: "marker", x: at + 4, y: top }, name));
  }
  if (!series.why) return [svg];
  const strip = causeStrip("shares", width, columns.map(([from, to, , ...times]) =>
    ({ left: x(from), right: x(to), times, title: `${duration(from)} to ${duration(to)}` })));
  markBands(strip, series.why, x);
  return [svg, strip];
}

/** @param {number} count */
function callCount(count) {
  return `${show(count, "count")} ${count === 1 ? "call" : "calls"}`;
}

/** @param {number} heat from 0 to 1 */
function heatColour(heat) {
  return `color-mix(in oklch, var(--hot) ${Math.round(100 * heat)}%, var(--cold))`;
}

/**
 * @param {Series} series
 * @param {Axes} axes
 * @param {number} width
 */
function heatCard(series, { times, durations }, width) {
  const cells = series.heat ?? [];
  const rows = cells.map(cell => cell[1]), most = Math.max(...cells.map(cell => cell[2]));
  const low = durations[Math.max(Math.min(...rows) - 1, 0)];
  const high = durations[Math.min(Math.max(...rows) + 2, durations.length - 1)];
  const end = times[times.length - 1], heat = logScale(1, most, 0, 1);
  const x = linearScale(0, end, PLOT.left, width - PLOT.right), y = logScale(low, high, FLOOR, 8);
  const svg = chart("heat", width, linearTicks(0, end).map(ns => [x(ns), ns ? duration(ns) : "0"]),
    logTicks(low, high).map(ns => [y(ns), duration(ns)]));
  for (const [column, row, count] of cells) {
    const [from, to] = times.slice(column), [bottom, top] = durations.slice(row);
    svg.append(withTip(make("rect", {
      x: x(from), y: y(top), width: Math.max(x(to) - x(from), 1), height: y(bottom) - y(top),
      fill: heatColour(heat(count)), "shape-rendering": "crispEdges", "data-count": count,
    }), () => `${duration(from)} to ${duration(to)} into the run\n`
      + `${callCount(count)} of ${duration(bottom)} to ${duration(top)}`));
  }
  const ramp = make("span");
  ramp.style.cssText = "width: 120px; height: 10px; background: "
    + `linear-gradient(to right, ${[0, 0.5, 1].map(heatColour)})`;
  /** @type {Array<Record<string, number>>} */
  const causes = series.heat_causes ?? [];
  const strips = causes.map((each, column) => {
    const [from, to] = times.slice(column), title = `${duration(from)} to ${duration(to)}`;
    return { left: x(from), right: x(to), times: timesOf(each), title: `${title} into the run` };
  });
  return card("Over time", [make("span", { class: "faint" }, "1"), ramp,
    make("span", { class: "faint" }, callCount(most))],
  svg, ...strips.length ? [causeStrip("history", width, strips)] : []);
}

/** @typedef {Record<string, any>} SlowCall */

/**
 * The kernel's frames and then the user's. Of a user function, "stack" has both already.
 * @param {SlowCall} call
 */
function stackOf({ stack, user_stack: userStack = [] }) {
  const own = stack.join("\n"), user = userStack.join("\n");
  return `\n${own}`.endsWith(`\n${user}`) ? own : [...stack, ...userStack].join("\n");
}

/**
 * A column is left out if no call has its key.
 * @type {Array<Column & {key: string, cell?: (call: SlowCall) => string}>}
 */
const SLOW_COLUMNS = [
  { title: "name", unit: "text", key: "name" },
  { title: "duration", unit: "ns", key: "duration_ns" },
  { title: "state", unit: "text", key: "unfinished",
    cell: call => call.unfinished ? "unfinished" : "" },
  { title: "began", unit: "seconds", key: "time_ns" },
  { title: "wall time", unit: "text", key: "wall_time",
    cell: call => (call.wall_time ?? "").replace(/T(.{12})\d*/, "\n$1\n") },
  { title: "CPU", unit: "id", key: "cpu" },
  { title: "pid", unit: "id", key: "pid" },
  { title: "tid", unit: "id", key: "tid" },
  { title: "task", unit: "text", key: "comm" },
  { title: "values", unit: "text", key: "values",
    cell: call => Object.entries(call.values ?? {}).map(pair => pair.join(" = ")).join("\n") },
  { title: "where the time went", unit: "text", key: "lines", cell: placesOfCall },
  { title: "stack", unit: "text", key: "stack", cell: stackOf },
];

/**
 * @param {SlowCall[]} calls
 * @param {string} title
 * @param {string} id
 */
function slowestCard(calls, title = "Slowest calls", id = "slowest") {
  const columns = SLOW_COLUMNS.filter(({ key }) => calls.some(call => key in call));
  return card(title, [], new Table(id, columns,
    calls.map(call => columns.map(({ key, cell }) => cell ? cell(call) : call[key]))).node);
}

/**
 * The ways other than timed in which calls of these series can have ended.
 * @param {Series[]} all
 */
function outcomesOf(all) {
  return ["missed", "unfinished", ...all.some(series => series.filtered) ? ["filtered"] : []];
}

/**
 * @param {Series} series
 * @param {Axes|undefined} axes
 * @param {HTMLElement} main
 */
function showSeries(series, axes, main) {
  const width = Math.max(main.clientWidth - 34, 480);
  const facts = [["calls", show(series.count, "count")],
    ...TIMES.map(([name, key]) => [name, show(series.count ? series[key] : null, "ns")]),
    ...outcomesOf([series]).map(key => [key, show(series[key], "count")])];
  main.replaceChildren(card(series.label, [], factList(facts)));
  window.onresize = () => showSeries(series, axes, main);
  if (!series.buckets.length) {
    main.append(make("p", { class: "warning" },
      series.count ? "Only the count and the total were measured."
        : series.unfinished ? "No call returned." : "No call was timed."));
    if (series.slowest?.length) main.append(slowestCard(series.slowest));
    return;
  }
  const log = make("input", { id: "log", type: "checkbox" });
  const plot = make("div", {}, ...distribution(series, width, false));
  log.onchange = () => plot.replaceChildren(...distribution(series, width, log.checked));
  main.append(card("Distribution", [...series.why ? [causeLegend(series.why.all)] : [],
    make("label", {}, log, " logarithmic counts")], plot));
  if (series.why) showWhy(series.why, main);
  if (axes)
    main.append(series.heat ? heatCard(series, axes, width) : make("p", { class: "faint" },
      `Only the first ${axes.limit} series that had calls have a heat map.`));
  if (series.slowest?.length) main.append(slowestCard(series.slowest));
}

/**
 * @param {Series[]} all
 * @param {(series: Series) => void} pick
 */
function summaryCard(all, pick) {
  const search = searchBox("search"), outcomes = outcomesOf(all);
  const rows = new Map(all.map(series => [[series.label, series.count,
    ...TIMES.map(([, key]) => series.count ? series[key] : null),
    ...outcomes.map(key => series[key] ?? 0)], series]));
  const table = new Table("series", /** @type {Column[]} */ ([
    { title: "name", unit: "name" }, { title: "calls", unit: "count" },
    ...TIMES.map(([title]) => ({ title, unit: "ns" })),
    ...outcomes.map(title => ({ title, unit: "count" })),
  ]), [...rows.keys()], row => {
    table.chosen = row;
    table.draw();
    pick(/** @type {Series} */ (rows.get(row)));
  });
  table.chosen = table.rows[0];
  table.draw();
  table.node.style.maxHeight = "320px";
  search.oninput = () => table.filter(matcher(search.value));
  return card(`${show(all.length, "count")} series`, [search], table.node);
}

function showLatencyPage() {
  const result = readData(), main = make("main");
  /** @type {Series[]} */
  const all = result.series;
  learnCauses(result.causes ?? []);
  all.sort((a, b) => b.total_ns - a.total_ns);
  startPage(result.title, [["Kernel", result.kernel], ["Engine", result.engine],
    ["Elapsed", duration(result.elapsed_ns)], ["Lost events", show(result.lost_events, "count")],
    ...result.repeats ? [["Runs", String(result.repeats)]] : []]);
  if (result.cut_short)
    document.body.append(make("p", { class: "warning" },
      `The run was cut short: ${result.cut_short}.`));
  for (const pair of result.pairs ?? []) {
    if (pair.warning)
      document.body.append(make("p", { class: "warning" }, `${pair.name}: ${pair.warning}.`));
  }
  if (result.lost_events)
    document.body.append(make("p", { class: "warning" },
      "Events were lost, so calls are missing here. ptool said why when the run ended."));
  if (all.length > 1)
    document.body.append(summaryCard(all, series => showSeries(series, result.axes, main)));
  document.body.append(main);
  if (all.length) showSeries(all[0], result.axes, main);
  else if (!result.already_inside) main.append(make("section", {}, "No calls."));
  if (result.already_inside)
    document.body.append(slowestCard(result.already_inside,
      "Already inside at the start, and timed from then", "inside"));
  if (result.skipped)
    document.body.append(card("Skipped", [], new Table("skipped",
      [{ title: "name", unit: "name" }, { title: "reason", unit: "text" }],
      result.skipped.map((/** @type {any} */ each) => [each.name, each.reason])).node));
}

showLatencyPage();
