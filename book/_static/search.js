// The search page. book/extensions/search.py writes INDEX, and names.js finds the operators.

const TITLES = { numpy: "NumPy", jax: "JAX", torch: "PyTorch", onnx: "ONNX", paddle: "Paddle", tensorflow: "TensorFlow" };

function operatorResult({ operator, alias }) {
  const { owner, parts } = Names.read(alias);
  const theirs = parts.slice(1).join(".").replace("nn.functional", "F").replace(/^at\./, "at[…].");
  const ours = make("code", operator.name);
  const lead = alias ? [`${TITLES[owner]}’s `, make("code", theirs), " is nearest to ", ours, " here. "] : [ours, ": "];
  return result(operator.url, operator.title, [...lead, operator.summary], "operator");
}

function topicResult({ url, title, about }) {
  return result(url, title[0].toUpperCase() + title.slice(1), [`${about}, see this page.`], "operator");
}

/** A pattern for each word that matters. It finds the word's other endings too. */
function patterns(query) {
  const words = query.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
  const telling = words.filter((word) => !/^(a|an|the|of|to|in|is|how|what|do|does|i|my|np|oa)$/.test(word));
  const stems = (telling.length ? telling : words).map((word) => word.replace(/(?<=\w{4})(ing|ed|es|s)$/, ""));
  return stems.map((stem) => new RegExp(`(?<![a-z0-9])${stem}[a-z]*`, "gi"));
}

/** The best place on each page that has all the words, best first. */
function findPlaces(words) {
  const count = (text, word) => text.match(word)?.length ?? 0;
  const score = (place, isTop) => {
    const prose = place.prose.join(" ");
    const each = words.map(
      (word) =>
        (count(place.heading, word) ? (isTop ? 8 : 4) + 4 / place.heading.split(/[ _.]/).length : 0) +
        Math.log2(1 + count(prose, word)) +
        (count(place.code, word) ? 0.3 : 0),
    );
    return each.includes(0) ? 0 : each.reduce((a, b) => a + b, 0);
  };
  return INDEX.pages
    .map((page) => {
      const scores = page.places.map((place, k) => score(place, k === 0));
      const best = Math.max(...scores);
      return { page, place: page.places[scores.indexOf(best)], best };
    })
    .filter(({ best }) => best)
    .sort((a, b) => b.best - a.best);
}

/** From the start of the sentence that has most of the words, with those words marked. */
function excerpt(prose, words) {
  const sentences = prose.flatMap((passage) => passage.split(/(?<=[.?!]) (?=[A-Z])/));
  const hits = sentences.map((sentence) => words.filter((word) => sentence.match(word)).length);
  const whole = sentences.slice(hits.indexOf(Math.max(...hits))).join(" ");
  const text = whole.length > 240 ? whole.slice(0, 240).replace(/\W+\w*$/, " …") : whole;
  const pieces = text.split(new RegExp(`(${words.map((word) => word.source).join("|")})`, "i"));
  return pieces.map((piece, k) => (k % 2 ? make("mark", piece) : piece));
}

function placeResult({ page, place }, words) {
  const [top] = page.places;
  const url = place === top ? page.url : `${page.url}#${place.anchor}`;
  const within = page.url.includes("/api/") ? "API reference" : top.heading.split(": ")[0];
  const title = place.heading.startsWith(within) ? place.heading : `${within} › ${place.heading}`;
  return result(url, title, excerpt(place.prose.length ? place.prose : top.prose, words));
}

/** A string among the children is text, and never markup. */
function make(name, ...children) {
  const made = document.createElement(name);
  made.append(...children);
  return made;
}

function result(href, title, context, className = "") {
  const link = Object.assign(make("a", title), { href });
  return Object.assign(make("li", link, Object.assign(make("p", ...context), { className: "context" })), { className });
}

function search(query) {
  const { found, missing, topics } = Names.match(query, INDEX.operators);
  const operators = found.filter(({ isPartial }) => !isPartial);
  // The book has few of TensorFlow's names, so the others lead to the sentence that says so.
  const isTensorFlow = !operators.length && missing.some(({ owner }) => owner === "tensorflow");
  const words = patterns(isTensorFlow ? "tensorflow" : (operators[0]?.operator.name ?? query));
  const isShown = (url) => [...operators.map(({ operator }) => operator), ...topics].some((shown) => shown.url === url);
  const places = findPlaces(words).filter(({ page, place }) => !isShown(page.url) && !isShown(`${page.url}#${place.anchor}`));
  const saysSo = ({ place }) => place.prose.some((passage) => /TensorFlow[^.]* not covered/.test(passage));
  if (isTensorFlow) places.sort((a, b) => saysSo(b) - saysSo(a));
  const named = [...operators.map(operatorResult), ...topics.map(topicResult)];
  const results = [...named, ...places.map((place) => placeResult(place, words))];
  document.querySelector("#search-results").replaceChildren(...results);
  const none = "Nothing in the book has all of these words. Try fewer, or the operator’s name alone.";
  const some = results.length === 1 ? "1 result" : `${results.length} results`;
  document.querySelector("#search-status").textContent = results.length ? some : query.trim() && none;
}

document.addEventListener("DOMContentLoaded", () => {
  const box = document.querySelector("article input");
  box.value ||= new URLSearchParams(location.search).get("q") ?? "";
  search(box.value);
  box.oninput = () => {
    search(box.value);
    history.replaceState(null, "", `?${new URLSearchParams({ q: box.value })}`);
  };
});
