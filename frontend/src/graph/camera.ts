/** Pan and zoom. The transform goes straight to the DOM, so moving redraws nothing. */
import { signal } from "@preact/signals";
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";
import { type Box, clamp, overlaps, type Point, type Size } from "../layout/geometry";
import type { Scene } from "../scene/build";

/** The smallest scales at which labels read comfortably, can still be read, and at least show the model's outline. */
const READABLE = 0.85;
const LEGIBLE = 0.7;
const OUTLINE = 0.25;
/** From this scale on, revealing an item does not zoom in, which would cut off a picture that was shrunk to fit. */
const KEPT = 0.55;
const SHRINK = 0.98;
const LARGEST_FIT = 1.25;
const SCALES: [number, number] = [0.01, 4];
const MARGIN = 20;
const MINIMAP = { width: 140, height: 160, least: 36 };
/** Its padding and its distance from the corner in styles/stage.css, and a little air. */
const MINIMAP_MARGIN = 32;
const WHEEL_LINE = 20;

/** Screen position = scene position × k + (x, y). */
export const transform = signal({ x: 0, y: 0, k: 1 });
export const viewport = signal<Size>({ width: 0, height: 0 });

const behaviour = zoom<SVGSVGElement, unknown>()
  .scaleExtent(SCALES)
  .clickDistance(4)
  // Models are tall, so the wheel scrolls. Browsers report a pinch as a wheel with Ctrl.
  .filter((event) => (event.type === "wheel" ? event.ctrlKey || event.metaKey : !event.button))
  .wheelDelta((event) => clamp(-event.deltaY * (event.deltaMode ? 0.2 : 0.01), -0.35, 0.35));

let canvas: SVGSVGElement | null = null;

export function attachCamera(svg: SVGSVGElement, stage: SVGGElement): () => void {
  canvas = svg;
  behaviour.on("zoom", (event: D3ZoomEvent<SVGSVGElement, unknown>) => {
    stage.setAttribute("transform", event.transform.toString());
    transform.value = event.transform;
  });
  select(svg).call(behaviour).on("dblclick.zoom", null);
  const scroll = (event: WheelEvent) => {
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) return;
    const step = event.deltaMode ? -WHEEL_LINE : -1;
    const [x, y] = event.shiftKey && !event.deltaX ? [event.deltaY, 0] : [event.deltaX, event.deltaY];
    panBy(x * step, y * step);
  };
  svg.addEventListener("wheel", scroll, { passive: false });
  const observer = new ResizeObserver(measure);
  observer.observe(svg);
  return () => {
    observer.disconnect();
    canvas = null;
  };
}

function measure(): Size {
  const { width, height } = canvas?.getBoundingClientRect() ?? viewport.peek();
  viewport.value = { width, height };
  return { width, height };
}

export function moveTo(x: number, y: number, k: number): void {
  if (canvas) behaviour.transform(select(canvas), zoomIdentity.translate(x, y).scale(k));
}

export function panBy(dx: number, dy: number): void {
  const { x, y, k } = transform.peek();
  moveTo(x + dx, y + dy, k);
}

export function zoomBy(factor: number): void {
  if (canvas) behaviour.scaleBy(select(canvas), factor);
}

export function centreOn(point: Point, k = transform.peek().k): void {
  const { width, height } = measure();
  moveTo(width / 2 - point.x * k, height / 2 - point.y * k, k);
}

/** The notices lie over the top of the stage, which is where a model has its inputs. */
const noticeAbove = () => document.getElementById("modes")?.offsetHeight ?? 0;

function fittingScale(scene: Scene): number {
  const { width, height } = measure();
  const scale = Math.min((width - 2 * MARGIN) / scene.width, (height - 2 * MARGIN - noticeAbove()) / scene.height);
  return clamp(scale, SCALES[0], LARGEST_FIT);
}

export function fit(scene: Scene): void {
  const k = fittingScale(scene);
  centreOn({ x: scene.width / 2, y: (scene.height - noticeAbove() / k) / 2 }, k);
}

/** From the left of the first box to the right of the last, among those that start above `bottom`. */
function span(boxes: Box[], bottom: number): { left: number; width: number } {
  const seen = boxes.filter(({ y }) => y < bottom);
  const left = seen.reduce((least, { x }) => Math.min(least, x), seen[0]?.x ?? 0);
  return { left, width: seen.reduce((most, { x, width }) => Math.max(most, x + width - left), 0) };
}

/** The whole picture if it can be read that way; otherwise its top, where the inputs are, whole across the width. */
export function start(scene: Scene): void {
  const { width, height } = measure();
  const room = width - 2 * MARGIN;
  const largest = Math.max(READABLE, fittingScale(scene));
  /** The largest scale from `least` on at which those of the boxes that are on screen fit side to side. */
  const fitting = (boxes: Box[], least: number) => {
    for (let k = largest; k >= least; k *= SHRINK) {
      const seen = span(boxes, height / k);
      if (seen.width * k <= room) return { k, ...seen };
    }
    return null;
  };
  // Before the model gets small, what is set aside goes off screen, and then the edges of open scopes.
  const cards = scene.items.filter(({ open, item }) => !open && item.role === "model");
  const inFlow = cards.filter(({ shelved }) => !shelved);
  const framed = scene.items.filter(({ item, depth, shelved }) => !depth && (!shelved || item.role === "model"));
  const first = inFlow[0] ?? { x: 0, width: 0 };
  const view = fitting([{ x: 0, y: 0, width: scene.width, height: scene.height }], LEGIBLE) ??
    fitting(framed, LEGIBLE) ??
    fitting(cards, OUTLINE) ?? { k: READABLE, left: first.x, width: first.width };
  const { k } = view;
  const x = width / 2 - (view.left + view.width / 2) * k;
  const top = MARGIN + noticeAbove();
  moveTo(Math.round(x), Math.round(Math.max(top, (height - scene.height * k) / 2)), k);
}

/** Keeps an item where it was on screen although the layout moved it. */
export function hold(before: Point, after: Point): void {
  const { k } = transform.peek();
  panBy((before.x - after.x) * k, (before.y - after.y) * k);
}

/** Zooms out around the corner of a scope that has just opened, if it pushed cards off the right side. */
export function makeRoom(opened: Box, scene: Scene): void {
  const { x, y, k } = transform.peek();
  const corner = { x: x + opened.x * k, y: y + opened.y * k };
  const beside = scene.items.filter(
    (box) => !box.shelved && overlaps(box, { ...visibleBox(), x: opened.x, width: scene.width }),
  );
  const right = beside.reduce((most, box) => Math.max(most, box.open ? 0 : box.x + box.width), opened.x + opened.width);
  const room = measure().width - corner.x;
  if ((right - opened.x) * k <= room) return;
  const smaller = Math.max(LEGIBLE, (room - MARGIN) / (right - opened.x));
  if (smaller < k) moveTo(corner.x - opened.x * smaller, corner.y - opened.y * smaller, smaller);
}

/** Brings a box into view at a readable size and clear of the minimap, or its top left corner if it is too large. */
export function reveal(box: Box, scene: Size): void {
  const { width, height } = measure();
  const now = transform.peek();
  const k = now.k < KEPT ? READABLE : now.k;
  const along = (offset: number, from: number, size: number, room: number) => {
    const inView = k === now.k && offset + from * k >= 0 && offset + (from + size) * k <= room;
    return inView ? offset : Math.max(MARGIN, (room - size * k) / 2) - from * k;
  };
  let [x, y] = [along(now.x, box.x, box.width, width), along(now.y, box.y, box.height, height)];
  const map = minimapSize(scene);
  const free = { width: width - map.width - MINIMAP_MARGIN, height: height - map.height - MINIMAP_MARGIN };
  const whole = x >= 0 && y >= 0 && x + scene.width * k <= width && y + scene.height * k <= height;
  if (!whole && x + (box.x + box.width) * k > free.width && y + (box.y + box.height) * k > free.height) {
    if (box.height * k + MARGIN <= free.height) y = along(y, box.y, box.height, free.height);
    else x = along(x, box.x, box.width, free.width);
  }
  moveTo(x, y, k);
}

/** A very tall or wide picture is stretched, so that it does not shrink to a line. */
export function minimapSize({ width, height }: Size): Size {
  const scale = Math.min(MINIMAP.width / width, MINIMAP.height / height);
  return { width: Math.max(MINIMAP.least, width * scale), height: Math.max(MINIMAP.least, height * scale) };
}

/** The part of the scene that is on screen. */
export function visibleBox(): Box {
  const { x, y, k } = transform.value;
  return { x: -x / k, y: -y / k, width: viewport.value.width / k, height: viewport.value.height / k };
}
