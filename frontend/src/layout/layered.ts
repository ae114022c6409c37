/**
 * Lays out one connected graph from top to bottom. dagre chooses rows and their order. Heights and routes are set
 * here, because dagre pins a passing edge only at the middle of a row, and so cuts the corners of an open scope.
 */
import { layout as dagre, Graph } from "@dagrejs/dagre";
import { align, type Spot, type Track } from "./align";
import { downwardLinks } from "./flow";
import { at, type Block, clamp, type Layout, type LayoutTask, type Link, type Point } from "./geometry";

const ROW_GAP = 30;
/** Edges that travel far sideways get up to this much more room, so that they do not run flat. */
const EXTRA_GAP = 36;
/** The share of a box's width, around its axis, where edges may attach. */
const PORT_SPREAD = 0.6;

/** The row of each box, and each link's way through the rows. Their `x` is good only as an order. */
function rank(sizes: Block[], links: (Link | null)[]): { spots: Spot[]; tracks: Track[] } {
  const graph = new Graph();
  graph.setGraph({ ranksep: 2 });
  // With equal heights, a y position names a row.
  for (const index of sizes.keys()) graph.setNode(`n${index}`, { width: 2, height: 2 });
  for (const link of links) if (link) graph.setEdge(`n${link[0]}`, `n${link[1]}`, {});
  dagre(graph);
  const middles: Point[] = sizes.map((_, index) => graph.node(`n${index}`));
  const rows = [...new Set(middles.map(({ y }) => y))].sort((a, b) => a - b);
  const spot = ({ x, y }: Point, { width, height, axis }: Block) => ({
    x,
    row: rows.indexOf(y),
    left: axis,
    right: width - axis,
    area: width * height,
  });
  const spots = middles.map((middle, index) => spot(middle, at(sizes, index)));
  const tracks = links.map((link) => {
    if (!link) return [];
    const bends: Point[] = graph.edge(`n${link[0]}`, `n${link[1]}`).points.slice(1, -1);
    const lanes = bends.map((bend) => spot(bend, { width: 0, height: 0, axis: 0 })).filter(({ row }) => row >= 0);
    return [at(spots, link[0]), ...lanes, at(spots, link[1])];
  });
  return { spots, tracks };
}

function rowBands(spots: Spot[], heights: number[], tracks: Track[]): { top: number; bottom: number }[] {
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

function port({ x, left, right }: Spot, towards: number): number {
  return Math.round(clamp(towards, x - left * PORT_SPREAD, x + right * PORT_SPREAD));
}

export function layered({ sizes, links }: LayoutTask): Layout {
  const down = downwardLinks(sizes.length, links);
  const routed = down.filter((link) => link !== null);
  const { spots, tracks } = rank(sizes, down);
  const axis = align(
    spots,
    tracks.filter((track) => track.length),
  );
  const heights = sizes.map(({ height }) => height);
  const bands = rowBands(spots, heights, tracks);
  const fed = new Set(routed.map(([, to]) => to));

  const boxes = sizes.map(({ width, height }, index) => {
    const { x, row, left } = at(spots, index);
    const { top, bottom } = at(bands, row);
    return { x: Math.round(x - left), y: fed.has(index) ? top : bottom - height, width, height };
  });

  const routes = down.map((link, index) => {
    if (!link) return null;
    const [upper, lower] = [at(boxes, link[0]), at(boxes, link[1])];
    const track = at(tracks, index);
    const passes = track.slice(1, -1).flatMap(({ x, row }) => [
      { x, y: at(bands, row).top },
      { x, y: at(bands, row).bottom },
    ]);
    const start = port(at(track, 0), at(track, 1).x);
    const points = [
      { x: start, y: upper.y + upper.height },
      { x: start, y: at(bands, at(track, 0).row).bottom },
      ...passes,
      { x: port(at(spots, link[1]), passes.at(-1)?.x ?? start), y: lower.y },
    ];
    return link[0] === at(links, index)[0] ? points : points.reverse();
  });

  const rights = [...boxes.map(({ x, width }) => x + width), ...tracks.flat().map(({ x }) => x)];
  return { width: Math.ceil(Math.max(...rights)), height: at(bands, bands.length - 1).bottom, axis, boxes, routes };
}
