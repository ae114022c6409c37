/** Pan and zoom. The transform goes straight to the DOM, so moving redraws nothing. */
import { signal } from "@preact/signals";
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";
import { type Box, clamp, type Point, type Size } from "../layout/geometry";
import type { Scene } from "../scene/build";

/** The smallest scale at which labels read comfortably. The camera goes below it only when asked to. */
const READABLE = 0.85;
const LARGEST_FIT = 1.25;
const SCALES: [number, number] = [0.01, 4];
const MARGIN = 20;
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

function moveTo(x: number, y: number, k: number): void {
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

function fittingScale(scene: Size): number {
  const { width, height } = measure();
  const scale = Math.min((width - 2 * MARGIN) / scene.width, (height - 2 * MARGIN) / scene.height);
  return clamp(scale, SCALES[0], LARGEST_FIT);
}

export function fit(scene: Size): void {
  centreOn({ x: scene.width / 2, y: scene.height / 2 }, fittingScale(scene));
}

/** The whole picture if it can be read that way; otherwise its top, where the inputs are. */
export function start(scene: Scene): void {
  const k = Math.max(READABLE, fittingScale(scene));
  const { width, height } = measure();
  const spare = { x: width - scene.width * k, y: height - scene.height * k };
  const seen = scene.items.filter(({ shelved, open, y }) => !shelved && !open && y * k < height);
  const middles = seen.map((box) => box.x + box.width / 2).sort((a, b) => a - b);
  const middle = middles[middles.length >> 1] ?? 0;
  // When it is too wide, what is set aside is the first to go off screen.
  const flowWidth = (scene.shelf?.x ?? scene.width) * k;
  const leftmost = Math.min(MARGIN, width - flowWidth - MARGIN);
  const x = spare.x >= MARGIN ? spare.x / 2 : clamp(width / 2 - middle * k, leftmost, MARGIN);
  moveTo(Math.round(x), Math.round(Math.max(MARGIN, spare.y / 2)), k);
}

/** Keeps an item where it was on screen although the layout moved it. */
export function hold(before: Point, after: Point): void {
  const { k } = transform.peek();
  panBy((before.x - after.x) * k, (before.y - after.y) * k);
}

/** Brings a box into view at a readable size, or its top left corner if it is too large. */
export function reveal(box: Box): void {
  const { width, height } = measure();
  const now = transform.peek();
  const k = Math.max(now.k, READABLE);
  const along = (offset: number, from: number, size: number, room: number) => {
    const inView = k === now.k && offset + from * k >= 0 && offset + (from + size) * k <= room;
    return inView ? offset : Math.max(MARGIN, (room - size * k) / 2) - from * k;
  };
  moveTo(along(now.x, box.x, box.width, width), along(now.y, box.y, box.height, height), k);
}

/** The part of the scene that is on screen. */
export function visibleBox(): Box {
  const { x, y, k } = transform.value;
  return { x: -x / k, y: -y / k, width: viewport.value.width / k, height: viewport.value.height / k };
}
