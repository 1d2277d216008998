// <opatlas-player> follows a still, and puts the live picture in its parent's shadow.
// Being an element, it wakes wherever it is inserted, even where no script would be run.
const PAGE = `<div class="picture" role="group"><div class="scroller"><div class="stage"></div></div>
<div class="bar"><div class="says"><div class="caption"></div><div class="room" aria-hidden="true"></div></div>
<div class="controls"><button class="play">Play</button><button class="back">Back</button><button class="step">Step</button>
<input type="range" min="0" step="any" aria-label="Time"></div>
<details class="save"><summary>Save</summary><button value="svg">SVG</button><button value="png">PNG</button>
<button value="html">Web page</button></details></div></div>`;
const HINT = "Point at a cell, or tap it.";

function bringToLife(host, image, scene) {
  const root = host.attachShadow({ mode: "open" });
  root.innerHTML = `<style>${STYLE}</style>${PAGE}`;
  const find = (selector) => root.querySelector(selector);
  const [picture, caption, slider] = [".picture", ".caption", "input"].map(find);
  const board = new Board(find(".stage"), panelsOf(image));
  const { cells, stage } = board;
  const moves = scene.moves.map(([beat, target, sources, guides, text]) => (
    { beat, text, target: cells[target], sources: sources.map((k) => cells[k]), guides: guides.map((k) => cells[k]) }
  ));
  const length = scene.beats.length;
  const timeline = new Timeline(board, moves, scene);
  const clock = new Clock(length, draw);
  const told = scene.beats.map((words, beat) => `${beat + 1} of ${length}: ${words}`);
  const captions = new Map(cells.map((cell, k) => [cell, scene.captions[k]]));
  let pointed = null;

  /** A cell's caption. While the cell is still being filled, that would give the end away. */
  function tell(cell, time) {
    const whole = captions.get(cell);
    const held = timeline.heldBy(cell, time ?? Infinity);
    if (held === null) return whole;
    const name = whole.match(/^[^=:,]*(\[[^\]]*\])?(?= = )|^\S+\[[^\]]*\]/)?.[0] ?? "This cell";
    return held ? `${name} holds ${held} so far` : `${name} has had nothing yet`;
  }

  function draw() {
    const { time, frame } = clock;
    const isAtRest = time === null;
    const beat = Math.max(Math.ceil(time) - 1, 0);
    const cell = (!frame && pointed) || (isAtRest && cells[scene.rest]) || null;
    const soFar = moves.filter((move) => isAtRest || move.beat <= beat);
    if (cell) board.light(movesThrough(cell, soFar), [cell], scene.threads);
    else board.light(isAtRest ? [] : timeline.beats[beat], [], scene.threads);
    timeline.fill(time ?? Infinity);
    timeline.fly(time ?? Infinity);
    if (!cell && !isAtRest) timeline.slideWindow(beat, time);

    const words = cell && cell === pointed ? tell(cell, time) : isAtRest ? scene.example : told[beat];
    const said = words || (cells.length ? HINT : "");
    caption.ariaLive = pointed ? "off" : "polite";
    if (caption.textContent !== said) caption.textContent = said;
    caption.classList.toggle("hint", !words);
    stage.classList.toggle("dim", Boolean(cell));
    stage.classList.toggle("pointed", cell === pointed);
    picture.classList.toggle("busy", Boolean(pointed) || !isAtRest);
    picture.classList.toggle("running", Boolean(frame));
    if (length) find(".play").firstChild.data = frame ? "Pause" : "Play";
    slider.value = time ?? length;
  }

  picture.ariaLabel = image.alt;
  for (const [cell, words] of captions) Object.assign(cell, { role: "img", ariaLabel: words });
  for (const textContent of scene.notes) {
    find(".bar").before(Object.assign(document.createElement("div"), { className: "note", textContent }));
  }
  find(".room").textContent = [...scene.captions, ...told, scene.example].sort((a, b) => b.length - a.length)[0];

  slider.max = length;
  slider.oninput = () => clock.stopAt(slider.valueAsNumber < length ? slider.valueAsNumber : null);
  slider.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by) return;
    event.preventDefault();
    event.stopPropagation();
    clock.stopAt(clamp(Math.round(slider.valueAsNumber) + by, 0, length));
  };
  find(".play").onclick = () => clock.play();
  find(".step").onclick = () => clock.step();
  find(".back").onclick = () => clock.stopAt(Math.max(Math.ceil(clock.time ?? length) - 1, 0));
  find(".save").onclick = ({ target }) => void (target.value && save(target.value, stage, image, scene));
  picture.onkeydown = (event) => {
    if (event.key === "Escape") clock.stopAt(null);
  };
  if (!length) find(".controls").remove();
  watchPointing(board, (cell) => {
    pointed = cell;
    draw();
  });

  // Fitting changes the picture's height, so the observer watches a line that has none.
  const ruler = picture.insertBefore(document.createElement("div"), picture.firstChild);
  const fit = () => {
    if (!ruler.clientWidth) return;
    board.fit(ruler.clientWidth);
    draw();
  };
  new ResizeObserver(fit).observe(ruler);
}

customElements.define("opatlas-player", class extends HTMLElement {
  connectedCallback() {
    const host = this.parentElement;
    if (!host.shadowRoot) bringToLife(host, this.previousElementSibling, JSON.parse(this.dataset.scene));
  }
});
