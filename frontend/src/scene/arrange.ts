/** Arranges one container: the data flow in the middle, bookkeeping to one side, open children within. */
import type { Ghost } from "../api/types";
import { at, type Block, type Box, type Layout, type LayoutTask, moved, type Point } from "../layout/geometry";
import { type Card, cardOf, FRAME_PAD, HEADER, PAD } from "./card";
import { type GhostLayout, withGhosts } from "./ghosts";
import { rootShelf, scopeShelf } from "./shelf";
import { textWidth } from "./text";
import type { Child, Frame } from "./tree";
import type { Wirings } from "./wiring";

/** From a line to the shape written beside it, or to the text of a header that it passes. */
export const BESIDE_LINE = 6;
const LABEL_HEIGHT = 13;
/** Of a card's upper edge, the corners where no line arrives. */
const CORNER = 12;

export interface Arranging {
  layOut: (task: LayoutTask) => Promise<Layout>;
  wirings: Wirings;
  labels: Map<Child, string>;
  ghosts: readonly Ghost[];
}

interface Measured {
  child: Child;
  card: Card;
  /** As drawn. */
  width: number;
  height: number;
  /** The room that it takes, with the shape written below it. */
  block: Block;
  /** Of an open container: its contents, and where they start from its own corner. */
  inside: (Arrangement & Point) | null;
}

export interface Arrangement extends Omit<Layout, "boxes"> {
  frame: Frame;
  children: (Measured & Point)[];
  shelf: Box | null;
  ghosts: GhostLayout;
}

function closed(child: Child, card: Card, label: string): Measured {
  const { width, height } = card;
  const middle = Math.round(width / 2);
  const block = {
    width: label ? Math.max(width, middle + BESIDE_LINE + textWidth(label, "small")) : width,
    height: label ? height + LABEL_HEIGHT : height,
    inlets: [middle],
    outlets: [middle],
    spread: Math.max(BESIDE_LINE, Math.min(middle - CORNER, Math.round(width / 3))),
  };
  return { child, card, width, height, block, inside: null };
}

/** The frame is made wide enough for lines to enter between its title and its total. */
function opened(child: Child, card: Card, inside: Arrangement): Measured {
  const total = card.total ? textWidth(card.total, "small") + PAD + BESIDE_LINE : 0;
  const centred = Math.round((card.width - inside.width) / 2);
  const x = Math.max(FRAME_PAD, centred, card.width - total - Math.min(...inside.inlets));
  const width = Math.max(card.width, x + inside.width + FRAME_PAD, x + Math.max(...inside.inlets) + total);
  const y = HEADER + FRAME_PAD - 4;
  const height = y + inside.height + FRAME_PAD;
  const shifted = (ports: number[]) => ports.map((port) => port + x);
  const block = { width, height, inlets: shifted(inside.inlets), outlets: shifted(inside.outlets), spread: 0 };
  return { child, card, width, height, block, inside: { ...inside, x, y } };
}

async function measure(arranging: Arranging, child: Child): Promise<Measured> {
  const card = cardOf(child.item, child.shelved || child.inside !== null);
  const measured = child.inside
    ? opened(child, card, await arrange(arranging, child.inside))
    : closed(child, card, arranging.labels.get(child) ?? "");
  // The same open or closed, so that opening a scope does not make it change sides with its neighbour.
  const { width, height } = cardOf(child.item, false);
  return { ...measured, block: { ...measured.block, weight: width * height } };
}

export async function arrange(arranging: Arranging, frame: Frame): Promise<Arrangement> {
  const shown = [...frame.children.values()].filter(({ hidden }) => !hidden);
  const children = await Promise.all(shown.map((child) => measure(arranging, child)));
  const { blocks, links, inlets, outlets } = arranging.wirings.of(frame);
  const main = children.filter(({ child }) => blocks.has(child));
  const aside = children.filter(({ child }) => !blocks.has(child));
  const task = { blocks: main.map(({ block }) => block), links, inlets: inlets.size, outlets: outlets.size };
  const [fullTask, ghostsIn] = withGhosts(task, frame, blocks, arranging.ghosts);
  const layout = await arranging.layOut(fullTask);

  const shelf = aside.length ? (frame.owner ? scopeShelf : rootShelf)(aside, layout) : null;
  const put = (child: Measured, { x, y }: Point) => ({ ...child, x, y });
  return {
    ...layout,
    frame,
    width: Math.max(layout.width, shelf ? shelf.x + shelf.width : 0),
    height: Math.max(layout.height, shelf ? shelf.y + shelf.height : 0),
    children: [
      ...main.map((child, index) => put(child, at(layout.boxes, index))).sort((a, b) => a.y - b.y || a.x - b.x),
      ...(shelf ? aside.map((child, index) => put(child, moved(at(shelf.boxes, index), shelf))) : []),
    ],
    shelf,
    ghosts: ghostsIn(layout),
  };
}
