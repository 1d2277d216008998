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

document.addEventListener("DOMContentLoaded", () => {
  document.querySelector(".download a[download]")?.addEventListener("click", saveNotebook);
});
