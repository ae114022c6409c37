/** The shape that is written where an item's lines leave it. */
import { groupBy } from "../layout/geometry";
import { formatShape } from "../ui/format";
import { type Line, tensorKey } from "./lines";
import type { Child } from "./tree";

function labelOf({ item }: Child, lines: Line[]): string {
  // These have their shape on their card.
  if (item.shape && (item.input || item.kind === "variable")) return "";
  const model = lines.filter(({ role }) => role === "model");
  const shown = model.length ? model : lines;
  const data = shown.flatMap(({ tensors }) => tensors).filter(({ port }) => port !== null);
  const known = data.flatMap(({ shape }) => (shape?.length && shape.some((size) => size !== null) ? [shape] : []));
  // The highest rank is most often the data, but attention hands on a bias of a higher one. So two are written.
  const shapes = [...new Set(known.sort((a, b) => b.length - a.length).map((shape) => formatShape(shape)))].slice(0, 2);
  if (!shapes.length) return "";
  const unlisted = shown.some(({ tensors, total }) => tensors.length !== total && tensors.at(-1)?.port !== null);
  return shapes.join(", ") + (unlisted || new Set(data.map(tensorKey)).size > shapes.length ? ", …" : "");
}

export function shapeLabels(lines: Iterable<Line>): Map<Child, string> {
  return new Map([...groupBy(lines, ({ from }) => from)].map(([child, own]) => [child, labelOf(child, own)]));
}
