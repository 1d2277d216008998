// The playground's choice of library, which the code may make for the reader.
import { element } from "./dom.js";

const TITLES = { numpy: "NumPy", torch: "PyTorch", paddle: "Paddle" };
const WHAT_RUNS = {
  numpy: "NumPy and einops themselves run.",
  torch: "PyTorch cannot run in a browser. Its spellings are mapped onto opatlas.",
  paddle: "Paddle cannot run in a browser. opatlas has its names, and stands in.",
};
// Calls that no NumPy array has.
const LOOKS_LIKE_TORCH = /\.(permute|unsqueeze|contiguous|expand|masked_fill|unbind|chunk|size)\(|\.view\([-\d]|\bdim=|\b(F|nn)\.\w+\(/;

function withoutProse(code) {
  return code.replace(/"""[^]*?"""|'''[^]*?'''|"[^"\n]*"|'[^'\n]*'|#.*/g, "");
}

/** The library that the code imports or calls. NumPy is often used beside the others. */
function namedIn(code) {
  const names = (name) => new RegExp(`(?<![\\w.])${name}\\.|\\b(import|from) ${name}\\b`).test(code);
  return ["torch", "paddle"].find(names) ?? (/\b(import|from) numpy\b/.test(code) ? "numpy" : undefined);
}

export class Library {
  #chosen; // by the reader, or by a link
  #code = "";
  #note = element("p", { role: "status" });
  #choices = Object.keys(TITLES).map((value) => element("input", { type: "radio", name: "library", value }));

  constructor(onChoice) {
    const labels = this.#choices.map((choice) => element("label", {}, choice, TITLES[choice.value]));
    const legend = element("legend", {}, "Read as");
    this.element = element("fieldset", { className: "live-library" }, legend, ...labels, this.#note);
    this.element.onchange = ({ target }) => {
      this.choose(target.value);
      onChoice();
    };
  }

  get value() {
    const mayBeTorch = !/\b(np|oa)\.|\bF\s*=/.test(this.#code) && LOOKS_LIKE_TORCH.test(this.#code);
    return namedIn(this.#code) ?? this.#chosen ?? (mayBeTorch ? "torch" : "numpy");
  }

  /** With anything but a library's name, the choice is left to the code. */
  choose(name) {
    this.#chosen = Object.hasOwn(TITLES, name) ? name : undefined;
    this.#show();
  }

  /** A library that the code named stays in force when its name is deleted. */
  follow(code) {
    this.#code = withoutProse(code);
    this.#chosen = namedIn(this.#code) ?? this.#chosen;
    this.#show();
  }

  #show() {
    const named = namedIn(this.#code);
    for (const choice of this.#choices) {
      choice.checked = choice.value === this.value;
      choice.disabled = Boolean(named) && !choice.checked;
    }
    const words = `${named ? "Your code names it. " : ""}${WHAT_RUNS[this.value]}`;
    if (this.#note.textContent !== words) this.#note.textContent = words;
  }
}
