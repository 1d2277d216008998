// Pointing: which cell the pointer or the keyboard is on, and who its partners are.

/** The moves that lead to a cell, those that lead on from it, and those that it guides. */
function movesThrough(cell, moves) {
  const found = new Set(moves.filter((move) => move.guides.includes(cell)));
  const [ahead, behind] = [new Set([cell]), new Set([cell])];
  for (const move of moves) {
    const sources = move.sources.filter((source) => ahead.has(source));
    if (sources.length) {
      found.add({ ...move, sources });
      ahead.add(move.target);
    }
  }
  for (const move of moves.toReversed()) {
    if (behind.has(move.target)) {
      found.add(move);
      for (const source of move.sources) behind.add(source);
    }
  }
  return [...found];
}

/** Left and right go through every cell in turn. Up and down go to the nearest that way. */
function neighbour(board, cell, key) {
  const { cells } = board;
  const at = cells.indexOf(cell);
  const inTurn = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: cells.length - 1 }[key];
  if (inTurn !== undefined) return cells[inTurn] ?? cell;
  const sign = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (!sign) return null;
  const from = board.box(cell);
  const ahead = (other) => sign * (board.box(other).y - from.y);
  const distance = (other) => ahead(other) + 3 * Math.abs(board.box(other).x - from.x);
  return cells.filter((other) => ahead(other) > from.h).sort((a, b) => distance(a) - distance(b))[0] ?? cell;
}

/** Call `point` with the cell under the pointer, or else the one that has the focus, or null. */
function watchPointing(board, point) {
  const { stage, cells } = board;
  const cellOf = (event) => event.target.closest("[data-k]");
  let focused = null;
  for (const cell of cells) cell.tabIndex = cell === cells[0] ? 0 : -1;

  stage.addEventListener("pointerover", (event) => {
    if (event.pointerType !== "touch" && cellOf(event)) point(cellOf(event));
  });
  stage.addEventListener("pointerleave", () => point(focused));
  stage.addEventListener("click", (event) => cellOf(event)?.focus({ preventScroll: true }));
  stage.addEventListener("focusin", (event) => {
    focused = cellOf(event);
    for (const cell of cells) cell.tabIndex = cell === focused ? 0 : -1;
    point(focused);
  });
  stage.addEventListener("focusout", () => point((focused = null)));
  stage.addEventListener("keydown", (event) => {
    const next = !event.altKey && !event.metaKey && neighbour(board, cellOf(event), event.key);
    if (event.key === "Escape") point((focused = null));
    if (!next) return;
    event.preventDefault();
    event.stopPropagation();
    next.focus();
    point((focused = next));
  });
}
