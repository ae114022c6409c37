/** Lays out the children of one container: each connected part on its own, the parts side by side. */
import { wrappingFans } from "./fans";
import { at, type End, FRAME, type Layout, type LayoutTask, moved, type Point, packRows } from "./geometry";
import { layered } from "./layered";

const PART_GAP = 36;
const LONER_GAP = 12;
/** Parts wrap beyond this width, or beyond that of the widest one. */
const ROW_WIDTH = 860;
const LONER_ROW_WIDTH = 440;
const FEW_PARTS = 3;

/** A layout of some of the task's blocks and links, which are given by index. */
type Part = Layout & { blocks: number[]; links: number[] };

/** The frame connects all that touches it, and its part comes first. */
function connectedParts({ blocks, links }: LayoutTask): number[][] {
  const neighbours = new Map([FRAME, ...blocks.keys()].map((block): [number, number[]] => [block, []]));
  for (const { from, to } of links) {
    neighbours.get(from.block)?.push(to.block);
    neighbours.get(to.block)?.push(from.block);
  }
  const left = new Set(neighbours.keys());
  const parts: number[][] = [];
  for (const seed of left) {
    const part = [seed];
    left.delete(seed);
    for (const block of part) part.push(...(neighbours.get(block) ?? []).filter((other) => left.delete(other)));
    parts.push(part.filter((block) => block !== FRAME).sort((a, b) => a - b));
  }
  return parts;
}

function linkedPart(task: LayoutTask, blocks: number[], framed: boolean): Part {
  const local = ({ block, port }: End) => ({ block: block === FRAME ? FRAME : blocks.indexOf(block), port });
  const own = [...task.links.entries()].filter(([, { from, to }]) => blocks.includes(Math.max(from.block, to.block)));
  const part = {
    blocks: blocks.map((block) => at(task.blocks, block)),
    links: own.map(([, { from, to }]) => ({ from: local(from), to: local(to) })),
    inlets: framed ? task.inlets : 0,
    outlets: framed ? task.outlets : 0,
  };
  return { ...wrappingFans(part, layered), blocks, links: own.map(([index]) => index) };
}

function lonersPart(task: LayoutTask, blocks: number[], alone: boolean): Part {
  const limit = alone ? (blocks.length > FEW_PARTS ? ROW_WIDTH : Infinity) : LONER_ROW_WIDTH;
  const sizes = blocks.map((block) => at(task.blocks, block));
  return { ...packRows(sizes, limit, LONER_GAP), blocks, links: [], routes: [], inlets: [], outlets: [] };
}

export function layOut(task: LayoutTask): Layout {
  const [touching = [], ...others] = connectedParts(task);
  const framed = touching.length ? linkedPart(task, touching, true) : null;
  const parts = others.filter((blocks) => blocks.length > 1).map((blocks) => linkedPart(task, blocks, false));
  const loners = others.filter((blocks) => blocks.length === 1).flat();
  if (loners.length) parts.push(lonersPart(task, loners, !framed && !parts.length));

  // Wrapping below a tall part would hide the next part from the first picture, so a few always share a row.
  const limit = parts.length <= FEW_PARTS ? Infinity : Math.max(ROW_WIDTH, ...parts.map(({ width }) => width));
  const packed = packRows(parts, limit, PART_GAP);
  // Lines run on above and below the frame's part, so the others keep to its right.
  const left = framed ? framed.width + (parts.length && PART_GAP) : 0;
  const whole: Layout = {
    width: left + packed.width,
    height: Math.max(packed.height, framed?.height ?? 0),
    inlets: framed?.inlets ?? [],
    outlets: framed?.outlets ?? [],
    boxes: [],
    routes: [],
  };
  const place = (part: Part, corner: Point) => {
    for (const [local, block] of part.blocks.entries()) whole.boxes[block] = moved(at(part.boxes, local), corner);
    for (const [local, link] of part.links.entries()) {
      whole.routes[link] = part.routes[local]?.map((point) => moved(point, corner)) ?? null;
    }
  };
  if (framed) place(framed, { x: 0, y: 0 });
  for (const [index, part] of parts.entries()) place(part, moved(at(packed.boxes, index), { x: left, y: 0 }));
  return whole;
}
