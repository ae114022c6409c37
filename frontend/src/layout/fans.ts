/**
 * Wraps a fan: cards with the same neighbours, too many for one row, such as the weights of an LSTM. They are laid out
 * as one block of several rows. Lines come in by lanes on its left, and leave by lanes on its right.
 */
import {
  at,
  type Block,
  type Box,
  type End,
  FRAME,
  groupBy,
  type Layout,
  type LayoutTask,
  type Link,
  moved,
  packRows,
  type Route,
} from "./geometry";

const LEAST_CARDS = 5;
const TOO_WIDE = 1000;
const ROW_WIDTH = 660;
const CARD_GAP = 18;
const LANE_GAP = 8;
/** The height in which lines cross between a row and its lanes. */
const CROSSING = 44;

interface Fan {
  block: Block;
  /** In the order of its cards; from the fan's own corner. */
  boxes: Box[];
  /** For a link to one of its cards: the fan's inlet, and the way on from there. */
  enter: (link: Link) => { port: number; route: Route };
  /** For a link from one of its cards: the way to the fan's outlet, and that outlet. */
  leave: (link: Link) => { port: number; route: Route };
}

const keyOf = ({ block, port }: End) => `${block} ${port}`;

function findFan({ blocks, links }: LayoutTask): number[] | undefined {
  const neighbours = blocks.map(() => new Set<string>());
  for (const { from, to } of links) {
    neighbours[from.block]?.add(`to ${to.block}`);
    neighbours[to.block]?.add(`from ${from.block}`);
  }
  // Only a closed card lets its arrows spread.
  const cards = [...blocks.keys()].filter((index) => at(blocks, index).spread);
  const widthOf = (members: number[]) => members.reduce((sum, index) => sum + at(blocks, index).width + CARD_GAP, 0);
  const alike = groupBy(cards, (index) => [...at(neighbours, index)].sort().join());
  return [...alike.values()].find((members) => members.length >= LEAST_CARDS && widthOf(members) > TOO_WIDE);
}

function buildFan({ blocks, links }: LayoutTask, members: number[]): Fan {
  const arriving = links.filter(({ to }) => members.includes(to.block));
  const sources = [...new Set(arriving.map(({ from }) => keyOf(from)))];
  const inlets = sources.map((_, lane) => lane * LANE_GAP);
  const hasTakers = links.some(({ from }) => members.includes(from.block));
  const [above, below] = [sources.length ? CROSSING : 0, hasTakers ? CROSSING : 0];
  const left = sources.length && sources.length * LANE_GAP + CARD_GAP;
  const sizes = members.map((index) => at(blocks, index));
  const packed = packRows(sizes, Math.max(ROW_WIDTH, ...sizes.map(({ width }) => 2 * width + CARD_GAP)), CARD_GAP);
  const rows = [...groupBy(members.keys(), (place) => at(packed.boxes, place).y).values()];

  const boxes: Box[] = [];
  const ways: Route[] = [];
  let [height, width] = [0, left + packed.width];
  // The rows above take the lanes further out, so that no two lines cross. The last row needs none.
  let lanes = hasTakers ? members.length - at(rows, rows.length - 1).length : 0;
  for (const row of rows) {
    const top = height + above;
    const bottom = top + Math.max(...row.map((place) => at(sizes, place).height));
    const isLast = row === rows.at(-1);
    height = isLast ? bottom : bottom + below;
    lanes -= row.length;
    for (const [column, place] of row.entries()) {
      const box = { ...at(packed.boxes, place), x: left + at(packed.boxes, place).x, y: top };
      const x = box.x + at(at(sizes, place).outlets, 0);
      const lane = isLast || !hasTakers ? x : left + packed.width + CARD_GAP + (lanes + column) * LANE_GAP;
      width = Math.max(width, lane);
      boxes.push(box);
      ways.push([
        { x, y: top + box.height },
        { x, y: bottom },
        { x: lane, y: height },
      ]);
    }
  }

  const enter = (link: Link) => {
    const port = sources.indexOf(keyOf(link.from));
    const { x, y } = at(boxes, members.indexOf(link.to.block));
    const { inlets: own, spread } = at(blocks, link.to.block);
    const fellows = arriving.filter(({ to }) => to.block === link.to.block);
    const gap = Math.floor(Math.min(LANE_GAP, (2 * spread) / fellows.length));
    const before = fellows.filter(({ from }) => sources.indexOf(keyOf(from)) < port).length;
    const tip = x + at(own, 0) + Math.round((before - (fellows.length - 1) / 2) * gap);
    return {
      port,
      route: [
        { x: at(inlets, port), y: y - above },
        { x: tip, y },
      ],
    };
  };
  const leave = ({ from }: Link) => ({
    port: members.indexOf(from.block),
    route: at(ways, members.indexOf(from.block)),
  });
  const outlets = ways.map((way) => at(way, way.length - 1).x);
  return { block: { width, height, inlets, outlets, spread: 0 }, boxes, enter, leave };
}

/** `layOut` gets a task in which each fan is one block. */
export function wrappingFans(task: LayoutTask, layOut: (task: LayoutTask) => Layout): Layout {
  const members = findFan(task);
  if (!members) return layOut(task);
  const fan = buildFan(task, members);
  const first = at(members, 0);
  const kept = [...task.blocks.keys()].filter((index) => index === first || !members.includes(index));
  const own = kept.indexOf(first);
  const renumbered = ({ block, port }: End): End => ({ block: block === FRAME ? FRAME : kept.indexOf(block), port });
  const ways = task.links.map((link) => ({
    link,
    leaving: members.includes(link.from.block) ? fan.leave(link) : null,
    entering: members.includes(link.to.block) ? fan.enter(link) : null,
  }));
  const links = ways.map(({ link, leaving, entering }) => ({
    from: leaving ? { block: own, port: leaving.port } : renumbered(link.from),
    to: entering ? { block: own, port: entering.port } : renumbered(link.to),
  }));
  const blocks = kept.map((index) => (index === first ? fan.block : at(task.blocks, index)));
  const layout = wrappingFans({ ...task, blocks, links }, layOut);

  const corner = at(layout.boxes, own);
  const placed = (route: Route = []) => route.map((point) => moved(point, corner));
  return {
    ...layout,
    boxes: task.blocks.map((_, index) => {
      const box = fan.boxes[members.indexOf(index)];
      return box ? moved(box, corner) : at(layout.boxes, kept.indexOf(index));
    }),
    routes: ways.map(({ leaving, entering }, index) => {
      const between = layout.routes[index];
      return between ? [...placed(leaving?.route), ...between, ...placed(entering?.route)] : null;
    }),
  };
}
