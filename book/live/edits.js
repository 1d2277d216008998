// A reader's edits, kept in their own browser. Each is an item, so two tabs do not undo each other.
// Some hosts serve a page both with and without its ".html".
const PREFIX = `opatlas:${location.pathname.replace(/\.html$/, "")}:`;

export function savedEdits() {
  try {
    const items = Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX));
    return new Map(items.map(([key, source]) => [key.slice(PREFIX.length), source]));
  } catch {
    return new Map(); // storage is switched off
  }
}

/** Store an edit, or with `undefined` remove it. Says whether the browser let it. */
export function saveEdit(key, source) {
  try {
    if (source === undefined) localStorage.removeItem(PREFIX + key);
    else localStorage.setItem(PREFIX + key, source);
    return true;
  } catch {
    return false;
  }
}
