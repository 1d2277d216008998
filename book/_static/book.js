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

// The build names the wheel as a file, since only the reader's browser knows where the site is.
function withAddressOfWheel(text) {
  const site = new URL(document.documentElement.dataset.content_root, location.href);
  return text.replace(/\.\/(opatlas-[\w.-]+\.whl)(\[\w+\])/g, (_, wheel, extra) => `opatlas${extra} @ ${site}${wheel}`);
}
document.addEventListener("DOMContentLoaded", () => {
  for (const word of document.querySelectorAll(".highlight-sh .s2")) word.textContent = withAddressOfWheel(word.textContent);
});

async function saveNotebook(event) {
  if (location.protocol === "file:") return; // which a script may not fetch from
  event.preventDefault();
  const { href, download } = event.currentTarget;
  const response = await fetch(href).catch(() => null);
  const saved = response?.ok ? URL.createObjectURL(new Blob([withAddressOfWheel(await response.text())])) : href;
  Object.assign(document.createElement("a"), { href: saved, download }).click();
}

// The theme hides the notebook behind an icon, and may open it as text instead of saving it.
document.addEventListener("DOMContentLoaded", () => {
  const source = document.querySelector(".btn-download-source-button[href*='_sources/notebooks/']");
  if (!source) return;
  source.download = source.pathname.split("/").pop();
  const offer = document.createElement("p");
  offer.innerHTML = `<small><a>Download this chapter</a> as a notebook, and see
    <a href="../book/install.html#run-a-downloaded-chapter">how to run it</a>.</small>`;
  source.onclick = saveNotebook;
  Object.assign(offer.querySelector("a"), { href: source.href, download: source.download, onclick: saveNotebook });
  document.querySelector("article h1").after(offer);
});
