// The translation table's filters, and the rows that open. book/pages/translation.py builds the table.
(() => {
  // Whose name it is, by the way in which it starts.
  const PREFIXES = {
    numpy: /^(np|numpy)\./,
    jax: /^(jnp|jax|lax)\./,
    torch: /^(torch|f|tensor|aten)(\.|::)/,
    onnx: /^(op|onnx)(\.|::)/,
    paddle: /^(paddle|opatlas|oa)\./,
    tensorflow: /^(tf|tensorflow|keras)\b/,
  };
  const TENSORFLOWS = /\b(tf|tensorflow|keras|same|valid)\b|conv|pool/i;

  function read(text) {
    const name = text.toLowerCase();
    const owner = Object.keys(PREFIXES).find((key) => PREFIXES[key].test(name));
    const word = name.split(/\.|::/).pop().replace(/([a-z])_$/, "$1"); // scatter_ is scatter, in place
    return { owner, word, isMethod: !owner && name.includes(".") };
  }

  // Each function that a line of code calls. Any other text is one name, perhaps half typed.
  function questions(text) {
    const calls = text.match(/[\w.:]*\w(?=\()/g);
    if (calls) return calls.map((call) => ({ ...read(call), isWhole: true }));
    return [read(text.trim().replace(/["']/g, ""))];
  }

  // The operator's name that fits best, which has the lowest rank. A whole name beats a part of
  // one. Then a method is taken to be PyTorch's, and any other name to be ours.
  function byName(operator, asked) {
    const fits = operator.dataset.names.split(" ").flatMap((name) => {
      const { owner, word } = read(name);
      const isTheirs = asked.owner ? asked.owner === owner : !(asked.isMethod && owner === "onnx");
      if (!isTheirs || !(asked.isWhole ? word === asked.word : word.includes(asked.word))) return [];
      const isOurs = !asked.word || `op-${word}` === operator.id;
      const rank = 4 * (word !== asked.word) + 2 * (asked.isMethod && owner !== "torch") + !isOurs;
      return [{ operator, rank, alias: isOurs ? "" : name }];
    });
    return fits.sort((a, b) => a.rank - b.rank).slice(0, 1);
  }

  function byLines(operator, { owner, word, isWhole }) {
    const cells = operator.querySelectorAll(owner ? `[data-library=${owner}]` : "[data-library], .about");
    const text = [...cells].map((cell) => cell.textContent.toLowerCase().replace(/"/g, "")).join(" ");
    return text.includes(isWhole ? `.${word}(` : word) ? [{ operator, rank: 0, alias: "" }] : [];
  }

  // The lines are searched only for a word that is no operator's name.
  function matches(operators, asked) {
    const named = operators.flatMap((operator) => byName(operator, asked));
    const found = named.length ? named : operators.flatMap((operator) => byLines(operator, asked));
    return found.sort((a, b) => a.rank - b.rank);
  }

  // Say by which name the operator was found, beside the line that calls it so.
  function label(operator, alias) {
    const { owner, word } = read(alias);
    const cells = [...operator.querySelectorAll(`[data-library=${owner}]`)];
    const cell = cells.find(({ textContent }) => textContent.toLowerCase().includes(`.${word}(`));
    for (const row of operator.rows) {
      const isHere = alias && row === (cell?.parentElement ?? operator.rows[0]);
      row.querySelector(".found-as")?.replaceChildren(isHere ? `for ${alias}` : "");
    }
  }

  function setUp(box) {
    const table = box.querySelector("table");
    const operators = [...table.tBodies];
    const words = box.querySelector("[type=search]");
    const ticks = [...box.querySelectorAll("[type=checkbox]")];

    function showColumns() {
      for (const { value, checked } of ticks) {
        for (const cell of table.querySelectorAll(`[data-library=${value}]`)) cell.hidden = !checked;
      }
      const count = ticks.filter((tick) => tick.checked).length;
      for (const cell of table.querySelectorAll(".more > td")) cell.colSpan = count + 1;
    }

    function showRows() {
      const asked = questions(words.value);
      const answers = asked.map((question) => matches(operators, question));
      const found = new Map(); // the best answer to each question comes before all the others
      for (const { operator, alias } of [...answers.flatMap((all) => all.slice(0, 1)), ...answers.flat()]) {
        if (!found.has(operator)) found.set(operator, alias);
      }
      for (const operator of operators) {
        operator.hidden = !found.has(operator);
        label(operator, found.get(operator) ?? "");
      }
      table.append(...found.keys());
      table.hidden = !found.size;
      const missing = asked.filter((_, n) => !answers[n].length);
      box.querySelector("[role=status]").textContent = summary(missing, found.size);
      box.querySelector(".elsewhere").hidden = !TENSORFLOWS.test(words.value);
      for (const tick of ticks) {
        if (!tick.checked && asked.some(({ owner }) => owner === tick.value)) tick.click();
      }
    }

    function summary(missing, count) {
      if (missing.some(({ owner }) => owner === "tensorflow")) {
        return "TensorFlow is not covered. Try the name that NumPy gives it.";
      }
      if (!count) return `No operator here goes by the name “${words.value.trim()}”.`;
      const shown = count < operators.length ? `${count} of ${operators.length} operators` : `${count} operators`;
      return missing.length ? `${shown}. Not here: ${missing.map(({ word }) => word).join(", ")}.` : shown;
    }

    function open(button, isOpen) {
      button.setAttribute("aria-expanded", isOpen);
      document.getElementById(button.getAttribute("aria-controls")).hidden = !isOpen;
    }

    function followLink() {
      const operator = operators.find(({ id }) => `#${id}` === decodeURI(location.hash));
      if (!operator) return;
      words.value = "";
      showRows();
      operator.querySelectorAll("button").forEach((button) => open(button, true));
      operator.scrollIntoView();
    }

    // A phone has no room for five columns, so it starts with two frameworks.
    if (matchMedia("(max-width: 40rem)").matches) {
      for (const tick of ticks) tick.checked = ["paddle", "torch"].includes(tick.value);
    }
    words.addEventListener("input", showRows);
    ticks.forEach((tick) => tick.addEventListener("change", showColumns));
    for (const button of table.querySelectorAll("button")) {
      button.addEventListener("click", () => open(button, button.getAttribute("aria-expanded") === "false"));
    }
    addEventListener("hashchange", followLink);
    showColumns();
    showRows();
    followLink();
  }

  document.addEventListener("DOMContentLoaded", () => document.querySelectorAll(".translation").forEach(setUp));
})();
