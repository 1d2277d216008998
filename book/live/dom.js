/** An element with these properties. A string among its children is text, and never markup. */
export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

export function button(label, onclick) {
  return element("button", { type: "button", className: "live-button", onclick }, label);
}
