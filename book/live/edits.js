// What a page keeps in the reader's browser. Each is an item, so two tabs do not undo each other.
// Some hosts serve a page both with and without its ".html".
const PAGE = location.pathname.replace(/\.html$/, "");

function store(prefix) {
  return {
    all() {
      try {
        const items = Object.entries(localStorage).filter(([key]) => key.startsWith(prefix));
        return new Map(items.map(([key, value]) => [key.slice(prefix.length), value]));
      } catch {
        return new Map(); // storage is switched off
      }
    },

    /** Store a value, or with `undefined` remove it. Says whether the browser let it. */
    save(key, value) {
      try {
        if (value === undefined) localStorage.removeItem(prefix + key);
        else localStorage.setItem(prefix + key, value);
        return true;
      } catch {
        return false;
      }
    },
  };
}

export const { all: savedEdits, save: saveEdit } = store(`opatlas:${PAGE}:`);
export const unfinished = store(`opatlas-unfinished:${PAGE}:`);
