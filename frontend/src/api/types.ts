/** The server's replies. docs/http_api.md describes each route. */

/** `null` is a shape that was not logged; a `null` dimension is unknown. */
export type Shape = (number | null)[] | null;
export type View = "coupled" | "original";
export type Role = "model" | "gradient" | "optimizer" | "init" | "save" | "penalty" | "summary" | "plumbing";
export type Severity = "error" | "warning" | "note";
export type Measure = "device" | "cluster" | "time" | "memory";
export type Paged<Key extends string, Row> = { total: number; offset: number } & Record<Key, Row[]>;

export interface Problem {
  file: string;
  message: string;
}

export interface Weights {
  parameters: number;
  bytes: number;
  frozen: number;
  slot_parameters: number;
  slot_bytes: number;
  variables: number;
  /** Variables or layers whose size the log does not hold. */
  unknown: number;
}

export interface Entry {
  id: string;
  run: string;
  file: string;
  kind: string;
  label: string;
  step: number | null;
  wall_time: number | null;
  node_count: number;
  has_collections: boolean;
  count: number;
  /** Changes when anything served for this graph may have changed. */
  version: string;
}

export interface Catalog extends Paged<"graphs", Entry> {
  default: Entry | null;
  /** The first of `problem_count`. */
  problems: Problem[];
  problem_count: number;
  checkpoints: { id: string; run: string; file: string }[];
  scan: { done: boolean; runs_done: number; runs_total: number; bytes_done: number; bytes_total: number };
}

export interface Overview extends Entry {
  framework: "tensorflow" | "keras" | "pytorch";
  nodes: number;
  weights: Weights;
  summaries: number;
  notes: string[];
  problems: Problem[];
  signatures: Record<string, { inputs: Record<string, string>; outputs: Record<string, string> }>;
  colors: Measure[];
  error: { type: string; message: string; traceback: string | null } | null;
}

export interface Chip {
  path: string;
  name: string;
  label: string;
  shape: Shape;
  trainable: boolean | null;
  moved: boolean;
  shared: boolean;
}

export interface Item {
  /** Unique in its view, and opaque: a label may itself hold a slash. */
  path: string;
  label: string;
  kind: "scope" | "series" | "section" | "aside" | "op" | "variable";
  role: Role;
  aside: boolean;
  nodes: number;
  name: string | null;
  op: string | null;
  ops: string[];
  count: number;
  shape: Shape;
  input: boolean;
  structure: string;
  weights: Weights;
  variables: Chip[];
  links: Chip[];
  link_count: number;
}

export interface Edge {
  from: string;
  to: string;
  role: Role | "shared";
  /** The edge stands for several tensors, and `shape` is that of one. */
  several: boolean;
  control: boolean;
  shape: Shape;
  minor: boolean;
}

export interface Scope {
  path: string;
  items: Item[];
  edges: Edge[];
  /** Paths to open along with this scope, and their contents. */
  open: string[];
  opened?: Scope[];
}

export interface Ref {
  name: string;
  op: string;
  shape: Shape;
}

export interface Variable {
  name: string;
  node: string;
  name_inferred: boolean;
  dtype: string | null;
  shape: Shape;
  parameters: number | null;
  bytes: number | null;
  trainable: boolean | null;
  trainable_inferred: boolean;
  slot_of: string | null;
  declared_in: string;
  scope: string;
  used_by: string[];
  use_count: number;
  shared: boolean;
}

export type Neighbours = "inputs" | "outputs" | "control_inputs" | "control_outputs" | "members";

export interface NodeDetail extends Record<Neighbours, Ref[]> {
  name: string;
  op: string;
  role: Role;
  path: string;
  ancestors: string[];
  device: string;
  attrs: Record<string, string>;
  shapes: Shape[];
  value: string | null;
  function: string | null;
  totals: Record<Neighbours, number>;
  collections: string[] | null;
  source: { file: string; line: number; text: string | null } | null;
  micros: number | null;
  bytes: number | null;
  padding: { axis: string; text: string; other: string }[];
  variable: (Variable & { why: string; slots: string[]; written_by: string[] }) | null;
  findings: Finding[];
}

export interface ScopeDetail {
  path: string;
  ancestors: string[];
  item: Item;
  findings: Finding[];
}

export type Detail = NodeDetail | ScopeDetail;

export interface Finding {
  index: number;
  rule: string;
  severity: Severity;
  nodes: string[];
  node_count: number;
  message: string;
  fix: string;
}

export interface Findings extends Paged<"findings", Finding> {
  counts: Record<Severity, number>;
}

export interface Marks {
  marks: Record<string, string | number>;
  legend?: string[];
}
