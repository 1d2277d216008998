import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import { HighlightStyle, bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { Decoration, EditorView, highlightSpecialChars, keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";

// The classes of Pygments, so that an editor has the book's own colours in both themes.
const likeTheBook = HighlightStyle.define([
  { tag: tags.keyword, class: "k" },
  { tag: [tags.bool, tags.null], class: "kc" },
  { tag: tags.operatorKeyword, class: "ow" },
  { tag: tags.operator, class: "o" },
  { tag: tags.number, class: "mi" },
  { tag: tags.string, class: "s2" },
  { tag: tags.comment, class: "c1" },
  { tag: tags.function(tags.definition(tags.variableName)), class: "nf" },
]);

// A long line wraps under its own indentation, as it does in the published code.
const hangingIndent = EditorView.decorations.compute(["doc"], ({ doc }) => {
  const lines = Array.from({ length: doc.lines }, (_, k) => doc.line(k + 1));
  const indented = ({ text, from }) => {
    const style = `--indent:${Math.min(text.search(/[^ ]|$/), 16)}`;
    return Decoration.line({ attributes: { style } }).range(from);
  };
  return Decoration.set(lines.map(indented));
});

export class Editor {
  #view;

  constructor({ source, label, onRun, onChange }) {
    const run = () => {
      onRun();
      return true;
    };
    const runKeys = ["Shift-Enter", "Mod-Enter"].map((key) => ({ key, run }));
    this.#view = new EditorView({
      doc: source,
      extensions: [
        keymap.of([...runKeys, ...defaultKeymap, ...historyKeymap, indentWithTab]),
        history(),
        pythonLanguage,
        indentUnit.of("    "),
        indentOnInput(),
        bracketMatching(),
        syntaxHighlighting(likeTheBook),
        // With these two, no part of the code in a link can be out of sight.
        highlightSpecialChars(),
        EditorView.lineWrapping,
        hangingIndent,
        EditorView.contentAttributes.of({ "aria-label": label }),
        EditorView.updateListener.of((update) => update.docChanged && onChange()),
      ],
    });
    this.element = this.#view.dom;
  }

  get source() {
    return this.#view.state.doc.toString();
  }

  set source(text) {
    if (text !== this.source) this.#view.dispatch({ changes: { from: 0, to: this.#view.state.doc.length, insert: text } });
  }
}
