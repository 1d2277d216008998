import { element } from "./dom.js";
import { markup } from "./outputs.js";

/** Give an explorer a field for each setting. `draw` turns what is typed into HTML. */
export function addFields(output, settings, draw) {
  const prepared = output.querySelector(".opatlas-explorer fieldset");
  const fields = Object.entries(settings[0]).map(([name, value]) =>
    element("input", { name, value, spellcheck: false, autocapitalize: "off", autocomplete: "off" }),
  );
  const view = element("section", { className: "live-typed" });
  const form = element(
    "form",
    { className: "live-settings", ariaLabel: "Settings of your own" },
    ...fields.map((field) => element("label", {}, field.name, field)),
    element("button", { className: "live-button" }, "Draw"),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    const html = await draw(Object.fromEntries(fields.map((field) => [field.name, field.value])));
    if (html === undefined) return;
    for (const choice of prepared.elements) choice.checked = false;
    view.replaceChildren(markup(html));
  };
  prepared.onchange = ({ target }) => {
    const setting = settings[target.value];
    for (const field of fields) field.value = setting[field.name] ?? field.value;
    view.replaceChildren();
  };
  prepared.after(form, view);
}
