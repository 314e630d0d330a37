// A flame graph. Callers are above the functions that they call.

/**
 * @typedef {object} Stacks
 * @property {Unit} unit of the weights
 * @property {string[]} names
 * @property {number[]} frames depth, index in names and self weight of each, parents first
 */

/**
 * @typedef {object} Frame
 * @property {string} name
 * @property {number} depth
 * @property {number} self
 * @property {number} total
 * @property {number} start the weight to its left
 * @property {Frame} [parent]
 * @property {boolean} [match]
 */

const FRAME_HEIGHT = 20;
const NARROWEST_PIXELS = 1;
const NARROWEST_LABEL_PIXELS = 28;

/**
 * @param {Stacks} view
 * @returns {Frame[]} parents before children, from the root
 */
function buildFrames(view) {
  /** @type {Frame[]} */
  const frames = [{ name: "all", depth: 0, self: 0, total: 0, start: 0 }];
  const path = [frames[0]];
  for (let i = 0; i < view.frames.length; i += 3) {
    const [depth, name, self] = view.frames.slice(i, i + 3);
    path[depth] =
      { name: view.names[name], depth, self, total: self, start: 0, parent: path[depth - 1] };
    frames.push(path[depth]);
  }
  for (const frame of [...frames].reverse())
    if (frame.parent) frame.parent.total += frame.total;
  const nextStart = [0];
  for (const frame of frames) {
    frame.start = nextStart[frame.depth + 1] = nextStart[frame.depth];
    nextStart[frame.depth] += frame.total;
  }
  return frames;
}

/** @param {string} name keeps its colour everywhere */
function frameColour(name) {
  let hash = 0;
  for (const letter of name) hash = Math.imul(hash ^ letter.charCodeAt(0), 0x01000193) >>> 0;
  return `hsl(${12 + hash % 38} 92% ${66 + (hash >>> 8) % 10}%)`;
}

class FlameGraph {
  /**
   * @param {string} id
   * @param {Stacks} view
   */
  constructor(id, view) {
    this.unit = view.unit;
    this.frames = buildFrames(view);
    this.root = this.focus = this.frames[0];
    this.node = make("div", { id, class: "flame" });
    this.drawn = () => {};
  }

  /** @param {Frame} frame */
  colour(frame) {
    return frameColour(frame.name);
  }

  /** @param {Frame} frame */
  describe(frame) {
    return `${frame.name}\ntotal ${this.share(frame.total)}\nself  ${this.share(frame.self)}`;
  }

  /** @param {number} weight */
  share(weight) {
    return `${show(weight, this.unit)} (${show(100 * weight / (this.root.total || 1), "percent")})`;
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.focus = frame;
    this.draw();
  }

  /**
   * @param {((name: string) => boolean)|null} matches
   * @returns {number} the weight in and under the matches, counted once where they nest
   */
  search(matches) {
    let weight = 0, end = 0;
    for (const frame of this.frames.slice(1)) {
      frame.match = matches?.(frame.name);
      if (frame.match && frame.start >= end) {
        weight += frame.total;
        end = frame.start + frame.total;
      }
    }
    this.node.classList.toggle("searching", matches !== null);
    this.draw();
    return weight;
  }

  /**
   * @param {Frame} frame
   * @param {number} left
   * @param {number} width both as shares of the graph's width
   * @param {boolean} labelled
   */
  box(frame, left, width, labelled) {
    const box = make("div", { class: "frame" }, labelled ? frame.name : "");
    box.classList.toggle("ancestor", frame.depth < this.focus.depth);
    box.classList.toggle("match", Boolean(frame.match));
    Object.assign(box.style, {
      left: `${100 * left}%`, width: `${100 * width}%`, top: `${frame.depth * FRAME_HEIGHT}px`,
      background: this.colour(frame),
    });
    box.onclick = () => this.zoom(frame);
    return withTip(box, () => this.describe(frame));
  }

  draw() {
    const { start, total } = this.focus, pixels = this.node.clientWidth;
    const boxes = document.createDocumentFragment();
    let deepest = 0;
    for (const frame of this.frames) {
      const left = Math.max(frame.start - start, 0) / total;
      const width = Math.min(frame.start + frame.total - start, total) / total - left;
      if (!(width * pixels >= NARROWEST_PIXELS)) continue;
      boxes.append(this.box(frame, left, width, width * pixels >= NARROWEST_LABEL_PIXELS));
      deepest = Math.max(deepest, frame.depth);
    }
    this.node.replaceChildren(total ? boxes : make("span", { class: "faint" }, "No stacks."));
    this.node.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
    this.drawn();
  }
}

/**
 * Zooms the graphs out, as Escape does too.
 * @param {FlameGraph[]} graphs
 */
function resetButton(graphs) {
  const button = make("button", { id: "reset" }, "Reset zoom");
  button.onclick = () => graphs.forEach(graph => graph.zoom(graph.root));
  window.onkeydown = event => { if (event.key === "Escape") button.click(); };
  for (const graph of graphs)
    graph.drawn = () => { button.disabled = graphs.every(each => each.focus === each.root); };
  return button;
}
