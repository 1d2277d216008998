// The playground: one cell, whose code is kept in the page's address.
import { Cell } from "./cell.js";
import { button, element } from "./dom.js";
import { Session } from "./session.js";

const MARK = "#code=";

const session = new Session("draw", button("Copy link", copyLink));
const cell = new Cell(joinCodeAndPictures(), "the playground", session, keepInAddress);
session.cells = [cell];
cell.box.after(session.bar);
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
  const code = new URLSearchParams({ code: cell.editor.source });
  return new URL(`#${code}`.replaceAll("*", "%2A").replaceAll(".", "%2E"), location.href).href;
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
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code === cell.editor.source) return;
  session.end(); // or a run that is still waiting would take up the link's code
  cell.editor.source = code;
  cell.hideOutput();
  cell.say("This code came with the link, and has not run. Read it, then press Run.");
}

showLinkedCode();
addEventListener("hashchange", showLinkedCode);

for (const example of document.querySelectorAll(".playground-examples code")) {
  const tryIt = () => {
    cell.editor.source = example.textContent;
    session.run([cell]);
    cell.box.scrollIntoView({ block: "start" });
  };
  example.replaceWith(button(example.textContent, tryIt));
}
