// Motion: the picture at any time, counted in beats, and a clock that runs only when asked.
// The parts of a beat: the window slides, then the elements fly, and then all is still.
const [SLIDE, FLIGHT] = [0.2, 0.7];
const ease = (part) => part * part * (3 - 2 * part);

class Timeline {
  constructor(board, moves, scene) {
    Object.assign(this, { board, start: scene.start });
    this.beats = scene.beats.map((_, beat) => moves.filter((move) => move.beat === beat));
    this.targets = new Map();
    for (const move of this.beats.flat()) {
      const label = move.target.querySelector("text");
      if (!this.targets.has(move.target)) this.targets.set(move.target, { label, text: label.textContent, moves: [] });
      this.targets.get(move.target).moves.push(move);
    }
  }

  /** Fill the targets with what has arrived by this time. */
  fill(time) {
    for (const [cell, { label, text, moves }] of this.targets) {
      const arrived = moves.filter((move) => time >= move.beat + SLIDE + FLIGHT);
      const sofar = arrived.length ? arrived.at(-1).text : this.start;
      const wanted = arrived.length === moves.length ? text : (sofar ?? text);
      cell.classList.toggle("waiting", !arrived.length && this.start === null);
      if (label.textContent !== wanted) label.textContent = wanted;
    }
  }

  /** The text of a cell that has only part of its sum: "" if it has none, and null if it has all. */
  heldBy(cell, time) {
    const moves = this.targets.get(cell)?.moves ?? [];
    const arrived = moves.filter((move) => time >= move.beat + SLIDE + FLIGHT);
    if (arrived.length === moves.length) return null;
    return arrived.length ? (arrived.at(-1).text ?? null) : "";
  }

  fly(time) {
    const part = ((time % 1) - SLIDE) / FLIGHT;
    const pairs = part > 0 && part < 1 ? pairsOf(this.beats[Math.floor(time)]) : [];
    this.board.fliers.replaceChildren(...pairs.map((pair) => this.flier(...pair, ease(part))));
  }

  flier(source, target, part) {
    const [u, v] = [1 - part, part];
    const weights = [u ** 3, 3 * u * u * v, 3 * u * v * v, v ** 3];
    const curve = this.board.curve(source, target, false);
    const [x, y] = ["x", "y"].map((axis) => curve.reduce((sum, p, k) => sum + p[axis] * weights[k], 0));
    const own = source.getBBox();
    const centred = `translate(${-own.x - own.width / 2} ${-own.y - own.height / 2})`;
    const flier = shape("g", { transform: `translate(${x} ${y}) scale(${this.board.scale}) ${centred}` });
    flier.append(...source.cloneNode(true).children);
    return flier;
  }

  /** The edges of a beat's sources, if they make one solid patch of several cells. */
  patch(beat) {
    const sources = new Set((this.beats[beat] ?? []).flatMap((move) => move.sources));
    const boxes = [...sources].map((cell) => this.board.box(cell));
    const [left, top] = [Math.min(...boxes.map((b) => b.x - b.w)), Math.min(...boxes.map((b) => b.y - b.h))];
    const [right, bottom] = [Math.max(...boxes.map((b) => b.x + b.w)), Math.max(...boxes.map((b) => b.y + b.h))];
    const isInside = ({ x, y }) => x > left && x < right && y > top && y < bottom;
    const inside = this.board.cells.filter((cell) => isInside(this.board.box(cell)));
    const panels = new Set(inside.map((cell) => cell.ownerSVGElement));
    return sources.size > 1 && inside.length === sources.size && panels.size === 1 ? [left, top, right, bottom] : null;
  }

  /** A frame around the sources of this beat, which slides from those of the one before. */
  slideWindow(beat, time) {
    const now = this.patch(beat);
    if (!now) return;
    const before = this.patch(beat - 1) ?? now;
    const [left, top, right, bottom] = now.map((edge, k) => mix(before[k], edge, ease(clamp((time - beat) / SLIDE))));
    const place = { x: left - 2, y: top - 2, width: right - left + 4, height: bottom - top + 4 };
    this.board.fliers.prepend(shape("rect", { class: "window", fill: "none", rx: 8, ...place }));
  }
}

class Clock {
  /** `time` is null at rest. `draw` is called whenever anything has changed. */
  constructor(length, draw) {
    Object.assign(this, { length, draw, time: null, frame: 0 });
  }

  stopAt(time) {
    cancelAnimationFrame(this.frame);
    Object.assign(this, { time, frame: 0 });
    this.draw();
  }

  /** Run to the end, and come to rest. A second call pauses. */
  play() {
    if (this.frame) return this.stopAt(this.time);
    this.run(this.time < this.length ? this.time : 0, this.length + 0.4, null);
  }

  step() {
    const done = this.frame ? Math.ceil(this.time) : Math.floor(this.time);
    const beat = done < this.length ? done : 0;
    if (isCalm()) this.stopAt(beat + 1);
    else this.run(beat, beat + 1, beat + 1);
  }

  run(from, to, finish) {
    cancelAnimationFrame(this.frame);
    const [began, pace] = [performance.now(), clamp(11000 / this.length, 600, 1500)];
    const tick = () => {
      const time = from + (performance.now() - began) / pace;
      if (time >= to) return this.stopAt(finish);
      this.time = Math.min(isCalm() ? Math.floor(time) + 1 : time, this.length);
      this.frame = requestAnimationFrame(tick);
      this.draw();
    };
    tick();
  }
}

/** A reader who asks for less motion sees each beat finished, with nothing in flight. */
const isCalm = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
