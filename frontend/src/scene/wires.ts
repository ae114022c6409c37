/** Routes become SVG paths, with shapes written beside them where there is room. */
import type { Edge } from "../api/types";
import { at, type Box, overlaps, type Point } from "../layout/geometry";
import { formatShape } from "../ui/format";
import { textWidth } from "./text";

const ARROW = 6;

export interface Wire {
  edge: Edge;
  line: string;
  arrow: string;
  label: (Point & { text: string }) | null;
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

/** A tensor's shape is written once, at the first edge that carries it; `silent` items show their own. */
export function routedWires(edges: Edge[], routes: Point[][], silent: Set<string>): Wire[] {
  const taken: Box[] = [];
  const said = new Set<string>();
  return edges.map((edge, index) => {
    const points = at(routes, index);
    const drawn = wire(edge, points);
    if (!edge.shape?.length || edge.control || silent.has(edge.from)) return drawn;
    const text = formatShape(edge.shape) + (edge.count > 1 ? ` +${edge.count - 1}` : "");
    const [from, to] = [at(points, 1), at(points, 2)];
    const box = { x: (from.x + to.x) / 2 + 6, y: (from.y + to.y) / 2 - 9, width: textWidth(text, "small"), height: 13 };
    const tensor = `${edge.from} ${text}`;
    if (said.has(tensor) || taken.some((other) => overlaps(box, other))) return drawn;
    said.add(tensor);
    taken.push(box);
    return { ...drawn, label: { text, x: box.x, y: box.y + 11 } };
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
