/** Routes become SVG paths, with shapes written beside them where there is room. */
import type { Edge } from "../api/types";
import { at, type Box, overlaps, type Point } from "../layout/geometry";
import { formatShape } from "../ui/format";
import { textWidth } from "./text";

const ARROW = 6;
/** How far a label may reach into the padding of its scope. */
const OVERHANG = 10;

export interface Wire {
  edge: Edge;
  line: string;
  arrow: string;
  label: (Box & { text: string }) | null;
}

/** Every stretch leaves and arrives vertically. */
function wire(edge: Edge, points: Point[]): Wire {
  const tip = at(points, points.length - 1);
  const base = tip.y + (tip.y >= at(points, 0).y ? -ARROW : ARROW);
  const stops = [...points.slice(0, -1), { x: tip.x, y: base }];
  const line = stops.map(({ x, y }, index) => {
    const from = stops[index - 1];
    if (!from) return `M${x},${y}`;
    const middle = (from.y + y) / 2;
    return from.x === x ? `V${y}` : `C${from.x},${middle} ${x},${middle} ${x},${y}`;
  });
  return { edge, line: line.join(""), arrow: `M${tip.x},${tip.y}L${tip.x - 3.5},${base}h7z`, label: null };
}

/** Beside the first stretch between two rows, on the side that the curve leaves free. */
function labelBox(points: Point[], text: string): Box {
  const upward = at(points, 0).y > at(points, points.length - 1).y;
  const [from, to] = upward ? [at(points, 0), at(points, 1)] : [at(points, 1), at(points, 2)];
  const size = { width: textWidth(text, "small"), height: 13 };
  if (Math.abs(to.x - from.x) < 12) return { x: Math.max(from.x, to.x) + 6, y: (from.y + to.y) / 2 - 9, ...size };
  const x = (from.x + to.x) / 2;
  return { x: to.x > from.x ? x : x - size.width, y: (from.y + to.y) / 2 - 18, ...size };
}

/** A tensor's shape is written once, at the first edge that carries it; `silent` items show their own. */
export function routedWires(edges: Edge[], routes: Point[][], boxes: Box[], silent: Set<string>): Wire[] {
  const taken = [...boxes];
  const said = new Set<string>();
  return edges.map((edge, index) => {
    const points = at(routes, index);
    const drawn = wire(edge, points);
    if (!edge.shape?.some((size) => size !== null) || edge.control || silent.has(edge.from)) return drawn;
    const text = formatShape(edge.shape) + (edge.several ? ", …" : "");
    const box = labelBox(points, text);
    const tensor = `${edge.from} ${formatShape(edge.shape)}`;
    if (said.has(tensor) || box.x < -OVERHANG || taken.some((other) => overlaps(box, other))) return drawn;
    said.add(tensor);
    taken.push(box);
    return { ...drawn, label: { ...box, text } };
  });
}

/** For an edge that the layout left out, drawn while one of its ends is selected. */
export function directWire(edge: Edge, from: Box, to: Box): Wire {
  const downward = to.y + to.height / 2 >= from.y + from.height / 2;
  return wire(edge, [
    { x: from.x + from.width / 2, y: downward ? from.y + from.height : from.y },
    { x: to.x + to.width / 2, y: downward ? to.y : to.y + to.height },
  ]);
}
