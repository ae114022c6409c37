/** The path that is drawn straight, with everything else beside it. */
import type { Spot, Step } from "./grid";

/** A port of the frame counts as a large card, so that the main path tends to run from frame to frame. */
const PORT_AREA = 12_000;

/** The steps of the path from top to bottom that covers the most area, last step first. */
export function mainPath(rows: Spot[][]): Step[] {
  const best = new Map<Spot, { area: number; step?: Step }>();
  for (const spot of rows.flat()) {
    const own = spot.row === 0 || spot.row === rows.length - 1 ? PORT_AREA : spot.weight;
    const ways = spot.ups
      .filter(({ kind }) => kind === "flow")
      .map((step) => ({ area: own + (best.get(step.upper.spot)?.area ?? 0), step }));
    best.set(spot, ways.sort((a, b) => b.area - a.area)[0] ?? { area: own });
  }
  const steps: Step[] = [];
  let step = [...best.values()].filter((way) => way.step).sort((a, b) => b.area - a.area)[0]?.step;
  for (; step; step = best.get(step.upper.spot)?.step) steps.push(step);
  return steps;
}
