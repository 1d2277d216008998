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

  function read(text) {
    const name = text.trim().toLowerCase().replace(/\(.*/, "");
    const owner = Object.keys(PREFIXES).find((key) => PREFIXES[key].test(name));
    return { owner, word: name.split(/\.|::/).pop() };
  }

  // The operator's name that fits best. A rank of 0 is the whole name, and 1 is a part of it.
  function bestMatch(operator, asked) {
    const fits = operator.dataset.names.split(" ").flatMap((name) => {
      const { owner, word } = read(name);
      const isTheirs = !asked.owner || asked.owner === owner;
      return isTheirs && word.includes(asked.word) ? [{ name, rank: Number(word !== asked.word) }] : [];
    });
    return fits.sort((a, b) => a.rank - b.rank)[0];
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
      const asked = read(words.value);
      const found = [];
      for (const operator of operators) {
        const match = bestMatch(operator, asked);
        const isOurs = !match || !asked.word || read(match.name).word === operator.id.slice("op-".length);
        operator.hidden = !match;
        operator.querySelector(".found-as").textContent = isOurs ? "" : `for ${match.name}`;
        if (match) found.push({ operator, rank: 2 * match.rank + Number(!isOurs) });
      }
      table.append(...found.sort((a, b) => a.rank - b.rank).map(({ operator }) => operator));
      table.hidden = !found.length;
      box.querySelector("[role=status]").textContent = summary(asked, found.length);
      const theirs = ticks.find((tick) => tick.value === asked.owner);
      if (theirs && !theirs.checked) theirs.click();
    }

    function summary({ owner }, count) {
      if (owner === "tensorflow") return "TensorFlow is not covered. Try the name that NumPy gives it.";
      if (!count) return `No operator here goes by the name “${words.value.trim()}”.`;
      return count < operators.length ? `${count} of ${operators.length} operators` : `${count} operators`;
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
