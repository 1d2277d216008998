// Nothing scrolls sideways. These take the measures with which the styles fit things to the column.

function fitEquations() {
  for (const equation of document.querySelectorAll("article div.math mjx-container")) {
    const scale = parseFloat(equation.style.fontSize) / 100 || 1; // MathJax's, to match the prose
    const { width } = equation.querySelector("mjx-math").getBoundingClientRect();
    equation.style.setProperty("--ems", (1.02 * width) / parseFloat(getComputedStyle(equation).fontSize));
    equation.style.setProperty("--scale", scale);
  }
}

function fitPrintedColumns() {
  for (const printed of document.querySelectorAll(".cell_output .highlight pre")) {
    const text = printed.textContent;
    if (!/\S {2,}\S|\n +[[\d-]/.test(text)) continue; // sentences may wrap
    printed.style.setProperty("--characters", Math.max(...text.split("\n").map((line) => line.length)));
  }
}

function fitTables() {
  const tables = [...document.querySelectorAll("article table")].filter((table) => table.tHead);
  for (const table of tables) table.classList.remove("stacked");
  for (const table of tables.filter((table) => table.offsetWidth > table.parentElement.clientWidth + 1)) {
    table.classList.add("stacked");
    const columns = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
    for (const cell of table.querySelectorAll("tbody > tr > *")) cell.dataset.column = columns[cell.cellIndex] ?? "";
  }
}

window.MathJax = {
  // Words in an equation are in the type of the prose.
  chtml: { mtextInheritFont: true, matchFontHeight: false, scale: 1.08 },
  startup: {
    elements: [".math"],
    async pageReady() {
      await MathJax.startup.defaultPageReady();
      fitEquations();
    },
  },
};

document.addEventListener("DOMContentLoaded", () => {
  fitPrintedColumns();
  fitTables();
  let width = innerWidth;
  addEventListener("resize", () => width !== (width = innerWidth) && fitTables());
  document.fonts.addEventListener("loadingdone", fitTables);
  document.fonts.addEventListener("loadingdone", fitEquations);
  document.addEventListener("toggle", fitTables, true);
  document.addEventListener("outputchange", fitPrintedColumns);
});
