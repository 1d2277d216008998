// The translation table's filters, and the rows that open. book/pages/translation.py builds the table.
(() => {
  // The lines are searched for a word that is no operator's name.
  function hasInItsLines({ rows }, { owner, word, isWhole }) {
    const cells = rows.querySelectorAll(owner ? `[data-library=${owner}]` : "[data-library], .about");
    const text = [...cells].map((cell) => cell.textContent.toLowerCase().replace(/"/g, "")).join(" ");
    return text.includes((isWhole ? `.${word}(` : word).toLowerCase());
  }

  // Say by which name the operator was found, beside the line that calls it so.
  function label(operator, alias) {
    const { owner, word } = Names.read(alias);
    const cells = [...operator.querySelectorAll(`[data-library=${owner}]`)];
    const cell = cells.find(({ textContent }) => textContent.includes(`.${word}(`));
    for (const row of operator.rows) {
      const isHere = alias && row === (cell?.parentElement ?? operator.rows[0]);
      row.querySelector(".found-as")?.replaceChildren(isHere ? `for ${alias.replace("jax.at.", "x.at[i].")}` : "");
    }
  }

  function pointTo({ url, title, about }) {
    const href = document.documentElement.dataset.content_root + url;
    return [`${about}, see `, Object.assign(document.createElement("a"), { href, textContent: title }), ". "];
  }

  function setUp(box) {
    const table = box.querySelector("table");
    const operators = [...table.tBodies].map((rows) => ({ ...JSON.parse(rows.dataset.aliases), rows }));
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
      const byLines = (question) =>
        operators.filter((operator) => hasInItsLines(operator, question)).map((operator) => ({ operator, alias: "" }));
      const { asked, found, missing, topics } = Names.match(words.value, operators, byLines);
      const shown = words.value.trim() ? found : operators.map((operator) => ({ operator, alias: "" }));
      for (const { rows } of operators) rows.hidden = true;
      for (const { operator, alias } of shown) {
        operator.rows.hidden = false;
        label(operator.rows, alias);
        table.append(operator.rows);
      }
      table.hidden = !shown.length;
      box.querySelector("[role=status]").textContent = summary(missing, shown.length);
      box.querySelector(".elsewhere").replaceChildren(...topics.flatMap(pointTo));
      box.querySelector(".elsewhere").hidden = !topics.length;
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

    // The address holds what was typed, so Back brings the words and their rows back together.
    function keepInAddress() {
      const query = words.value ? `?${new URLSearchParams({ q: words.value })}` : "";
      history.replaceState(null, "", location.pathname + query);
    }

    function followAddress() {
      const linked = operators.find(({ rows }) => `#${rows.id}` === decodeURI(location.hash));
      words.value = linked ? "" : (new URLSearchParams(location.search).get("q") ?? "");
      showRows();
      linked?.rows.querySelectorAll("button").forEach((button) => open(button, true));
      linked?.rows.scrollIntoView();
    }

    // A phone has no room for five columns, so it starts with two frameworks.
    if (matchMedia("(max-width: 40rem)").matches) {
      for (const tick of ticks) tick.checked = ["paddle", "torch"].includes(tick.value);
    }
    words.addEventListener("input", showRows);
    words.addEventListener("input", keepInAddress);
    ticks.forEach((tick) => tick.addEventListener("change", showColumns));
    for (const button of table.querySelectorAll("button")) {
      button.addEventListener("click", () => open(button, button.getAttribute("aria-expanded") === "false"));
    }
    addEventListener("hashchange", followAddress);
    showColumns();
    followAddress();
  }

  document.addEventListener("DOMContentLoaded", () => document.querySelectorAll(".translation").forEach(setUp));
})();
