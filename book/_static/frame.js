// The theme, and the contents. This runs before the page is drawn, so that a dark page never flashes.
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function chosenTheme(choice) {
  try {
    if (choice !== undefined) localStorage.setItem("opatlas-theme", choice);
    return localStorage.getItem("opatlas-theme");
  } catch {
    return choice; // storage is switched off
  }
}

function showTheme(choice) {
  const system = systemIsDark.matches ? "dark" : "light";
  // A reader who comes back to the system's theme follows the system again.
  const theme = chosenTheme(choice === system ? "" : choice) || system;
  document.documentElement.dataset.theme = theme;
  document.querySelector("button.theme")?.setAttribute("aria-pressed", theme === "dark");
}

showTheme();
systemIsDark.addEventListener("change", () => showTheme());

document.addEventListener("DOMContentLoaded", () => {
  showTheme();
  document.querySelector("button.theme").onclick = () =>
    showTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");

  const contents = document.querySelector("#contents");
  contents.addEventListener("click", ({ target }) => target.closest("a") && contents.togglePopover(false));
  const showCurrent = () => {
    const current = contents.querySelector("li:has(> [aria-current=page])");
    if (current) contents.scrollTop = current.offsetTop + current.offsetHeight + 60 - contents.clientHeight;
  };
  showCurrent();
  contents.addEventListener("toggle", showCurrent);

  // The contents mark the section that is being read.
  const links = [...contents.querySelectorAll(".sections a")];
  const reading = new IntersectionObserver(
    (changes) => {
      for (const { target, isIntersecting } of changes) {
        links.find((link) => link.hash === `#${target.id}`).ariaCurrent = isIntersecting ? "location" : null;
      }
    },
    { rootMargin: "-25% 0px -75%" },
  );
  for (const link of links) reading.observe(document.getElementById(link.hash.slice(1)));

  addEventListener("keydown", (event) => {
    const box = document.querySelector(".search input");
    if (event.key === "k" && (event.ctrlKey || event.metaKey) && box.checkVisibility()) {
      event.preventDefault();
      box.select();
    }
  });
});
