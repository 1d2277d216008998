// The board: the still's panels laid out to fit, and the threads and lights drawn among them.
const GAP = 14;
const MAX_PAIRS = 200;
const SHAPES = ["svg", "g", "rect", "text", "path"];
const clamp = (value, low = 0, high = 1) => Math.min(Math.max(value, low), high);
const mix = (from, to, part) => from + (to - from) * part;
const pairsOf = (moves) => moves.flatMap((move) => move.sources.map((s) => [s, move.target])).slice(0, MAX_PAIRS);

function shape(name, attributes = {}) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

/** The panels of a still. It may come from a stranger's code, so only plain shapes are kept. */
function panelsOf(image) {
  const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (c) => c.charCodeAt(0));
  const still = new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml");
  const copy = (node) => {
    if (!SHAPES.includes(node.localName)) return node.nodeType === Node.TEXT_NODE ? node.data : "";
    const kept = [...node.attributes].filter(({ name }) => !/^(on|style)/i.test(name));
    const made = shape(node.localName, Object.fromEntries(kept.map((a) => [a.name, a.value])));
    made.append(...[...node.childNodes].map(copy));
    return made;
  };
  return [...still.querySelectorAll("svg svg")].map(copy);
}

class Board {
  constructor(stage, panels) {
    Object.assign(this, { stage, panels, boxes: new Map() });
    this.mask = shape("mask", { id: "veil", maskUnits: "userSpaceOnUse" });
    this.threads = shape("g", { mask: "url(#veil)" });
    this.tips = shape("g");
    const behind = shape("svg", { class: "threads" });
    behind.append(this.mask, this.threads, this.tips);
    this.fliers = shape("svg", { class: "fliers", "aria-hidden": true });
    stage.append(behind, ...panels, this.fliers);
    this.cells = [...stage.querySelectorAll("[data-k]")];
  }

  /** Side by side and as large as fits, or one under another where that would be too small. */
  fit(room) {
    const size = (panel) => panel.viewBox.baseVal;
    const across = this.panels.filter((panel) => !panel.matches(".down"));
    const width = across.reduce((sum, panel) => sum + size(panel).width, 0);
    const height = Math.max(...across.map((panel) => size(panel).height));
    const widest = Math.max(...this.panels.map((panel) => size(panel).width));
    const narrowest = Math.min(...across.map((panel) => size(panel).width));
    const hasArrows = across.length < this.panels.length;
    const inOneRow = (room - GAP * 2 * (across.length - 1)) / width;
    // Lines of cells are best compared one under another.
    const areLines = !hasArrows && height < 90;
    const isCrowded = inOneRow < (areLines ? 1.1 : hasArrows ? 0.8 : 0.95);
    // Where no arrow has words, as on a tape, the panels run on like words in a paragraph.
    const runsOn = isCrowded && hasArrows && !this.stage.querySelector(".across text");
    const isStacked = isCrowded && !runsOn && (hasArrows || areLines || 2 * narrowest > room);
    const wanted = isCrowded ? Math.min(room / widest, runsOn ? 0.9 : 1.2) : inOneRow;
    // Below two thirds of its size a drawing cannot be read, so from there it scrolls.
    this.scale = clamp(wanted, 2 / 3, clamp(480 / height, 1, 1.6));
    this.stage.classList.toggle("stacked", isStacked);
    this.stage.classList.toggle("wrapped", !hasArrows && !isStacked);
    this.stage.classList.toggle("runs-on", runsOn);
    this.stage.classList.toggle("overflows", widest * this.scale > room);
    this.stage.style.minWidth = `${Math.floor(widest * this.scale)}px`;
    for (const panel of this.panels) {
      panel.style.width = `${Math.floor(size(panel).width * this.scale)}px`;
      panel.style.height = `${Math.floor(size(panel).height * this.scale)}px`;
    }
    this.boxes.clear();
    this.mask.replaceChildren();
  }

  /** The centre of a cell or a label and half its size, on the stage. */
  box(mark) {
    if (!this.boxes.has(mark)) {
      const origin = this.stage.getBoundingClientRect();
      const { x, y, width, height } = mark.getBoundingClientRect();
      const [w, h] = [width / 2, height / 2];
      this.boxes.set(mark, { x: x - origin.x + w, y: y - origin.y + h, w, h });
    }
    return this.boxes.get(mark);
  }

  /** Threads are faint behind cells and labels, so that those can still be read. */
  veil() {
    const everywhere = shape("rect", { width: "100%", height: "100%", fill: "#fff" });
    const faint = [...this.cells, ...this.stage.querySelectorAll("text:not(.c *)")].map((mark) => {
      const { x, y, w, h } = this.box(mark);
      return shape("rect", { x: x - w, y: y - h, width: 2 * w, height: 2 * h, fill: "#444" });
    });
    this.mask.replaceChildren(everywhere, ...faint);
  }

  /** The four points of the curve between two cells: from edge to edge, or centre to centre. */
  curve(source, target, toEdges) {
    const [from, to] = [this.box(source), this.box(target)];
    const [here, there] = [source, target].map((cell) => this.box(cell.ownerSVGElement));
    const isVertical = Math.abs(here.y - there.y) >= here.h + there.h;
    const [along, aside, half] = isVertical ? ["y", "x", "h"] : ["x", "y", "w"];
    const sign = Math.sign(to[along] - from[along]) || 1;
    const start = from[along] + sign * (toEdges ? from[half] : 0);
    const end = to[along] - sign * (toEdges ? to[half] + 2 : 0);
    // Threads that would lie on one line are bowed apart.
    const isLevel = here !== there && Math.abs(to[aside] - from[aside]) < 24;
    const bow = isLevel ? Math.min(Math.abs(end - start) * 0.1, 42 * this.scale) * (isVertical ? -1 : 1) : 0;
    const point = (a, b) => ({ [along]: a, [aside]: b });
    return [
      point(start, from[aside]),
      point(mix(start, end, 0.5), from[aside] - bow),
      point(mix(start, end, 0.5), to[aside] - bow),
      point(end, to[aside]),
    ];
  }

  addThread(source, target, width) {
    const [a, b, c, d] = this.curve(source, target, true);
    const angle = Math.atan2(d.y - c.y, d.x - c.x);
    const barb = (turn) => `${d.x - 8 * Math.cos(angle + turn)} ${d.y - 8 * Math.sin(angle + turn)}`;
    const colour = (source.querySelector(".f") ?? target.querySelector(".f"))?.getAttribute("fill");
    const look = { "stroke-width": width, stroke: `color-mix(in srgb, ${colour ?? "gray"} 72%, currentColor)` };
    this.threads.append(shape("path", { d: `M${a.x} ${a.y}C${b.x} ${b.y} ${c.x} ${c.y} ${d.x} ${d.y}`, ...look }));
    this.tips.append(shape("path", { d: `M${barb(0.5)}L${d.x} ${d.y}L${barb(-0.5)}`, ...look }));
  }

  /** Light the cells of these moves, and if asked, join each source to its target. */
  light(moves, others, hasThreads) {
    const guides = new Set(moves.flatMap((move) => move.guides));
    const lit = new Set([...others, ...guides, ...moves.flatMap((move) => [move.target, ...move.sources])]);
    for (const cell of this.cells) {
      cell.classList.toggle("lit", lit.has(cell));
      cell.classList.toggle("guide", guides.has(cell));
    }
    const pairs = hasThreads ? pairsOf(moves) : [];
    if (pairs.length && !this.mask.firstChild) this.veil();
    this.threads.replaceChildren();
    this.tips.replaceChildren();
    for (const pair of pairs) this.addThread(...pair, clamp(30 / pairs.length, 1, 2.4));
  }
}
