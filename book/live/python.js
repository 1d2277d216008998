// The page's end of worker.js.

/** The reader stopped Python, which is no fault. */
export class Stopped extends Error {}

/** One life of the worker. Once it has been stopped, or has failed, every request is refused. */
export class Python {
  #worker = new Worker(new URL(`worker.js?v=${VERSION}`, import.meta.url), { type: "module" });
  #pending;
  #endedBy;

  constructor(onProgress) {
    this.ready = this.#nextAnswer();
    this.#worker.onerror = (event) => this.#end(new Error(event.message ?? "it could not be downloaded"));
    this.#worker.onmessage = ({ data }) => {
      if (this.#endedBy) return;
      if ("progress" in data) onProgress(data.progress);
      else if ("output" in data) this.#pending.onOutput?.(data.output);
      else if ("failed" in data) this.#end(new Error(data.failed));
      else this.#pending.resolve(data.answer);
    };
  }

  /** Call a method of the Kernel in kernel.py. Wait for `ready`, and for each answer, first. */
  async ask(request, onOutput) {
    if (this.#endedBy) throw this.#endedBy;
    this.#worker.postMessage(request);
    return this.#nextAnswer(onOutput);
  }

  // A gentler interrupt needs shared memory, and so headers that a static host does not send.
  stop() {
    this.#end(new Stopped());
  }

  #nextAnswer(onOutput) {
    return new Promise((resolve, reject) => (this.#pending = { resolve, reject, onOutput }));
  }

  #end(error) {
    this.#endedBy ??= error;
    this.#worker.terminate();
    this.#pending.reject(this.#endedBy);
  }
}
