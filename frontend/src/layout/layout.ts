/** Lays out the children of one container: each connected part on its own, the parts side by side. */
import { at, type Layout, type LayoutTask, type Link, moved, packRows } from "./geometry";
import { layered } from "./layered";

const PART_GAP = 36;
const LONER_GAP = 12;
/** Parts wrap beyond this width, or beyond that of the widest one. */
const ROW_WIDTH = 860;
const LONER_ROW_WIDTH = 440;
const FEW_PARTS = 3;

function connectedParts({ sizes, links }: LayoutTask): number[][] {
  const neighbours = sizes.map((): number[] => []);
  for (const [from, to] of links) {
    at(neighbours, from).push(to);
    at(neighbours, to).push(from);
  }
  const left = new Set(sizes.keys());
  const parts: number[][] = [];
  for (const seed of left) {
    const part = [seed];
    left.delete(seed);
    for (const node of part) part.push(...at(neighbours, node).filter((other) => left.delete(other)));
    parts.push(part.sort((a, b) => a - b));
  }
  return parts;
}

export function layOut(task: LayoutTask): Layout {
  const all = connectedParts(task);
  const parts = all
    .filter((nodes) => nodes.length > 1)
    .map((nodes) => {
      const links = [...task.links.keys()].filter((index) => nodes.includes(at(task.links, index)[0]));
      const local = links.map((index) => at(task.links, index).map((node) => nodes.indexOf(node)) as Link);
      return { nodes, links, ...layered({ sizes: nodes.map((node) => at(task.sizes, node)), links: local }) };
    });
  const loners = all.filter((nodes) => nodes.length === 1).flat();
  if (loners.length) {
    const sizes = loners.map((node) => at(task.sizes, node));
    const limit = parts.length ? LONER_ROW_WIDTH : loners.length > FEW_PARTS ? ROW_WIDTH : Infinity;
    const rows = packRows(sizes, limit, LONER_GAP);
    parts.push({
      nodes: loners,
      links: [],
      routes: [],
      ...rows,
      axis: sizes.length > 1 ? rows.width / 2 : at(sizes, 0).axis,
    });
  }

  // Wrapping below a tall part would hide the next part from the first picture, so a few always share a row.
  const limit = parts.length <= FEW_PARTS ? Infinity : Math.max(ROW_WIDTH, ...parts.map(({ width }) => width));
  const packed = packRows(parts, limit, PART_GAP);
  const whole: Layout = {
    width: packed.width,
    height: packed.height,
    axis: parts[0]?.axis ?? 0,
    boxes: [],
    routes: [],
  };
  for (const [index, part] of parts.entries()) {
    const corner = at(packed.boxes, index);
    for (const [local, node] of part.nodes.entries()) whole.boxes[node] = moved(at(part.boxes, local), corner);
    for (const [local, link] of part.links.entries()) {
      whole.routes[link] = part.routes[local]?.map((point) => moved(point, corner)) ?? null;
    }
  }
  return whole;
}
