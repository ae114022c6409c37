/**
 * Breaks links into steps from one row to the next. A link keeps a lane in each row that it passes, and all the links
 * from one port keep the same lane, which makes them a trunk.
 */
import { at, type End, FRAME, type LayoutTask, type Link } from "./geometry";

/** The time to order and align the rows grows with the number of lanes. */
const MOST_LANES = 1500;

/** A block, a port of the frame, or a lane. Only a block has a size. */
export interface Spot {
  row: number;
  /** Its place in the row, from the left. */
  place: number;
  /** Of its left side. */
  x: number;
  width: number;
  height: number;
  weight: number;
  ups: Step[];
  downs: Step[];
}

export interface Pin {
  spot: Spot;
  /** From the spot's left side. */
  offset: number;
}

export interface Step {
  upper: Pin;
  lower: Pin;
  /** A `turn` is not drawn: it ties a loop's lane to the block at its end, by way of a spot in the next row. */
  kind: "flow" | "loop" | "turn";
}

export interface Track {
  from: Pin;
  /** In the order of travel: upwards for a loop. */
  lanes: Spot[];
  to: Pin;
  loop: boolean;
}

export interface Grid {
  /** The first holds the frame's inlets and the last its outlets. */
  rows: Spot[][];
  blocks: Spot[];
  inlets: Spot[];
  outlets: Spot[];
  /** In the order of the links; `null` for the longest ones once the lanes are used up. */
  tracks: (Track | null)[];
}

export const xOf = ({ spot, offset }: Pin) => spot.x + offset;
const pinOf = (spot: Spot): Pin => ({ spot, offset: 0 });

function addSpot(rows: Spot[][], row: number, width = 0, height = 0, weight = width * height): Spot {
  const spot = { row, place: at(rows, row).length, x: 0, width, height, weight, ups: [], downs: [] };
  at(rows, row).push(spot);
  return spot;
}

function addStep(upper: Pin, lower: Pin, kind: Step["kind"]): void {
  const step = { upper, lower, kind };
  upper.spot.downs.push(step);
  lower.spot.ups.push(step);
}

/** Lengthens the trunk as far as needed, and branches off it. */
function descend(rows: Spot[][], from: Pin, to: Pin, trunk: Spot[]): Track {
  const endOf = (lanes: Spot[]) => (lanes.length ? pinOf(at(lanes, lanes.length - 1)) : from);
  for (let row = from.spot.row + trunk.length + 1; row < to.spot.row; row++) {
    const lane = addSpot(rows, row);
    addStep(endOf(trunk), pinOf(lane), "flow");
    trunk.push(lane);
  }
  const lanes = trunk.slice(0, to.spot.row - from.spot.row - 1);
  addStep(endOf(lanes), to, "flow");
  return { from, lanes, to, loop: false };
}

/** A loop leaves downwards like any link, climbs past both its ends, and arrives from above. */
function climb(rows: Spot[][], from: Pin, to: Pin): Track {
  const spots: Spot[] = [];
  for (let row = to.spot.row - 1; row <= from.spot.row + 1; row++) spots.push(addSpot(rows, row));
  for (const [index, lower] of spots.slice(1).entries()) {
    addStep(pinOf(at(spots, index)), pinOf(lower), index === 0 || index === spots.length - 2 ? "turn" : "loop");
  }
  addStep(pinOf(at(spots, 0)), to, "turn");
  addStep(from, pinOf(at(spots, spots.length - 1)), "turn");
  return { from, lanes: spots.slice(1, -1).reverse(), to, loop: true };
}

export function buildGrid(task: LayoutTask, blockRows: number[]): Grid {
  const last = Math.max(...blockRows) + 1;
  const rows = Array.from({ length: last + 1 }, (): Spot[] => []);
  const blocks = task.blocks.map(({ width, height, weight }, index) =>
    addSpot(rows, at(blockRows, index), width, height, weight),
  );
  const inlets = Array.from({ length: task.inlets }, () => addSpot(rows, 0));
  const outlets = Array.from({ length: task.outlets }, () => addSpot(rows, last));
  const pin = ({ block, port }: End, frame: Spot[], side: "inlets" | "outlets"): Pin =>
    block === FRAME
      ? pinOf(at(frame, port))
      : { spot: at(blocks, block), offset: at(at(task.blocks, block)[side], port) };
  const ends = ({ from, to }: Link, index: number) => {
    const [start, end] = [pin(from, inlets, "outlets"), pin(to, outlets, "inlets")];
    return { index, start, end, drop: end.spot.row - start.spot.row, source: `${from.block} ${from.port}` };
  };

  const tracks = task.links.map((): Track | null => null);
  const trunks = new Map<string, Spot[]>();
  let spare = MOST_LANES;
  const shortestFirst = task.links.map(ends).sort((a, b) => Math.abs(a.drop) - Math.abs(b.drop));
  for (const { index, start, end, drop, source } of shortestFirst) {
    const trunk = trunks.get(source) ?? [];
    const needed = drop > 0 ? Math.max(0, drop - 1 - trunk.length) : 3 - drop;
    if (needed > spare) continue;
    spare -= needed;
    trunks.set(source, trunk);
    tracks[index] = drop > 0 ? descend(rows, start, end, trunk) : climb(rows, start, end);
  }
  return { rows, blocks, inlets, outlets, tracks };
}
