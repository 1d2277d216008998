// Whatever scrolls sideways must be reachable by keyboard. The theme sees only to code blocks.
function letKeyboardScroll() {
  for (const box of document.querySelectorAll("article :is(div.math, mjx-container, .output, .output pre, .stage)")) {
    if (box.scrollWidth > box.clientWidth + 1) box.tabIndex = 0;
  }
}
window.addEventListener("load", () => {
  // A folded cell's own words, such as "Show the solution", name it better than the theme's label.
  for (const fold of document.querySelectorAll("summary[aria-label]")) fold.removeAttribute("aria-label");
  // Printed sentences wrap, but printed columns would be scrambled by it.
  for (const printed of document.querySelectorAll(".output.stream pre")) {
    if (/\S {2,}\S/.test(printed.textContent)) printed.style.whiteSpace = "pre";
  }
  letKeyboardScroll();
  window.MathJax?.startup?.promise?.then(letKeyboardScroll);
});
window.addEventListener("resize", letKeyboardScroll);
