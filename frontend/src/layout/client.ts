/** The page's end of the layout worker, which starts loading as soon as this module does. */
import { PromiseCache } from "../api/cache";
import type { Layout, LayoutTask } from "./geometry";

const worker = new Worker(new URL("layout.js", import.meta.url));
const waiting = new Map<number, { resolve: (layout: Layout) => void; reject: (error: Error) => void }>();
const layouts = new PromiseCache<Layout>(500);
let lastId = 0;

const broken = new Promise<Error>((resolve) => {
  worker.onerror = () => resolve(new Error("The layout worker did not load. Reload the page."));
});

worker.onmessage = ({ data }: MessageEvent<{ id: number; layout?: Layout; error?: string }>) => {
  const caller = waiting.get(data.id);
  waiting.delete(data.id);
  if (data.layout) caller?.resolve(data.layout);
  else caller?.reject(new Error(data.error));
};

/** A task holds only sizes and links, so an unchanged scope, or one like it, is laid out once. */
export function requestLayout(task: LayoutTask): Promise<Layout> {
  const send = () =>
    new Promise<Layout>((resolve, reject) => {
      waiting.set(++lastId, { resolve, reject });
      worker.postMessage({ id: lastId, task });
      void broken.then(reject);
    });
  return layouts.get(JSON.stringify(task), send);
}
