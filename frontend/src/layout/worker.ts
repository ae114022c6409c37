import type { LayoutTask } from "./geometry";
import { layOut } from "./layout";

self.onmessage = ({ data }: MessageEvent<{ id: number; task: LayoutTask }>) => {
  try {
    self.postMessage({ id: data.id, layout: layOut(data.task) });
  } catch (error) {
    self.postMessage({ id: data.id, error: `This scope could not be laid out: ${error}` });
  }
};

// The server is still reading the graph at this point; a trial run has the code compiled by the time it answers.
const size = { width: 1, height: 1, axis: 0 };
layOut({ sizes: [size, size], links: [[0, 1]] });
