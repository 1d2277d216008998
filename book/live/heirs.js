// Which cell of a revised chapter took the place of an old one. A key is a cell's published code.
const LEAST_LIKENESS = 0.4;

/** Neighbouring words. Layout is left out, since it changes when code is only moved. */
function pairsIn(key) {
  const words = ["", ...(key.replace(/^\d+:/, "").match(/\w+/g) ?? []), ""];
  return new Set(words.slice(1).map((word, k) => `${words[k]} ${word}`));
}

function likeness(a, b) {
  // A marking cell and a solution say what they are, and each answer names its exercise.
  const role = (key) => key.match(/# The marking|# Solution|exercise_\d+(?=\.check)/g)?.join();
  if (role(a) !== role(b)) return 0;
  const [first, second] = [pairsIn(a), pairsIn(b)];
  const shared = [...first].filter((pair) => second.has(pair)).length;
  return (2 * shared) / (first.size + second.size) + (role(a) ? LEAST_LIKENESS : 0);
}

/** From each old key to the free key that is most like it, if one is like it at all. */
export function heirs(old, free) {
  const pairs = old.flatMap((from) => free.map((to) => ({ from, to, score: likeness(from, to) })));
  const moves = new Map();
  for (const { from, to, score } of pairs.sort((a, b) => b.score - a.score)) {
    if (score >= LEAST_LIKENESS && !moves.has(from) && ![...moves.values()].includes(to)) moves.set(from, to);
  }
  return moves;
}
