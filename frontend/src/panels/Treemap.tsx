import { hierarchy, treemap } from "d3-hierarchy";
import type { Item, Weights } from "../api/types";
import { paletteColour } from "../graph/colours";
import { classes } from "../ui/classes";
import { useSize } from "../ui/useSize";

const TITLE = 22;

export interface Branch {
  path: string;
  label: string;
  kind: Item["kind"];
  name: string | null;
  weights: Weights;
  children?: Branch[];
}

interface Props {
  root: Branch;
  amount: (weights: Weights) => number;
  format: (amount: number) => string;
  /** Called with the branches from a child of the root down to the tile. */
  onTile: (trail: Branch[]) => void;
}

/** Two levels of tiles, each with an area in proportion to its amount. */
export function Treemap({ root, amount, format, onTile }: Props) {
  const [frame, { width, height }] = useSize<HTMLDivElement>();
  // Children that the server left out still take their room, as blank space in their parent.
  const own = ({ weights, children = [] }: Branch) =>
    Math.max(0, amount(weights) - children.reduce((sum, child) => sum + amount(child.weights), 0));
  const laidOut = treemap<Branch>()
    .size([width, height])
    .round(true)
    .paddingInner(3)
    .paddingOuter(({ depth }) => (depth ? 3 : 0))
    .paddingTop(({ depth }) => (depth ? TITLE : 0))(
    hierarchy(root)
      .sum(own)
      .sort((a, b) => (b.value ?? 0) - (a.value ?? 0)),
  );
  const tiles = laidOut.descendants().filter((tile) => tile.depth && tile.x1 - tile.x0 > 2 && tile.y1 - tile.y0 > 2);
  return (
    <div class="treemap" ref={frame}>
      {tiles.map((tile) => {
        const { path, label, weights } = tile.data;
        const trail = tile
          .ancestors()
          .reverse()
          .slice(1)
          .map(({ data }) => data);
        const frozen = weights.frozen > 0 && weights.frozen === weights.parameters;
        const size = format(amount(weights)) + (frozen ? ", frozen" : "");
        const [across, down] = [tile.x1 - tile.x0, tile.y1 - tile.y0];
        const colour = paletteColour(root.children?.indexOf(trail[0] ?? root) ?? 0);
        return (
          <button
            key={path}
            type="button"
            // The table beside the map is the keyboard's way to the same places.
            tabIndex={-1}
            class={classes("tile", { frozen, inner: tile.depth > 1 })}
            style={{
              inset: `${tile.y0}px auto auto ${tile.x0}px`,
              width: `${across}px`,
              height: `${down}px`,
              "--hue": colour,
            }}
            title={`${label}: ${size}`}
            aria-label={`${label} ${size}`}
            onClick={() => onTile(trail)}
          >
            {across > 40 && down > 18 && (
              <span class="cut">
                <b>{label}</b> {size}
              </span>
            )}
          </button>
        );
      })}
    </div>
  );
}
