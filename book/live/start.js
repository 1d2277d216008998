// All that a chapter loads before the reader asks: the button, and a look for earlier edits.
import { button, element } from "./dom.js";
import { savedEdits } from "./edits.js";

let opening;
let attempts = 0;

function open() {
  // A browser remembers a failed import by its address.
  const address = new URL(`chapter.js?v=${VERSION}${"&".repeat(attempts)}`, import.meta.url);
  opening ??= import(address).then(({ openChapter }) => openChapter());
  return opening;
}

function offer(label, explanation) {
  const words = element("span", { role: "status" }, explanation);
  const line = element("p", { className: "live-offer", tabIndex: -1 });
  line.append(button(label, () => start(line, words)), words);
  return line;
}

async function start(line, words) {
  words.textContent = "Loading the editor…";
  try {
    (await open()).start();
  } catch {
    opening = undefined;
    attempts += 1;
    words.textContent = "The editor could not be downloaded. Try again.";
    return;
  }
  for (const shown of offers) {
    shown.replaceChildren("Edit any cell. Your edits stay in this browser.");
  }
  line.focus({ preventScroll: true }); // the keyboard goes on from where the button was
}

const offers = [
  offer("Edit and run", `loads ${DOWNLOAD_MB} MB`),
  offer("Answer on this page", `It downloads Python, which is ${DOWNLOAD_MB} MB.`),
];
document.querySelector(".above .part").after(offers[0]);
document.querySelector("#exercises > h2")?.after(offers[1]);
if (savedEdits().size) open();
