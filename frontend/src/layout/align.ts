/**
 * Chooses x positions, keeping the order within each row. The main path runs straight down and the rest gathers
 * around it. dagre's own positions turn a chain with a variable at every step into a staircase.
 */
import { at } from "./geometry";

const BOX_GAP = 22;
const LANE_GAP = 14;
const SMOOTHING_SWEEPS = 8;
const STRAIGHTENING_SWEEPS = 2;
/** Draws side branches towards the main path, or they would push each other ever further out. */
const PULL = 0.9;
const SNAP = 48;
const PINNED = 1e6;

/** A box, or a link where it passes a row. `x` is its axis; it reaches `left` and `right` from there. */
export interface Spot {
  x: number;
  row: number;
  left: number;
  right: number;
  area: number;
}

/** The spots of one link, from its upper box to its lower. */
export type Track = Spot[];

/** The path from top to bottom that covers the most area. */
function spine(tracks: Track[]): Set<Spot> {
  const best = new Map<Spot, { area: number; track: Track }>();
  const areaTo = (spot: Spot) => best.get(spot)?.area ?? spot.area;
  for (const track of [...tracks].sort((a, b) => at(a, 0).row - at(b, 0).row)) {
    const end = at(track, track.length - 1);
    const area = areaTo(at(track, 0)) + end.area;
    if (area > areaTo(end)) best.set(end, { area, track });
  }
  const spots = new Set<Spot>();
  let step = [...best.values()].sort((a, b) => b.area - a.area)[0];
  for (; step; step = best.get(at(step.track, 0))) for (const spot of step.track) spots.add(spot);
  return spots;
}

/** Puts a row as near its wishes as the gaps allow: neighbours that would collide move as one block. */
function settle(row: Spot[], wish: (spot: Spot) => { x: number; weight: number }): void {
  const blocks: { sum: number; weight: number; members: [Spot, number][] }[] = [];
  let offset = 0;
  for (const [index, spot] of row.entries()) {
    const before = row[index - 1];
    if (before) offset += before.right + spot.left + (before.area && spot.area ? BOX_GAP : LANE_GAP);
    const { x, weight } = wish(spot);
    const block = { sum: (x - offset) * weight, weight, members: [[spot, offset]] as [Spot, number][] };
    for (let last = blocks.at(-1); last && last.sum / last.weight > block.sum / block.weight; last = blocks.at(-1)) {
      block.sum += last.sum;
      block.weight += last.weight;
      block.members.push(...last.members);
      blocks.pop();
    }
    blocks.push(block);
  }
  for (const { sum, weight, members } of blocks) {
    for (const [spot, shift] of members) spot.x = Math.round(sum / weight + shift);
  }
}

/** A link that passes several rows keeps to one lane, if every row has room for it there. */
function straighten(lane: Spot[], rows: Spot[][]): void {
  const limit = (side: number) =>
    lane.map((spot) => {
      const row = at(rows, spot.row);
      const next = row[row.indexOf(spot) + side];
      return next ? next.x - side * ((side > 0 ? next.left : next.right) + LANE_GAP - 1) : side * Infinity;
    });
  const [low, high] = [Math.max(...limit(-1)), Math.min(...limit(1))];
  if (low > high) return;
  const x = Math.max(low, Math.min(high, at(lane, 0).x));
  for (const spot of lane) spot.x = x;
}

/** Moves the spots, and returns the x of the main path. */
export function align(boxes: Spot[], tracks: Track[]): number {
  const rows: Spot[][] = [];
  const neighbours = new Map<Spot, Spot[]>();
  for (const spot of [...new Set([...boxes, ...tracks.flat()])].sort((a, b) => a.x - b.x)) {
    rows[spot.row] = [...(rows[spot.row] ?? []), spot];
    neighbours.set(spot, []);
  }
  for (const track of tracks) {
    for (const [index, lower] of track.slice(1).entries()) {
      neighbours.get(lower)?.push(at(track, index));
      neighbours.get(at(track, index))?.push(lower);
    }
  }
  const main = spine(tracks);
  for (const spot of neighbours.keys()) spot.x = 0;

  for (let sweep = 0; sweep < SMOOTHING_SWEEPS + STRAIGHTENING_SWEEPS; sweep++) {
    const wish = (spot: Spot) => {
      const xs = (neighbours.get(spot) ?? []).map(({ x }) => x);
      if (main.has(spot) || !xs.length) return { x: 0, weight: main.has(spot) ? PINNED : 1 };
      if (sweep < SMOOTHING_SWEEPS)
        return { x: (PULL * xs.reduce((sum, x) => sum + x)) / xs.length, weight: xs.length };
      // Lining up with a neighbour that is nearly in line turns a wobble into a straight edge.
      const near = xs.filter((x) => Math.abs(x - spot.x) < SNAP).sort((a, b) => Math.abs(b) - Math.abs(a));
      return { x: near[0] ?? spot.x, weight: xs.length };
    };
    for (const row of sweep % 2 ? [...rows].reverse() : rows) settle(row, wish);
  }
  for (const track of tracks) if (track.length > 3 && !main.has(at(track, 1))) straighten(track.slice(1, -1), rows);

  const axis = -Math.floor(Math.min(...rows.map((row) => at(row, 0).x - at(row, 0).left)));
  for (const spot of neighbours.keys()) spot.x += axis;
  return axis;
}
