// Save: the present step as an SVG or a PNG, and a page that plays by itself.
const PAINTS = ["color", "fill", "fill-opacity", "opacity", "visibility", "text-anchor", "font-family", "font-size"];
PAINTS.push("font-weight", "stroke", "stroke-opacity", "stroke-width", "stroke-linecap");

/** The stage as it stands, as one SVG that needs no style sheet. */
function snapshot(stage) {
  const origin = stage.getBoundingClientRect();
  const [width, height] = [Math.ceil(origin.width) + 16, Math.ceil(origin.height) + 16];
  const whole = shape("svg", { width, height });
  const isDark = Number(getComputedStyle(stage).color.match(/[\d.]+/)[0]) > 128;
  whole.append(shape("rect", { width, height, fill: isDark ? "#181818" : "#fff" }));
  for (const layer of [...stage.children].filter((child) => child.getClientRects().length)) {
    const [copy, box] = [layer.cloneNode(true), layer.getBoundingClientRect()];
    const copies = [copy, ...copy.querySelectorAll("*")];
    [layer, ...layer.querySelectorAll("*")].forEach((node, k) => {
      const look = getComputedStyle(node);
      copies[k].style.cssText = PAINTS.map((name) => `${name}:${look.getPropertyValue(name)}`).join(";");
    });
    const place = { x: box.x - origin.x + 8, y: box.y - origin.y + 8, width: box.width, height: box.height };
    for (const [key, value] of Object.entries(place)) copy.setAttribute(key, value);
    whole.append(copy);
  }
  return new XMLSerializer().serializeToString(whole);
}

async function asPng(stage) {
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(snapshot(stage))}` });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

/** It is built as a document, so the picture's words stay text. */
function asPage(image, scene) {
  const page = document.implementation.createHTMLDocument(image.alt);
  const add = (parent, name, properties) => parent.appendChild(Object.assign(page.createElement(name), properties));
  add(page.head, "meta", { name: "viewport", content: "width=device-width, initial-scale=1" });
  const host = add(page.body, "main");
  add(host, "img", { alt: image.alt, src: image.src });
  add(host, "opatlas-player").dataset.scene = JSON.stringify(scene);
  add(page.body, "script", { textContent: `(${definePlayer})();document.querySelector("main").shadowRoot.querySelector(".play")?.click();` });
  return `<!DOCTYPE html><meta charset="utf-8">${page.documentElement.outerHTML}`;
}

/** A still may come from a stranger's code, so even the SVG is made of the stage's plain shapes. */
async function save(kind, stage, image, scene) {
  const makers = { svg: () => snapshot(stage), png: () => asPng(stage), html: () => asPage(image, scene) };
  const href = URL.createObjectURL(new Blob([await makers[kind]()], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: `picture.${kind}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
