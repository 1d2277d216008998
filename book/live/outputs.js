// A cell's outputs, in the markup that the book gives to its stored ones.
import DOMPurify from "dompurify";

import { element } from "./dom.js";

const CLASSES = { stdout: "stream", stderr: "stderr", result: "text_plain", error: "traceback" };

/** No output can run a script in the page. A picture needs none, since the page has the player. */
export function markup(html) {
  return DOMPurify.sanitize(html, { ADD_TAGS: ["opatlas-player"], FORCE_BODY: true, RETURN_DOM_FRAGMENT: true });
}

/** The link stays, since a browser may refuse a download that no click started. */
function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  const link = element("a", { href, download: name }, name);
  link.click();
  return element("p", { className: "output live-file" }, "Saved ", link, " to your downloads.");
}

/** Add an output of kernel.py to a cell's area, and return its element. */
export function appendOutput(area, { kind, text, html, name }) {
  if (kind === "file") return area.appendChild(download(name, text));
  if (html !== undefined) {
    return area.appendChild(element("div", { className: "output text_html" }, markup(html)));
  }
  const className = `output ${CLASSES[kind]} highlight-none`;
  const continuesAStream = kind.startsWith("std") && area.lastChild?.className === className;
  if (!continuesAStream) {
    area.append(element("div", { className }, element("div", { className: "highlight" }, element("pre", { tabIndex: 0 }))));
  }
  area.lastChild.querySelector("pre").append(text);
  return area.lastChild;
}
