/** Links to a node in the picture, and to a table as a file. */
import { embedded, type Query, urlOf } from "../api/client";
import { jumpTo } from "../state/actions";
import { aboutGraph } from "../state/reply";
import { Name } from "../ui/parts";

export function NodeLink({ name, text = name, wrap = true }: { name: string; text?: string; wrap?: boolean }) {
  const go = (event: Event) => {
    // The row around a link has a click of its own.
    event.stopPropagation();
    jumpTo({ name });
  };
  return (
    <button type="button" class="link" title={name} onClick={go}>
      {wrap ? <Name text={text} /> : <bdi>{text}</bdi>}
    </button>
  );
}

export function NodeList({ names, total = names.length }: { names: string[]; total?: number }) {
  return (
    <ul class="names">
      {names.map((name) => (
        <li key={name}>
          <NodeLink name={name} />
        </li>
      ))}
      {total > names.length && <li class="hint">and {total - names.length} more</li>}
    </ul>
  );
}

export function CsvLink({ query: { route, params } }: { query: Query }) {
  if (embedded) return null;
  return (
    <a
      class="button push"
      download={`${route}.csv`}
      href={urlOf(aboutGraph({ route, params: { ...params, format: "csv" } }))}
    >
      Export CSV
    </a>
  );
}
