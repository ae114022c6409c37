export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Box = Point & Size;

/** Something to lay out. Lines enter at its top and leave at its bottom, at ports measured from its left side. */
export interface Block extends Size {
  inlets: number[];
  outlets: number[];
  /** How far to either side of an inlet its lines may arrive, so that their arrows stay apart. */
  spread: number;
  /** What it adds to a path's claim to be the main one, if not its area. */
  weight?: number;
}

/** In place of a block's index: the frame around them all. Links start at its inlets and end at its outlets. */
export const FRAME = -1;

export interface End {
  block: number;
  port: number;
}

export interface Link {
  from: End;
  to: End;
}

export interface LayoutTask {
  blocks: Block[];
  links: Link[];
  /** How many ports the frame has. */
  inlets: number;
  outlets: number;
}

/** Each stretch leaves and arrives vertically. One that ends as high as it starts is a loop's U-turn. */
export type Route = Point[];

export interface Layout extends Size {
  /** Where the frame's ports are. Nothing lies above an inlet's route, or below an outlet's. */
  inlets: number[];
  outlets: number[];
  /** In the order of the task's blocks. */
  boxes: Box[];
  /** In the order of the task's links; `null` for one that was too long to route. */
  routes: (Route | null)[];
}

/** The height that a stretch needs to travel so far sideways without running flat. */
export function headroom(sideways: number): number {
  return 20 + Math.min(56, Math.round(Math.abs(sideways) / 9));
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

/** The members of each group keep their order. */
export function groupBy<T, Key>(list: Iterable<T>, keyOf: (member: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const member of list) {
    const key = keyOf(member);
    if (!groups.get(key)?.push(member)) groups.set(key, [member]);
  }
  return groups;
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
