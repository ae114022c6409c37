/** The inspector with nothing selected: the graph as a whole. */

import { NodeLink } from "../connected/links";
import { showFinding } from "../state/actions";
import { findings, overview } from "../state/facts";
import { formatNumber } from "../ui/format";
import { Facts, Failed, Name, Problems, Prose, Section } from "../ui/parts";
import { weightRows } from "./weightRows";

const FINDINGS_SHOWN = 4;

/** A signature's inputs or outputs, by the keys that a caller uses. */
function keyLinks(nodes: Record<string, string>) {
  const links = Object.entries(nodes).map(([key, name]) => (
    <li key={key}>
      <NodeLink name={name} text={key} />
    </li>
  ));
  return links.length > 0 && <ul class="names">{links}</ul>;
}

export function GraphFacts() {
  const graph = overview.value.data;
  if (!graph) return <Failed reply={overview.value} what="the graph's totals" />;
  const found = findings.value.data;
  // TensorFlow keeps its own ops, such as the one that fills tables, as signatures that start with two underscores.
  const signatures = Object.entries(graph.signatures).filter(([name]) => !name.startsWith("__"));
  return (
    <>
      <header>
        <div>
          <p class="hint">{graph.framework_title} graph</p>
          <h2>
            <Name text={graph.run} />
          </h2>
        </div>
      </header>
      <Facts
        rows={[
          ["Nodes", formatNumber(graph.node_count)],
          ["Once inlined", graph.nodes !== graph.node_count && formatNumber(graph.nodes)],
          ...weightRows(graph.weights, graph.metrics),
          ["Summaries", graph.summaries > 0 && formatNumber(graph.summaries)],
          ["File", graph.file.split("/").at(-1)],
        ]}
      />
      <Failed reply={findings.value} what="the findings" />
      <Section title="Findings" count={found?.total ?? 0}>
        {found?.findings.slice(0, FINDINGS_SHOWN).map((finding) => (
          <button
            key={finding.index}
            type="button"
            class={`brief ${finding.severity}`}
            onClick={() => showFinding(finding)}
          >
            <b>
              {finding.severity}: {finding.rule}
            </b>
            <span>
              <Prose text={finding.message} />
            </span>
          </button>
        ))}
      </Section>
      {graph.notes.length > 0 && (
        <Section title="What this log cannot tell">
          {graph.notes.map((note) => (
            <p key={note}>
              <Prose text={note} />
            </p>
          ))}
        </Section>
      )}
      {graph.cost.notes.length > 0 && (
        <Section title="What FLOPs and activations rest on">
          {graph.cost.notes.map((note) => (
            <p key={note}>{note}</p>
          ))}
        </Section>
      )}
      <Section title="Problems" count={graph.problems.length}>
        <Problems problems={graph.problems} />
      </Section>
      {signatures.map(([name, { inputs, outputs }]) => (
        <Section key={name} title={`Signature ${name}`}>
          <Facts
            rows={[
              ["Inputs", keyLinks(inputs)],
              ["Outputs", keyLinks(outputs)],
            ]}
          />
        </Section>
      ))}
      <p class="hint closing">Click anything to inspect it. Double click a scope to open it.</p>
    </>
  );
}
