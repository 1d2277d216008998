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
        this.#showStatus();
        onEdit(this);
      },
    });
    code.replaceChildren(this.editor.element);
    input.append(element("div", { className: "live-controls" }, this.#runButton, this.#status));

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
    return this.editor.source === this.#sourceRun;
  }

  get #isBusy() {
    return ["waiting", "running"].includes(this.box.dataset.state);
  }

  run() {
    if (!this.#isBusy) this.#session.run([this]);
  }

  /** Run in `python`, and say whether that raised an error. */
  async execute(python, method) {
    const source = this.editor.source;
    this.setState("running");
    this.say();
    // The old output stays until there is a new one, so that the page does not jump.
    let isCleared = false;
    const clearOnce = () => {
      if (!isCleared) this.#showOutput(source, false);
      isCleared = true;
    };
    const { raised, needs } = await python.ask([method, source, this.name], (output) => {
      clearOnce();
      const shown = appendOutput(this.#area, output);
      if (output.kind === "explorer") {
        addFields(shown, output.settings, (typed) => this.#session.explore(this, python, output.number, typed));
      }
    });
    clearOnce();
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
      this.say("This cell did not finish.");
    }
    this.setState("idle");
  }

  showPublished() {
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
    this.box.classList.toggle("live-stale", isStale);
    const words = { waiting: "Waiting…", running: "Running…", ran: "Done", raised: "Raised an error" };
    const state = this.box.dataset.state;
    this.#status.textContent = isStale && !this.#isBusy ? "Not run as it now stands" : (words[state] ?? "");
  }
}
