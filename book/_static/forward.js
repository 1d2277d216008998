// A link to an entry of the API reference goes on from the index to the entry's own page.
function forward() {
  const entry = document.querySelector("a.forwards:target");
  if (entry) location.replace(entry.href);
}
addEventListener("load", forward);
addEventListener("hashchange", forward);
