// A chapter whose cells can be edited and run. start.js loads this when the reader asks.
import { Cell } from "./cell.js";
import { button } from "./dom.js";
import { saveEdit, savedEdits } from "./edits.js";
import { Session } from "./session.js";

/** Make the cells editable, with the reader's earlier edits. Python waits for `start()`. */
export function openChapter() {
  const article = document.querySelector("article");
  const runAll = () => session.run(session.cells.filter((cell) => !cell.isSolution));
  const session = new Session("run", button("Run all", runAll), button("Reset", reset));
  session.cells = [...article.querySelectorAll(".cell")].map(
    (box, k) => new Cell(box, `cell ${k + 1}`, session, save),
  );
  article.append(session.bar);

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

  function reset() {
    const edited = session.cells.filter((cell) => cell.isEdited);
    const edits = new Map(edited.map((cell) => [keyOf(cell), cell.editor.source]));
    session.end();
    for (const cell of session.cells) cell.showPublished();
    for (const key of savedEdits().keys()) saveEdit(key, undefined);
    session.say("The page is as published. ", edits.size ? button("Undo", () => restore(edits)) : "");
  }

  session.say("Shift+Enter runs a cell.");
  restore(savedEdits());
  return session;
}
