// The playground: one cell, whose code is kept in the page's address.
import { Cell } from "./cell.js";
import { button, element } from "./dom.js";
import { Library } from "./library.js";
import { Session } from "./session.js";

const MARK = "#code=";

const request = () => ["draw", cell.editor.source, cell.name, library.value];
const session = new Session(request, button("Copy link", copyLink));
const cell = new Cell(joinCodeAndPictures(), "the playground", session, onEdit);
const library = new Library(() => {
  cell.markStale();
  keepInAddress();
});
session.cells = [cell];
cell.box.prepend(library.element);
cell.box.querySelector(".cell_input").after(session.bar);
library.follow(cell.editor.source);
session.say(`The first run downloads Python, which is ${DOWNLOAD_MB} MB.`);

/** Without a script, the page shows an example's code, and under it a cell with its pictures. */
function joinCodeAndPictures() {
  const box = document.querySelector("article .cell");
  box.prepend(element("div", { className: "cell_input" }, document.querySelector(".playground-code")));
  box.classList.add("live-playground");
  return box;
}

function link() {
  // Chat programs would end a link at a full stop or a star, so those are escaped too.
  const code = new URLSearchParams({ code: cell.editor.source, library: library.value });
  return new URL(`#${code}`.replaceAll("*", "%2A").replaceAll(".", "%2E"), location.href).href;
}

function onEdit() {
  library.follow(cell.editor.source);
  keepInAddress();
}

// Some browsers refuse to change the address as fast as people type.
let timer;
function keepInAddress() {
  clearTimeout(timer);
  timer = setTimeout(() => history.replaceState(null, "", link()), 150);
}

async function copyLink() {
  history.replaceState(null, "", link());
  try {
    await navigator.clipboard.writeText(link());
    session.say("Copied. The link shows this code, and does not run it.");
  } catch {
    session.say("Copy the link from the address bar. It shows this code, and does not run it.");
  }
}

function showLinkedCode() {
  if (!location.hash.startsWith(MARK)) return;
  const linked = new URLSearchParams(location.hash.slice(1));
  const code = linked.get("code");
  if (code === cell.editor.source && (linked.get("library") ?? "numpy") === library.value) return;
  session.end(); // or a run that is still waiting would take up the link's code
  cell.editor.source = code;
  library.choose(linked.get("library"));
  cell.hideOutput();
  cell.say("This code came with the link, and has not run. Read it, then press Run.");
}

showLinkedCode();
addEventListener("hashchange", showLinkedCode);

for (const example of document.querySelectorAll(".playground-examples code")) {
  const name = example.closest(".in-torch") ? "torch" : "numpy";
  const tryIt = () => {
    cell.editor.source = example.textContent;
    library.choose(name);
    session.run([cell]);
    cell.box.scrollIntoView({ block: "start" });
  };
  example.replaceWith(button(example.textContent, tryIt));
}
