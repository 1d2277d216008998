import { button, element } from "./dom.js";
import { Editor } from "./editor.js";
import { addFields } from "./explorer.js";
import { appendOutput } from "./outputs.js";

/** A cell of the book, made editable where it stands. Its `data-state` is there for the styles. */
export class Cell {
  #session;
  #stored; // the published output, if there is one
  #area = element("div", { className: "cell_output live-output", hidden: true });
  #note = element("p", { className: "live-note", role: "status" });
  #status = element("span");
  #runButton = button("Run", () => (this.#isBusy ? this.#session.stop() : this.run()));
  #resetButton = button("Reset this cell", () => this.showPublished());
  #isUnfinished = false;
  #aboveRun; // the code of the cells above, when this one last ran
  #sourceShown; // the code that the visible output belongs to
  #sourceRun; // the code that this life of Python has run

  constructor(box, name, session, onEdit) {
    this.box = box;
    this.name = name;
    this.#session = session;
    this.isSolution = box.matches(".tag_solution");

    const input = box.querySelector(".cell_input");
    const code = input.querySelector(".highlight");
    this.published = this.#sourceShown = code.querySelector("pre").textContent.replace(/\n$/, "");
    this.editor = new Editor({
      source: this.published,
      label: `Code of ${name}`,
      onRun: () => this.run(),
      onChange: () => {
        for (const cell of session.cells) cell.#showStatus();
        onEdit(this);
      },
    });
    code.replaceChildren(this.editor.element);
    input.append(element("div", { className: "live-controls" }, this.#runButton, this.#status, this.#resetButton));

    this.#stored = box.querySelector(".cell_output");
    (input.closest(".tag_hide-input > details") ?? input).after(this.#note, this.#area);
    if (box.matches(".tag_opening")) box.prepend(this.#area); // a chapter's first picture comes before its code
    this.#stored
      ?.querySelector(".opatlas-explorer fieldset")
      ?.append(button("Type your own", () => this.run()));
    this.setState("idle");
  }

  get isEdited() {
    return this.editor.source !== this.published;
  }

  get hasRun() {
    return this.editor.source === this.#sourceRun && this.#aboveRun === this.#above;
  }

  /** The code that this cell may depend on. Nothing depends on an answer to an exercise. */
  get #above() {
    const above = this.#session.cells.slice(0, Math.max(this.#session.cells.indexOf(this), 0));
    const isAnAnswer = (cell) => /exercise_\d+\.check\(\w+\)$/.test(cell.published);
    return JSON.stringify(above.filter((cell) => !isAnAnswer(cell)).map((cell) => cell.editor.source));
  }

  /** It was stopped, or the page was left while it ran. It runs again only if the reader asks. */
  get isUnfinished() {
    return this.#isUnfinished;
  }

  set isUnfinished(value) {
    this.#isUnfinished = value;
    this.#session.onUnfinished(this, value);
    if (value) this.say("This cell did not finish. It will not run again until you press its Run.");
  }

  get #isBusy() {
    return ["waiting", "running"].includes(this.box.dataset.state);
  }

  run() {
    if (!this.#isBusy) this.#session.run([this]);
  }

  /** Run in `python`, and say whether that raised an error. */
  async execute(python) {
    const [source, above] = [this.editor.source, this.#above];
    this.#isUnfinished = false;
    // A reader may leave an endless loop by reloading the page.
    this.#session.onUnfinished(this, this.#session.cells.some((cell) => cell.isEdited));
    this.setState("running");
    this.say();
    // The old output stays until there is a new one, so that the page does not jump.
    let isCleared = false;
    const clearOnce = () => {
      if (!isCleared) this.#showOutput(source, false);
      this.#aboveRun = above;
      isCleared = true;
    };
    const { raised, needs } = await python.ask(this.#session.request(this), (output) => {
      clearOnce();
      const shown = appendOutput(this.#area, output);
      if (output.kind === "explorer") {
        addFields(shown, output.settings, (typed) => this.#session.explore(this, python, output.number, typed));
      }
    });
    clearOnce();
    this.isUnfinished = false;
    this.#sourceRun = source;
    if (needs) this.#explainNeed(needs, source);
    this.setState(needs ? "kept" : raised ? "raised" : "ran");
    this.box.dispatchEvent(new Event("outputchange", { bubbles: true }));
    return raised && !needs;
  }

  #explainNeed(needs, source) {
    // A stored output, such as "Right", says nothing about code that the reader has changed.
    const keepsStored = source === this.published && Boolean(this.#stored);
    this.#showOutput(source, keepsStored);
    const outcome = keepsStored ? "This is the book's stored output." : "It runs in the downloaded chapter.";
    this.say(`This cell needs ${needs}, which Python in the browser lacks. ${outcome}`);
  }

  #showOutput(source, isStored) {
    this.#sourceShown = source;
    this.#area.replaceChildren();
    this.#area.hidden = isStored;
    if (this.#stored) this.#stored.hidden = !isStored;
  }

  /** Its output no longer belongs to its code, as when the playground's library has changed. */
  markStale() {
    this.#sourceShown = undefined;
    this.#showStatus();
  }

  hideOutput() {
    this.#showOutput(undefined, false);
    this.#showStatus();
  }

  say(...words) {
    this.#note.replaceChildren(...words);
  }

  /** Python has started again, and knows nothing of this cell. */
  forgetRun() {
    this.#sourceRun = undefined;
    if (this.box.dataset.state === "running") {
      this.#sourceShown = undefined;
      this.isUnfinished = true;
    }
    this.setState("idle");
  }

  showPublished() {
    if (this.#isBusy) this.#session.stop();
    this.isUnfinished = false;
    this.#aboveRun = undefined;
    this.editor.source = this.published;
    this.#showOutput(this.published, true);
    this.say();
    this.setState("idle");
  }

  setState(state) {
    this.box.dataset.state = state;
    this.#runButton.textContent = this.#isBusy ? "Stop" : "Run";
    this.#showStatus();
  }

  #showStatus() {
    const isStale = this.editor.source !== this.#sourceShown;
    const isBehind = this.#aboveRun !== undefined && this.#aboveRun !== this.#above;
    this.box.classList.toggle("live-stale", isStale || isBehind);
    this.#resetButton.hidden = !this.isEdited;
    const words = { waiting: "Waiting…", running: "Running…", ran: "Done", raised: "Raised an error" };
    const state = this.box.dataset.state;
    const warning = isStale ? "Not run as it now stands" : isBehind && "A cell above has changed";
    this.#status.textContent = (!this.#isBusy && warning) || (words[state] ?? "");
  }
}
