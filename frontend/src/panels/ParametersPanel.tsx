/** Where the parameters are: a treemap that zooms into a scope, and the same figures as a table. */
import { useLayoutEffect, useState } from "preact/hooks";
import type { Weights } from "../api/types";
import { jumpTo } from "../state/actions";
import { view } from "../state/place";
import { useReply } from "../state/reply";
import { boundedTotal, formatBytes, formatCount, formatNumber } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Awaiting, Message } from "../ui/parts";
import { type Branch, Treemap } from "./Treemap";

const MEASURES = {
  Parameters: { amount: (weights: Weights) => weights.parameters, format: formatCount },
  Bytes: { amount: (weights: Weights) => weights.bytes, format: formatBytes },
};

function Figures({ weights }: { weights: Weights }) {
  return (
    <>
      <td class="numeric">{boundedTotal(weights.parameters, weights, formatNumber)}</td>
      <td class="numeric">{boundedTotal(weights.bytes, weights, formatBytes)}</td>
      <td class="numeric">{weights.frozen ? formatNumber(weights.frozen) : "–"}</td>
      <td class="numeric">{weights.slot_bytes ? formatBytes(weights.slot_bytes) : "–"}</td>
    </>
  );
}

export function ParametersPanel() {
  const [trail, setTrail] = useState([{ path: "", label: "Whole graph" }]);
  const [measure, setMeasure] = useState<keyof typeof MEASURES>("Parameters");
  const path = trail.at(-1)?.path ?? "";
  const reply = useReply<Branch & { rest: Weights | null }>({ route: "treemap", params: { view: view.value, path } });
  const root = reply.data;
  // A scope with all its variables in one child would be a single tile, so the map goes on to that child.
  const only = !reply.loading && root?.children?.length === 1 ? root.children[0] : undefined;
  useLayoutEffect(() => {
    if (only?.name !== null) return;
    setTrail([...trail.slice(0, -1), { path: only.path, label: trail.at(-1)?.label ?? only.label }]);
  }, [only]);
  if (!root) return <Awaiting reply={reply} what="parameters" />;
  if (!root.weights.variables && !root.weights.unknown) return <Message title="This graph has no variables" />;

  const enter = (branches: Branch[]) => {
    const scopes = branches.filter(({ name }) => name === null);
    const name = branches[0]?.name;
    if (reply.loading) return;
    if (name) jumpTo({ name });
    else setTrail([...trail, ...scopes]);
  };
  return (
    <>
      <div class="bar">
        <nav class="crumbs cut" aria-label="Zoomed into">
          {trail.map(({ label }, depth) => (
            <span key={depth}>
              {depth > 0 && <Icon name="closed" />}
              <button type="button" class="link" onClick={() => setTrail(trail.slice(0, depth + 1))}>
                {label}
              </button>
            </span>
          ))}
        </nav>
        {path && (
          <button type="button" onClick={() => jumpTo({ path })}>
            Show in graph
          </button>
        )}
        <fieldset class="segments push" aria-label="Area">
          {(["Parameters", "Bytes"] as const).map((name) => (
            <button key={name} type="button" aria-pressed={name === measure} onClick={() => setMeasure(name)}>
              {name}
            </button>
          ))}
        </fieldset>
      </div>
      {root.weights.parameters > 0 && <Treemap root={root} {...MEASURES[measure]} onTile={enter} />}
      <section class="table figures" aria-label="Parameters by scope" tabIndex={0}>
        <table>
          <thead>
            <tr>
              <th scope="col">Shared variables count once</th>
              {["Parameters", "Size", "Frozen", "Slots and state"].map((title) => (
                <th key={title} scope="col" class="numeric">
                  {title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            <tr class="group">
              <td>Total {root.path && <span class="hint">{root.path}</span>}</td>
              <Figures weights={root.weights} />
            </tr>
            {root.children?.map((child) => (
              <tr key={child.path}>
                <td>
                  <button type="button" class="link" onClick={() => enter([child])}>
                    {child.label}
                  </button>
                </td>
                <Figures weights={child.weights} />
              </tr>
            ))}
            {root.rest && (
              <tr>
                <td>All others</td>
                <Figures weights={root.rest} />
              </tr>
            )}
          </tbody>
        </table>
      </section>
    </>
  );
}
