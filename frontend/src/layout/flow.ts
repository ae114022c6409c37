/** Decides which way each link runs, and which links are affordable, before the layout proper. */
import { at, type Link } from "./geometry";

/** A layered layout puts a stand-in node in every row that a link crosses; its time grows with their number. */
const CROSSED_ROWS_BUDGET = 400;

/** A topological order. A cycle is entered at its earliest node that something already placed leads to. */
function flowOrder(count: number, links: Link[]): number[] {
  const next = Array.from({ length: count }, (): number[] => []);
  const waiting = new Array<number>(count).fill(0);
  for (const [from, to] of links) {
    at(next, from).push(to);
    waiting[to] = at(waiting, to) + 1;
  }
  const left = new Set(next.keys());
  const reached = new Set<number>();
  const order: number[] = [];
  while (left.size) {
    const nodes = [...left];
    const node = nodes.find((n) => waiting[n] === 0) ?? nodes.find((n) => reached.has(n)) ?? at(nodes, 0);
    left.delete(node);
    order.push(node);
    for (const to of at(next, node)) {
      waiting[to] = at(waiting, to) - 1;
      reached.add(to);
    }
  }
  return order;
}

/** How many rows each downward link crosses, if every node sits as high as it can and sources just above a user. */
function crossedRows(place: number[], links: Link[]): number[] {
  const row = place.map(() => 0);
  for (const [from, to] of [...links].sort((a, b) => at(place, a[0]) - at(place, b[0]))) {
    row[to] = Math.max(at(row, to), at(row, from) + 1);
  }
  const lowered = new Map<number, number>();
  for (const [from, to] of links) {
    if (row[from] === 0) lowered.set(from, Math.min(lowered.get(from) ?? Infinity, at(row, to) - 1));
  }
  return links.map(([from, to]) => at(row, to) - (lowered.get(from) ?? at(row, from)) - 1);
}

/** Each link turned to point down, or `null` for the longest ones once the budget is spent. */
export function downwardLinks(count: number, links: Link[]): (Link | null)[] {
  const place = new Array<number>(count);
  flowOrder(count, links).forEach((node, index) => {
    place[node] = index;
  });
  const down = links.map(([from, to]): Link => (at(place, from) < at(place, to) ? [from, to] : [to, from]));
  const crossed = crossedRows(place, down);
  const kept: (Link | null)[] = [...down];
  let spent = 0;
  for (const index of [...down.keys()].sort((a, b) => at(crossed, a) - at(crossed, b))) {
    spent += at(crossed, index);
    if (spent > CROSSED_ROWS_BUDGET) kept[index] = null;
  }
  return kept;
}
