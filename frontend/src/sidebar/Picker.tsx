import { useMemo, useRef } from "preact/hooks";
import type { Catalog, Entry } from "../api/types";
import { catalog, chooseGraph, newestOf, upload, uploading } from "../state/catalog";
import { entry } from "../state/place";
import { formatBytes, formatNumber, plural } from "../ui/format";
import { Problems } from "../ui/parts";

export function entryLabel({ label, count, node_count }: Entry): string {
  return `${label}, ${plural(node_count, "node")}${count > 1 ? ` (×${count})` : ""}`;
}

export function ScanProgress({ scan }: { scan: Catalog["scan"] }) {
  return (
    <label class="scan hint">
      Scanning: {formatNumber(scan.runs_done)} of {plural(scan.runs_total, "run")}, {formatBytes(scan.bytes_done)} of{" "}
      {formatBytes(scan.bytes_total)}
      <progress max={scan.bytes_total || 1} value={scan.bytes_done} />
    </label>
  );
}

export function OpenFile() {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" class="link" title="Or drop it on the page" onClick={() => input.current?.click()}>
        {uploading.value ? `Opening ${uploading.value}…` : "Open a model file…"}
      </button>
      <input
        ref={input}
        type="file"
        hidden
        onChange={({ currentTarget }) => {
          const file = currentTarget.files?.[0];
          if (file) void upload(file);
          currentTarget.value = "";
        }}
      />
    </>
  );
}

export function Picker() {
  const [list, current] = [catalog.value, entry.value];
  // The graph on screen may be ahead of the list: a default found early in a scan, or an upload.
  const graphs = useMemo(() => {
    const listed = list?.graphs ?? [];
    return current && !listed.some(({ id }) => id === current.id) ? [...listed, current] : listed;
  }, [list, current]);
  if (!list || !current) return null;
  const runs = [...new Set(graphs.map(({ run }) => run))];
  const own = graphs.filter(({ run }) => run === current.run);
  return (
    <div class="picker">
      <label for="run">
        Run <span class="count">{runs.length}</span>
      </label>
      <select
        id="run"
        title={current.run}
        value={current.run}
        onChange={(event) => chooseGraph(newestOf(graphs, event.currentTarget.value) ?? current)}
      >
        {runs.map((run) => (
          <option key={run} value={run}>
            {run}
          </option>
        ))}
      </select>
      <label for="graph">
        Graph <span class="count">{own.length}</span>
      </label>
      <select
        id="graph"
        title={current.file}
        value={current.id}
        onChange={(event) => chooseGraph(own.find(({ id }) => id === event.currentTarget.value) ?? current)}
      >
        {own.map((graph) => (
          <option key={graph.id} value={graph.id}>
            {entryLabel(graph)}
          </option>
        ))}
      </select>
      <OpenFile />
      {!list.scan.done && <ScanProgress scan={list.scan} />}
      {list.problems.length > 0 && (
        <details class="unread">
          <summary>{plural(list.problem_count, "problem")} reading files</summary>
          <Problems problems={list.problems} />
        </details>
      )}
    </div>
  );
}
