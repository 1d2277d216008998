import { button, element } from "./dom.js";
import { Python, Stopped } from "./python.js";

/** A page's cells, the Python that runs them in turn, and the bar that says what it is doing. */
export class Session {
  cells = [];
  onUnfinished = () => {};
  #python;
  #queue = Promise.resolve();
  #jobs = 0;
  #status = element("span", { className: "live-status", role: "status" });
  #progress = element("progress", { ariaLabel: "Download of Python", hidden: true });
  #stopButton = button("Stop", () => this.stop());

  /** `request(cell)` is what to ask of the Kernel, to run that cell. */
  constructor(request, ...buttons) {
    this.request = request;
    this.#stopButton.disabled = true;
    const controls = element("span", {}, this.#stopButton, ...buttons);
    this.bar = element("div", { className: "live-bar" }, this.#status, this.#progress, controls);
  }

  say(...words) {
    this.#status.replaceChildren(...words);
  }

  start() {
    return this.#enqueue(() => {});
  }

  /** Run these cells, each after those above it that have not run. A solution runs only if asked,
   * and so does a cell that did not finish. */
  run(wanted) {
    for (const cell of wanted) cell.setState("waiting");
    return this.#enqueue(async (python) => {
      const last = wanted.at(-1);
      let firstToRaise, firstSkipped;
      for (const cell of this.cells.slice(0, this.cells.indexOf(last) + 1)) {
        if (!wanted.includes(cell) && cell.isUnfinished) firstSkipped ??= cell;
        else if (wanted.includes(cell) || !(cell.hasRun || cell.isSolution)) {
          const raised = await cell.execute(python);
          if (raised) firstToRaise ??= cell;
        }
      }
      const show = (cell) => button("Show it", () => cell.box.scrollIntoView({ block: "center" }));
      if (firstSkipped) return [`Skipped ${firstSkipped.name}, which did not finish before. `, show(firstSkipped)];
      if (firstToRaise && firstToRaise !== last) return ["An earlier cell raised an error. ", show(firstToRaise)];
    });
  }

  /** The HTML for a setting that was typed into an explorer, which `madeBy` has made. */
  async explore(cell, madeBy, number, typed) {
    let html;
    await this.#enqueue(async (python) => {
      if (python === madeBy) html = await python.ask(["explore", number, typed]);
    });
    if (html === undefined) cell.say("Python has started again since this ran. ", button("Run it again", () => cell.run()));
    return html;
  }

  stop() {
    const running = this.cells.find((cell) => cell.box.dataset.state === "running");
    this.end();
    const others = this.cells.length > 1 ? " The other cells will run again when needed." : "";
    this.say(`Stopped${running ? ` ${running.name}` : ""}.${others}`);
  }

  end() {
    this.#python?.stop();
    this.#python = undefined;
    this.#progress.hidden = true;
    for (const cell of this.cells) cell.forgetRun();
  }

  #launch() {
    this.say("Downloading Python…");
    Object.assign(this.#progress, { hidden: false, value: 0 });
    return new Python((share) => {
      this.#progress.value = share;
      if (share === 1) this.say("Starting Python…");
    });
  }

  /** A job may return what the bar is to say when it is done. */
  #enqueue(job) {
    if (location.protocol === "file:") {
      this.end();
      const command = element("code", {}, "python -m http.server");
      this.say("A browser runs Python only on a page from a server. Start one in the book's folder: ", command);
      return;
    }
    const python = (this.#python ??= this.#launch());
    this.#countJobs(+1);
    this.#queue = this.#queue
      .then(() => this.#perform(job, python))
      .catch((error) => this.#report(error, python))
      .finally(() => this.#countJobs(-1));
    return this.#queue;
  }

  async #perform(job, python) {
    await python.ready;
    if (python !== this.#python) return;
    this.#progress.hidden = true;
    this.say("Running…");
    this.say(...((await job(python)) ?? ["Ready."]));
  }

  #report(error, python) {
    if (error instanceof Stopped || python !== this.#python) return;
    this.end();
    const reason = error.message.trim().split("\n").at(-1);
    this.say(`Python failed: ${reason}. Run a cell to start it again.`);
  }

  #countJobs(change) {
    this.#jobs += change;
    this.#stopButton.disabled = !this.#jobs;
  }
}
