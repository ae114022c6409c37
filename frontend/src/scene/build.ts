/** The whole picture as flat lists in one coordinate system, ready to draw. */
import type { Edge, Item } from "../api/types";
import { type Box, moved, type Point, type Size } from "../layout/geometry";
import { type Arrangement, arrange, contentOffset, type Wishes } from "./arrange";
import type { Card } from "./card";
import { loadScope } from "./scopes";
import type { Wire } from "./wires";

export type Plan = Omit<Wishes, "open"> & { open: ReadonlySet<string> | null };

export interface Placed extends Box {
  item: Item;
  card: Card;
  parent: Placed | null;
  depth: number;
  open: boolean;
  /** Set aside, not part of the flow. */
  shelved: boolean;
}

/** The edges of one open container, in coordinates that start at its `x` and `y`. */
export interface Group extends Point {
  path: string;
  wires: Wire[];
  spare: Edge[];
}

export interface Scene extends Size {
  plan: Plan;
  /** In reading order: top to bottom, a container before its contents. */
  items: Placed[];
  byPath: Map<string, Placed>;
  groups: Group[];
  shelf: Box | null;
  omitted: number;
}

function flatten(scene: Scene, arrangement: Arrangement, parent: Placed | null, origin: Point): void {
  const { wires, spare, omitted, children } = arrangement;
  scene.groups.push({ path: parent?.item.path ?? "", ...origin, wires, spare });
  scene.omitted += omitted;
  for (const { inside, ...child } of children) {
    const placed = { ...moved(child, origin), parent, depth: parent ? parent.depth + 1 : 0, open: inside !== null };
    scene.items.push(placed);
    scene.byPath.set(placed.item.path, placed);
    if (inside) flatten(scene, inside, placed, moved(contentOffset(placed, inside), placed));
  }
}

export async function buildScene(plan: Plan): Promise<Scene> {
  const open = plan.open ?? new Set((await loadScope(plan, "")).open);
  const root = await arrange({ ...plan, open }, null);
  const { width, height, shelf } = root;
  const scene: Scene = { plan, width, height, shelf, items: [], byPath: new Map(), groups: [], omitted: 0 };
  flatten(scene, root, null, { x: 0, y: 0 });
  return scene;
}
