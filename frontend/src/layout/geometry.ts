export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Box = Point & Size;

/** From one box to another, by index. */
export type Link = [number, number];

/** `axis` is how far from the left side the main flow passes through, so that it stays straight across scopes. */
export type Block = Size & { axis: number };

export interface LayoutTask {
  sizes: Block[];
  links: Link[];
}

export interface Layout extends Block {
  /** In the order of the task's sizes. */
  boxes: Box[];
  /** In the order of the task's links; `null` for one that was too long to route. */
  routes: (Point[] | null)[];
}

export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}

export function moved<T extends Point>(point: T, by: Point): T {
  return { ...point, x: point.x + by.x, y: point.y + by.y };
}

export function overlaps(a: Box, b: Box): boolean {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

/** For indices that are valid by construction. */
export function at<T>(list: readonly T[], index: number): T {
  const value = list[index];
  if (value === undefined) throw new RangeError(`Layout has no element ${index}`);
  return value;
}

/** Places boxes left to right, starting a new row when `limit` is reached. */
export function packRows(sizes: Size[], limit: number, gap: number): Size & { boxes: Box[] } {
  let [x, y, width, height] = [0, 0, 0, 0];
  const boxes = sizes.map((size) => {
    if (x > 0 && x + size.width > limit) [x, y] = [0, height + gap];
    const box = { x, y, width: size.width, height: size.height };
    width = Math.max(width, x + size.width);
    height = Math.max(height, y + size.height);
    x += size.width + gap;
    return box;
  });
  return { width, height, boxes };
}
