/** Arranges one container: the data flow in the middle, bookkeeping to one side, open children within. */
import type { Edge, Item, Role, Scope } from "../api/types";
import { requestLayout } from "../layout/client";
import { at, type Block, type Box, type Link, moved, type Point, packRows, type Size } from "../layout/geometry";
import { type Card, cardOf, HEADER } from "./card";
import { isContainer, loadScope, type Source } from "./scopes";
import { routedWires, type Wire } from "./wires";

const FRAME_PAD = 14;
const SHELF_GAP = 56;
export const SHELF_CAPTION = 22;

export interface Wishes extends Source {
  open: ReadonlySet<string>;
  hidden: ReadonlySet<string>;
  roles: ReadonlySet<Role>;
}

interface Child extends Block {
  item: Item;
  card: Card;
  shelved: boolean;
  inside: Arrangement | null;
}

export interface Arrangement extends Block {
  children: (Child & Box)[];
  wires: Wire[];
  /** Edges that are drawn only for the selection. */
  spare: Edge[];
  /** How many of those are data flow, left out because the scope is dense. */
  omitted: number;
  shelf: Box | null;
}

/** Where an open container's contents start, from its own corner. */
export function contentOffset(frame: Size, inside: Size): Point {
  return { x: Math.round((frame.width - inside.width) / 2), y: HEADER + FRAME_PAD - 4 };
}

async function measure(wishes: Wishes, item: Item, shelved: boolean): Promise<Child> {
  const inside = isContainer(item) && wishes.open.has(item.path) ? await arrange(wishes, item) : null;
  const card = cardOf(item, shelved || inside !== null);
  const width = inside ? Math.max(card.width, inside.width + 2 * FRAME_PAD) : card.width;
  const height = inside ? HEADER + inside.height + 2 * FRAME_PAD - 4 : card.height;
  const axis = inside ? contentOffset({ width, height }, inside).x + inside.axis : width / 2;
  return { item, card, shelved, inside, width, height, axis };
}

const endsOf = ({ from, to }: Edge) => [from, to];

/** The edges between the given items that make up the picture's flow. */
function flowEdges(scope: Scope, paths: Map<string, number>, wanted: (role: Role) => boolean): Edge[] {
  const among = scope.edges.filter(({ from, to }) => from !== to && paths.has(from) && paths.has(to));
  const flow = among.filter(({ role }) => role !== "shared" && wanted(role));
  // A scope that only holds variables has no other tie to the picture.
  const tied = new Set(flow.flatMap(endsOf));
  const all = [...flow, ...among.filter(({ role, from }) => role === "shared" && !tied.has(from))];
  const byEnds = new Map<string, Edge>();
  for (const edge of all) {
    const ends = `${paths.get(edge.from)} ${paths.get(edge.to)}`;
    if (!byEnds.has(ends) || edge.role === "model") byEnds.set(ends, edge);
  }
  return [...byEnds.values()];
}

/** The root keeps its bookkeeping in a column on the right; a scope, in rows at its foot, which keeps it narrow. */
function shelve(children: Child[], flow: Size, atRoot: boolean): Box & { boxes: Box[] } {
  if (atRoot) return { ...packRows(children, 0, 8), x: flow.width + SHELF_GAP, y: SHELF_CAPTION };
  return { ...packRows(children, Math.max(flow.width, 320), 6), x: 0, y: flow.height + FRAME_PAD };
}

export async function arrange(wishes: Wishes, container: Item | null): Promise<Arrangement> {
  const scope = await loadScope(wishes, container?.path ?? "");
  const items = scope.items.filter(({ path }) => !wishes.hidden.has(path));
  // Inside bookkeeping there is no model to keep it away from.
  const allAside = items.every(({ aside }) => aside) || (container !== null && container.role !== "model");
  const wanted = (role: Role) => allAside || role === "model" || wishes.roles.has(role);
  // At the root, a lone op or variable is tied to nothing at all. In a scope it may lead outside.
  const tied = new Set(scope.edges.filter(({ role }) => role === "shared" || wanted(role)).flatMap(endsOf));
  const stray = (item: Item) => !container && tied.size > 0 && !isContainer(item) && !tied.has(item.path);
  const shelved = (item: Item) => (item.aside && !wanted(item.role)) || stray(item);
  const children = await Promise.all(items.map((item) => measure(wishes, item, shelved(item))));
  const main = children.filter(({ shelved }) => !shelved);
  const aside = children.filter(({ shelved }) => shelved);

  const indexOf = new Map(main.map(({ item }, index) => [item.path, index]));
  const flow = flowEdges(scope, indexOf, wanted);
  const major = flow.filter(({ minor }) => !minor);
  const layout = await requestLayout({
    sizes: main.map(({ width, height, axis }) => ({ width, height, axis })),
    links: major.map(({ from, to }) => [indexOf.get(from), indexOf.get(to)] as Link),
  });
  const routed = major.filter((_, index) => layout.routes[index]);
  const routes = layout.routes.filter((route) => route !== null);
  const silent = new Set(items.filter((i) => i.shape && (i.input || i.kind === "variable")).map(({ path }) => path));
  const wires = routedWires(routed, routes, layout.boxes, silent);
  const labelEnds = wires.map(({ label }) => (label ? label.x + label.width : 0));
  const size = { width: Math.max(layout.width, ...labelEnds), height: layout.height };

  const shelf = aside.length ? shelve(aside, size, container === null) : null;
  const placed = main.map((child, index) => ({ ...child, ...at(layout.boxes, index) }));
  const drawn = new Set(routed);
  return {
    width: Math.max(size.width, shelf ? shelf.x + shelf.width : 0),
    height: Math.max(size.height, shelf ? shelf.y + shelf.height : 0),
    axis: layout.axis,
    children: [
      ...placed.sort((a, b) => a.y - b.y || a.x - b.x),
      ...(shelf ? aside.map((child, index) => ({ ...child, ...moved(at(shelf.boxes, index), shelf) })) : []),
    ],
    wires,
    spare: scope.edges.filter((edge) => !drawn.has(edge)),
    omitted: flow.length - routed.length,
    shelf,
  };
}
