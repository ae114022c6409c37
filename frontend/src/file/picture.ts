/** One view of a graph in a file: its scopes, and what the inspector says of their items. */
import { LeftClosed, type Params, Refusal } from "../api/client";
import type { Detail, Finding, Item, Measure, PackedGraph, PackedView, Scope } from "../api/types";
import type { Nodes } from "./nodes";
import { pageOf, text } from "./question";

const SIDES = ["inputs", "outputs", "control_inputs", "control_outputs", "members"] as const;
const LEFT_CLOSED = "this file leaves closed to stay small";

export interface Placed {
  item: Item;
  parent: Placed | null;
}

/** Values on nodes, brought together on every item that holds some of them. */
export type Gathered<T> = Map<Placed | null, T>;

export class Picture {
  private readonly scopes = new Map<string, Scope>();
  private readonly byPath = new Map<string, Placed>();
  private readonly placed: Placed[] = [];
  private readonly measured = new Map<string, Gathered<Measure>>();

  constructor(
    readonly graph: PackedGraph,
    readonly nodes: Nodes,
    readonly packed: PackedView,
  ) {
    for (const scope of packed.scopes) {
      this.scopes.set(scope.path, scope);
      const parent = this.byPath.get(scope.path) ?? null;
      for (const item of scope.items) {
        const placed = { item, parent };
        this.placed.push(placed);
        this.byPath.set(item.path, placed);
      }
    }
  }

  opens(path: string): boolean {
    return this.scopes.has(path);
  }

  scope(path: string): Scope {
    const scope = this.scopes.get(path);
    if (scope) return scope;
    throw new Refusal(`${this.at(path).item.title} is one of the scopes that ${LEFT_CLOSED}.`);
  }

  /** None for a path that does not open. */
  children(path: string): Placed[] {
    return this.scopes.get(path)?.items.flatMap((item) => this.byPath.get(item.path) ?? []) ?? [];
  }

  /** The boxes with one of these titles, in lower case, that are named after the prefix of what they hold. */
  stages(titles: string[]): Placed[] {
    return this.placed.filter(({ item }) => {
      const title = item.title.toLowerCase();
      if (item.kind !== "section" || !titles.includes(title)) return false;
      const isMember = (name: string) => name.startsWith(title) && /^[_.-]/.test(name.slice(title.length));
      return !this.opens(item.path) || this.children(item.path).some((each) => isMember(each.item.title.toLowerCase()));
    });
  }

  at(path: string): Placed {
    const found = this.byPath.get(path);
    if (found) return found;
    const isClosed = ({ item }: Placed) => item.name === null && !this.opens(item.path);
    const around = this.placed.find((each) => isClosed(each) && path.startsWith(`${each.item.path}/`));
    if (around) throw this.leftClosed(path, around);
    const perhaps = this.placed.some(isClosed) ? ` It may be in a scope that ${LEFT_CLOSED}.` : "";
    throw new Refusal(`This file draws nothing at '${path}'.${perhaps}`);
  }

  private leftClosed(name: string, around: Placed): LeftClosed {
    return new LeftClosed(`${name} is inside ${around.item.title}, which ${LEFT_CLOSED}.`, this.ofContainer(around));
  }

  /** The items around a node, innermost first, and then `null` for the root. */
  *around(node: number): Generator<Placed | null> {
    for (let at = this.placed[this.packed.holders[node] ?? -1] ?? null; at; at = at.parent) yield at;
    yield null;
  }

  private holds(placed: Placed, node: number): boolean {
    return [...this.around(node)].includes(placed);
  }

  nodesOf(placed: Placed): number[] {
    return [...this.packed.holders.keys()].filter((node) => this.holds(placed, node));
  }

  gather<T>(nodes: Iterable<number>, add: (sofar: T | undefined, node: number, at: number) => T): Gathered<T> {
    const gathered: Gathered<T> = new Map();
    for (const [at, node] of [...nodes].entries()) {
      for (const placed of this.around(node)) gathered.set(placed, add(gathered.get(placed), node, at));
    }
    return gathered;
  }

  /** Only of the items that hold a node which the metric measures. */
  measures(name: string): Gathered<Measure> {
    const column = this.graph.nodes.metrics.find(({ metric }) => metric.name === name);
    if (!column) throw new Refusal(`This file has no metric '${name}'.`);
    const gathered =
      this.measured.get(name) ??
      this.gather<Measure>(column.nodes, (sum = { ...column.metric, value: 0, unknown: 0, doubtful: 0 }, _, at) => {
        const [value = 0, unknown = 0, doubtful = 0] = column.sums[at] ?? [];
        sum.value += value;
        sum.unknown += unknown;
        sum.doubtful += doubtful;
        return sum;
      });
    this.measured.set(name, gathered);
    return gathered;
  }

  private located(placed: Placed): { path: string; ancestors: string[]; findings: Finding[] } {
    const ancestors: string[] = [];
    for (let at = placed.parent; at; at = at.parent) ancestors.unshift(at.item.path);
    const { findings, nodes } = this.graph;
    const isHere = ({ index }: Finding) => nodes.findings[index]?.some((node) => this.holds(placed, node));
    return { path: placed.item.path, ancestors, findings: findings.findings.filter(isHere) };
  }

  private ofContainer(placed: Placed): Detail {
    const measures = this.graph.nodes.metrics.flatMap(({ metric }) => this.measures(metric.name).get(placed) ?? []);
    const metrics = measures.filter(({ value, unknown }) => value || unknown);
    return { ...this.located(placed), item: placed.item, metrics };
  }

  private ofNode(node: number, params: Params): Detail {
    const [holder] = this.around(node);
    const stored = this.packed.details[node] ?? this.graph.details[node];
    if (!holder) throw new Refusal("This file's data is damaged.");
    if (!stored || holder.item.name === null) throw this.leftClosed(this.nodes.name(node), holder);
    const detail = { ...stored, ...this.located(holder) };
    for (const side of SIDES) detail[side] = pageOf(stored[side], params, 200)[1];
    return detail;
  }

  detail(params: Params): Detail {
    if (params.path === undefined) return this.ofNode(this.nodes.named(text(params, "name")), params);
    const path = text(params, "path");
    const folded = Object.hasOwn(this.packed.folded, path) && this.packed.folded[path];
    if (folded) {
      const findings = folded.findings.flatMap(({ index }) => this.graph.findings.findings[index] ?? []);
      return { ...folded, findings };
    }
    const placed = this.at(path);
    const { name } = placed.item;
    return name === null ? this.ofContainer(placed) : this.ofNode(this.nodes.named(name), params);
  }
}
