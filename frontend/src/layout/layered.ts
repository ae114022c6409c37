/**
 * Lays out one connected graph from top to bottom. dagre chooses rows and x positions. Heights and routes are set
 * here, because dagre pins a passing edge only at the middle of a row, and so cuts the corners of an open scope.
 */
import { layout as dagre, Graph } from "@dagrejs/dagre";
import { downwardLinks } from "./flow";
import { at, type Box, clamp, type Layout, type LayoutTask, type Link, type Point } from "./geometry";

const ROW_GAP = 30;
/** Edges that travel far sideways get up to this much more room, so that they do not run flat. */
const EXTRA_GAP = 36;
/** The share of a box's width, around its middle, where edges may attach. */
const PORT_SPREAD = 0.6;

interface Spot {
  x: number;
  row: number;
}

/** The middle and row of each box, and of each link in every row that it passes. */
function place({ sizes, links }: LayoutTask): { spots: Spot[]; lanes: (link: Link) => Spot[] } {
  const graph = new Graph();
  graph.setGraph({ nodesep: 22, edgesep: 14, ranksep: 2 });
  // With equal heights, a y position names a row.
  for (const [index, { width }] of sizes.entries()) graph.setNode(`n${index}`, { width, height: 2 });
  for (const [from, to] of links) graph.setEdge(`n${from}`, `n${to}`, {});
  dagre(graph);
  const middles: Point[] = sizes.map((_, index) => graph.node(`n${index}`));
  const rows = new Map([...new Set(middles.map(({ y }) => y))].sort((a, b) => a - b).map((y, row) => [y, row]));
  const spotsOf = (points: Point[]) =>
    points.flatMap(({ x, y }) => {
      const row = rows.get(y);
      return row === undefined ? [] : { x, row };
    });
  return {
    spots: spotsOf(middles),
    lanes: ([from, to]) => spotsOf(graph.edge(`n${from}`, `n${to}`).points.slice(1, -1)),
  };
}

function rowBands(spots: Spot[], heights: number[], tracks: Spot[][]): { top: number; bottom: number }[] {
  const tallest: number[] = [];
  const sideways: number[] = [];
  for (const [index, { row }] of spots.entries()) tallest[row] = Math.max(tallest[row] ?? 0, at(heights, index));
  for (const track of tracks) {
    for (const [index, { x, row }] of track.slice(0, -1).entries()) {
      sideways[row] = Math.max(sideways[row] ?? 0, Math.abs(at(track, index + 1).x - x));
    }
  }
  let top = 0;
  return tallest.map((height, row) => {
    const band = { top, bottom: top + height };
    top = band.bottom + ROW_GAP + Math.min(EXTRA_GAP, Math.round((sideways[row] ?? 0) / 14));
    return band;
  });
}

function port(box: Box, towards: number): number {
  const margin = (box.width * (1 - PORT_SPREAD)) / 2;
  return clamp(towards, box.x + margin, box.x + box.width - margin);
}

export function layered({ sizes, links }: LayoutTask): Layout {
  const down = downwardLinks(sizes.length, links);
  const routed = down.filter((link) => link !== null);
  const { spots, lanes } = place({ sizes, links: routed });
  const tracks = down.map((link) => (link ? [at(spots, link[0]), ...lanes(link), at(spots, link[1])] : []));
  const heights = sizes.map(({ height }) => height);
  const bands = rowBands(spots, heights, tracks);
  const fed = new Set(routed.map(([, to]) => to));

  const boxes = sizes.map(({ width, height }, index) => {
    const { x, row } = at(spots, index);
    const { top, bottom } = at(bands, row);
    return { x: Math.round(x - width / 2), y: fed.has(index) ? top : bottom - height, width, height };
  });

  const routes = down.map((link, index) => {
    if (!link) return null;
    const [upper, lower] = [at(boxes, link[0]), at(boxes, link[1])];
    const track = at(tracks, index);
    const passes = track.slice(1, -1).flatMap(({ x, row }) => [
      { x, y: at(bands, row).top },
      { x, y: at(bands, row).bottom },
    ]);
    const start = port(upper, at(track, 1).x);
    const points = [
      { x: start, y: upper.y + upper.height },
      { x: start, y: at(bands, at(track, 0).row).bottom },
      ...passes,
      { x: port(lower, passes.at(-1)?.x ?? start), y: lower.y },
    ];
    return link[0] === at(links, index)[0] ? points : points.reverse();
  });

  const rights = [...boxes.map(({ x, width }) => x + width), ...tracks.flat().map(({ x }) => x)];
  return { width: Math.ceil(Math.max(...rights)), height: at(bands, bands.length - 1).bottom, boxes, routes };
}
