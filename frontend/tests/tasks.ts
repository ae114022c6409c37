/** Layout tasks, written by hand or drawn at random. */
import { at, type Block, FRAME, type LayoutTask, type Link } from "../src/layout/geometry";

export function card(width = 80, height = 24): Block {
  return { width, height, inlets: [width / 2], outlets: [width / 2], spread: Math.floor(width / 3) };
}

/** Links are written `a>b`. A name that is not a block's is a port of the frame. */
export function taskOf(blocks: Record<string, Block>, text: string): LayoutTask {
  const names = Object.keys(blocks);
  const [inlets, outlets]: [string[], string[]] = [[], []];
  const end = (name: string, ports: string[]) => {
    if (names.includes(name)) return { block: names.indexOf(name), port: 0 };
    if (!ports.includes(name)) ports.push(name);
    return { block: FRAME, port: ports.indexOf(name) };
  };
  const pairs = text.split(" ").map((pair) => pair.split(">"));
  const links = pairs.map((pair) => ({ from: end(at(pair, 0), inlets), to: end(at(pair, 1), outlets) }));
  return { blocks: Object.values(blocks), links, inlets: inlets.length, outlets: outlets.length };
}

/** Cards and open scopes, with links among them and to the frame. Without `loops`, links lead only to later blocks. */
export function randomTask(seed: number, loops: boolean): LayoutTask {
  // Park and Miller's generator.
  let state = seed * 7919;
  const below = (limit: number) => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
  const some = <T>(most: number, make: (index: number) => T) =>
    Array.from({ length: 1 + below(most) }, (_, i) => make(i));
  const ports = () => some(3, (index) => 10 + 40 * index + below(25));
  const blocks = some(24, () =>
    below(4)
      ? card(30 + 2 * below(100), 20 + below(50))
      : { width: 130 + below(300), height: 80 + below(400), inlets: ports(), outlets: ports(), spread: 0 },
  );
  const [inlets, outlets] = [below(4), below(4)];
  const end = (block: number, side: "inlets" | "outlets") => ({ block, port: below(at(blocks, block)[side].length) });
  const any = () => below(blocks.length);
  const links: Link[] = [
    ...some(2 * blocks.length, () => [any(), any()] as const)
      .filter(([from, to]) => (loops ? from !== to : from < to))
      .map(([from, to]) => ({ from: end(from, "outlets"), to: end(to, "inlets") })),
    ...Array.from({ length: 2 * inlets }, (_, i) => ({
      from: { block: FRAME, port: i >> 1 },
      to: end(any(), "inlets"),
    })),
    ...Array.from({ length: outlets }, (_, port) => ({ from: end(any(), "outlets"), to: { block: FRAME, port } })),
  ];
  if (seed % 3 === 0) {
    // A fan: wide cards that all have the same neighbours.
    const [source, target] = [below(3) ? any() : null, below(3) ? any() : null];
    const takes = source !== null && (loops || target === null || source < target);
    const members = Array.from({ length: 5 + below(12) }, (_, index) => blocks.length + index);
    for (const block of members) {
      blocks.push(card(150 + 2 * below(100), 20 + below(50)));
      if (takes) links.push(...some(2, () => ({ from: end(source, "outlets"), to: { block, port: 0 } })));
      if (target !== null) links.push({ from: { block, port: 0 }, to: end(target, "inlets") });
    }
  }
  return { blocks, links: [...new Map(links.map((link) => [JSON.stringify(link), link])).values()], inlets, outlets };
}
