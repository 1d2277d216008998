// A chapter whose cells can be edited and run. start.js loads this when the reader asks.
import { Cell } from "./cell.js";
import { button, element } from "./dom.js";
import { saveEdit, savedEdits, unfinished } from "./edits.js";
import { heirs } from "./heirs.js";
import { Session } from "./session.js";

/** Make the cells editable, with the reader's earlier edits. Python waits for `start()`. */
export function openChapter() {
  const article = document.querySelector("article");
  const runAll = () => session.run(session.cells.filter((cell) => !cell.isSolution && !cell.isUnfinished));
  const request = (cell) => ["run", cell.editor.source, cell.name, !cell.isEdited];
  const session = new Session(request, button("Run all", runAll), button("Reset", reset));
  session.cells = [...article.querySelectorAll(".cell")].map(
    (box, k) => new Cell(box, `cell ${k + 1}`, session, save),
  );
  session.onUnfinished = (cell, isSo) => unfinished.save(keyOf(cell), isSo ? "yes" : undefined);
  article.querySelector(".above").after(session.bar);

  // A cell is known by its published code, so an edit stays in place when the chapter is revised.
  function keyOf(cell) {
    const twins = session.cells.filter((other) => other.published === cell.published);
    return `${twins.indexOf(cell)}:${cell.published}`;
  }

  function save(cell) {
    if (!saveEdit(keyOf(cell), cell.isEdited ? cell.editor.source : undefined)) {
      session.say("This browser will not store your edits, so a reload will lose them.");
    }
  }

  function restore(edits) {
    for (const cell of session.cells) cell.editor.source = edits.get(keyOf(cell)) ?? cell.editor.source;
    if (session.cells.some((cell) => cell.isEdited)) session.say("Your edits are back. Shift+Enter runs a cell.");
  }

  /** An edit of a cell that the book has since changed moves to the cell that took its place. */
  function moveOldEdits() {
    const edits = savedEdits();
    const keys = session.cells.map(keyOf);
    const old = [...edits.keys()].filter((key) => !keys.includes(key));
    const moves = heirs(old, keys.filter((key) => !edits.has(key)));
    for (const key of old) {
      if (!moves.has(key)) session.bar.after(homeless(edits.get(key)));
      else if (saveEdit(moves.get(key), edits.get(key))) saveEdit(key, undefined);
    }
  }

  function homeless(source) {
    const summary = element("summary", {}, "You edited a cell that this chapter no longer has");
    return element("details", { className: "live-homeless" }, summary, element("pre", {}, source));
  }

  function reset() {
    const edited = session.cells.filter((cell) => cell.isEdited);
    const edits = new Map(edited.map((cell) => [keyOf(cell), cell.editor.source]));
    session.end();
    for (const cell of session.cells) cell.showPublished();
    for (const key of savedEdits().keys()) saveEdit(key, undefined);
    for (const notice of article.querySelectorAll(".live-homeless")) notice.remove();
    session.say("The page is as published. ", edits.size ? button("Undo", () => restore(edits)) : "");
  }

  session.say("Shift+Enter runs a cell.");
  moveOldEdits();
  restore(savedEdits());
  const stopped = unfinished.all();
  for (const cell of session.cells) if (stopped.has(keyOf(cell))) cell.isUnfinished = true;
  return session;
}
