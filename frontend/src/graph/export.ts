/** The picture as a file that needs neither this page's styles nor its script. */
import type { Size } from "../layout/geometry";

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 24;
/** Canvas limits that current desktop browsers all meet. */
const LONGEST_SIDE = 16000;
const MOST_PIXELS = 64e6;

const PAINT = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linejoin", "opacity"];
const TYPE = ["font-size", "font-weight", "paint-order"];

/** XML cannot hold most control characters or half a surrogate pair, though a node's name can. */
const NOT_XML = /[^\t\n\r\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;

/** Copies the drawing with its styles resolved to attributes, since many editors ignore CSS variables. */
function standalone(picture: Element, width: number, height: number): string {
  const stage = picture.firstElementChild as Element;
  const copy = stage.cloneNode(true) as Element;
  const originals = stage.querySelectorAll("*");
  for (const [index, element] of copy.querySelectorAll("*").entries()) {
    const style = getComputedStyle(originals.item(index));
    const wanted = { g: ["opacity"], title: [], text: [...PAINT, ...TYPE] }[element.localName] ?? PAINT;
    for (const name of element.getAttributeNames()) {
      if (/^(aria-|role$|id$|class$)/.test(name)) element.removeAttribute(name);
    }
    for (const name of wanted) element.setAttribute(name, style.getPropertyValue(name));
  }
  copy.setAttribute("transform", `translate(${MARGIN},${MARGIN})`);

  const { fontFamily, backgroundColor } = getComputedStyle(picture);
  const create = (tag: string, attributes: Record<string, string | number>) => {
    const element = document.createElementNS(SVG, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
    return element;
  };
  const root = create("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": fontFamily });
  root.append(create("rect", { width, height, fill: backgroundColor }), copy);
  return new XMLSerializer().serializeToString(root).replace(NOT_XML, "\ufffd");
}

async function rasterise(svg: Blob, width: number, height: number): Promise<Blob> {
  const image = new Image();
  image.src = URL.createObjectURL(svg);
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const scale = Math.min(2, LONGEST_SIDE / Math.max(width, height), Math.sqrt(MOST_PIXELS / (width * height)));
  const canvas = new OffscreenCanvas(Math.ceil(width * scale), Math.ceil(height * scale));
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type: "image/png" });
}

export async function exportPicture(scene: Size, name: string, format: "svg" | "png"): Promise<void> {
  const picture = document.getElementById("picture");
  if (!picture) return;
  const [width, height] = [Math.ceil(scene.width + 2 * MARGIN), Math.ceil(scene.height + 2 * MARGIN)];
  const svg = new Blob([standalone(picture, width, height)], { type: "image/svg+xml" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(format === "svg" ? svg : await rasterise(svg, width, height));
  link.download = `${name.replace(/[^\p{L}\p{N}_-]+/gu, "_").replace(/^_+|_+$/g, "") || "graph"}.${format}`;
  link.click();
  // The download reads the URL after this task ends.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
