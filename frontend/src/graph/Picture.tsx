/** The scene as SVG, with the selection, traces, findings and colours laid over it. */
import { SHELF_CAPTION } from "../scene/arrange";
import type { Group, Placed, Scene } from "../scene/build";
import { directWire, type Wire } from "../scene/wires";
import { diffMarks, findingMarks, selectedPath, selectedVariable, spotlightMarks, useMarks } from "../state/facts";
import { spotlight } from "../state/place";
import { classes } from "../ui/classes";
import { colours } from "./colours";
import { ItemShape, type Look } from "./ItemShape";

export const itemId = (index: number) => `item-${index}`;

/** The paths on the current trace, or `null` when nothing is being traced. */
function tracedPaths(scene: Scene): Set<string> | null {
  const lit = spotlight.value;
  if (!lit || lit.kind === "finding" || !spotlightMarks.value) return null;
  const paths = new Set(spotlightMarks.value.keys());
  for (let at = scene.byPath.get(lit.target.path ?? "") ?? null; at; at = at.parent) paths.add(at.item.path);
  return paths;
}

function WireShape({ wire, traced, extra }: { wire: Wire; traced: Set<string> | null; extra: boolean }) {
  const { from, to, role, control } = wire.edge;
  const flags = {
    control,
    extra,
    faint: role !== "model",
    near: from === selectedPath.value || to === selectedPath.value,
    dim: traced !== null && !(traced.has(from) && traced.has(to)),
  };
  return (
    <g class={classes("wire", flags)}>
      <path class="line" d={wire.line} />
      <path class="arrow" d={wire.arrow} />
    </g>
  );
}

function Wires({ group, traced }: { group: Group; traced: Set<string> | null }) {
  return (
    <g transform={`translate(${group.x},${group.y})`}>
      {group.wires.map((wire, index) => (
        <WireShape key={index} wire={wire} traced={traced} extra={false} />
      ))}
      {group.wires.map(
        ({ label }, index) =>
          label && (
            <text key={`label ${index}`} class="wire-label" x={label.x} y={label.y + 11}>
              {label.text}
            </text>
          ),
      )}
    </g>
  );
}

/** The selection's edges that the layout left out. Those to bookkeeping appear when the bookkeeping is selected. */
function extraWires(scene: Scene, selected: Placed): Wire[] {
  const group = scene.groups.find(({ path }) => path === (selected.parent?.item.path ?? ""));
  return (group?.spare ?? []).flatMap((edge) => {
    const [from, to] = [scene.byPath.get(edge.from), scene.byPath.get(edge.to)];
    if (!from || !to || from === to || (from !== selected && to !== selected)) return [];
    const flow = (edge.role === "model" || edge.role === "shared") && !from.shelved && !to.shelved;
    return flow || selected.item.role !== "model" ? directWire(edge, from, to) : [];
  });
}

export function Picture({ scene }: { scene: Scene }) {
  const traced = tracedPaths(scene);
  const selected = scene.byPath.get(selectedPath.value ?? "");
  const lookOf = ({ item: { path }, open, parent }: Placed, index: number): Look => {
    const change = diffMarks.value?.get(path);
    const implied =
      change === "inside" ? open : change === "added" && diffMarks.value?.get(parent?.item.path ?? "") === change;
    return {
      id: itemId(index),
      selectedPath: selectedPath.value,
      selectedVariable: selectedVariable.value,
      lit: !open && Boolean(spotlightMarks.value?.has(path) || useMarks.value?.has(path)),
      dim: traced !== null && !traced.has(path),
      tint: colours.value.tints.get(path),
      finding: open ? undefined : findingMarks.value?.get(path),
      change: implied ? undefined : change,
    };
  };
  return (
    <>
      {scene.items.map((placed, index) => (
        <ItemShape key={placed.item.path} placed={placed} look={lookOf(placed, index)} />
      ))}
      {/* biome-ignore lint/a11y/noAriaHiddenOnFocusable: an SVG group takes no focus */}
      <g class="wires" aria-hidden="true">
        {scene.shelf && (
          <text class="caption" x={scene.shelf.x} y={scene.shelf.y - SHELF_CAPTION + 12}>
            Set aside
          </text>
        )}
        {scene.groups.map((group) => (
          <Wires key={group.path} group={group} traced={traced} />
        ))}
        {selected &&
          extraWires(scene, selected).map((wire, index) => <WireShape key={index} wire={wire} traced={null} extra />)}
      </g>
    </>
  );
}
