/** Search in a file, over all its graph's names. The order is that of tb_scopes_plugin/views/search.py. */
import type { Params } from "../api/client";
import type { Match, Matches, PackedNames } from "../api/types";
import type { Picture } from "./picture";
import { notInFile, pageOf, text } from "./question";

const MOST_MATCHES = 5000;

interface Line {
  subject: number;
  name: string;
  /** In lower case, with a line break at both ends. */
  whole: string;
  /** As a program reaches it: `Sequential[body]/Conv2d[0]` and `body.0` both become `body/0`. */
  attribute: string;
}

/** A subject or the path of a stage, and the name that matched, unless its type did. */
type Hit = { subject: number | string; name?: string };

const indexes = new WeakMap<Picture, Line[][]>();

function linesOf({ nodes, graph }: Picture, { subjects, aliases }: PackedNames): Line[] {
  const { scopes } = graph.nodes;
  return subjects.map((subject, at) => {
    const name = aliases[at] ?? scopes[subject]?.[0] ?? nodes.name(subject - scopes.length);
    const whole = `\n${name.replaceAll("\n", " ").toLowerCase()}\n`;
    const bare = whole.includes("[") ? whole.replace(/([/\n])[^/\n[]*\[([^/\n\]]*)\]/g, "$1$2") : whole;
    return { subject, name, whole, attribute: bare.replace(/ \(call \d+\)/g, "").replaceAll(".", "/") };
  });
}

/** As typed, since a name may hold spaces and colons; and without stray spaces, `^` or `:0`. */
function spellingsOf(typed: string): string[] {
  const spaced = [typed.trim().replace(/\s+/g, " "), typed.replace(/\s+/g, "")];
  return [...new Set([...spaced, ...spaced.map((each) => each.replace(/^\^|:\d+$/g, ""))])].filter(Boolean);
}

function* hitsOf(picture: Picture, typed: string): Generator<Hit> {
  const { scopes, types, type_codes } = picture.graph.nodes;
  const index = indexes.get(picture) ?? picture.packed.names.map((names) => linesOf(picture, names));
  indexes.set(picture, index);
  const spellings = spellingsOf(typed);
  const needles = spellings.map((each) => each.toLowerCase());
  const dotted = needles.filter((needle) => /[^./]/.test(needle)).map((needle) => needle.replaceAll(".", "/"));
  const within = (lines: Line[], ...forms: [string, string][]) => {
    const framed = (texts: string[]) => texts.flatMap((each) => forms.map(([before, after]) => before + each + after));
    const [inWhole, inAttribute] = [framed(needles), framed(dotted)];
    return lines.filter(
      ({ whole, attribute }) =>
        inWhole.some((each) => whole.includes(each)) || inAttribute.some((each) => attribute.includes(each)),
    );
  };
  const ofType = (lines: Line[], isWanted: (type: string) => boolean) => {
    const wanted = (type?: string | null) => Boolean(type && isWanted(type.toLowerCase()));
    const ops = types.map((names) => names.some(wanted));
    const fits = (subject: number) =>
      subject < scopes.length ? wanted(scopes[subject]?.[1]) : ops[type_codes[subject - scopes.length] ?? -1];
    return lines.filter(({ subject }) => fits(subject)).map(({ subject }) => ({ subject }));
  };
  const holdsNeedle = (name: string) => needles.some((needle) => name.includes(needle));

  const holding = index.map((lines) => within(lines, ["", ""]));
  // The case as typed comes first, and then a node before a scope.
  const rank = ({ name, subject }: Line) => 2 * Number(!spellings.includes(name)) + Number(subject < scopes.length);
  yield* within(holding.flat(), ["\n", "\n"]).sort((a, b) => rank(a) - rank(b));
  yield* picture.stages(needles).map(({ item }) => ({ subject: item.path }));
  yield* ofType(index.flat(), (type) => needles.includes(type));
  for (const [part, lines] of holding.entries()) {
    yield* within(lines, ["/", "\n"]);
    yield* within(lines, ["\n", "/"], ["/", "/"]);
    yield* lines.filter(({ whole }) => holdsNeedle(whole.slice(whole.lastIndexOf("/") + 1)));
    yield* ofType(index[part] ?? [], holdsNeedle);
    yield* lines;
  }
}

function matchOf(picture: Picture, { subject, name: matched }: Hit): Match {
  const { scopes, types, type_codes, variables } = picture.graph.nodes;
  const aliasOf = (own: string) => (matched === own ? null : (matched ?? null));
  if (typeof subject === "string")
    return { name: null, op: null, kind: "scope", path: subject, class_name: null, alias: null };
  const scope = scopes[subject];
  if (scope)
    return { name: null, op: null, kind: "scope", path: scope[0], class_name: scope[1], alias: aliasOf(scope[0]) };
  const node = subject - scopes.length;
  const [name, [holder]] = [picture.nodes.name(node), picture.around(node)];
  return {
    name,
    op: types[type_codes[node] ?? -1]?.[0] ?? null,
    kind: variables[node] ? "variable" : "op",
    path: holder?.item.path ?? "",
    class_name: null,
    alias: aliasOf(name),
  };
}

export function search(picture: Picture, params: Params): Matches {
  if (Number(params.regex ?? 0)) notInFile("search by regular expression");
  const found = new Map<Hit["subject"], Hit>();
  for (const hit of hitsOf(picture, text(params, "q"))) {
    if (!found.has(hit.subject)) found.set(hit.subject, hit);
    if (found.size > MOST_MATCHES) break;
  }
  const [paged, hits] = pageOf([...found.values()].slice(0, MOST_MATCHES), params);
  return { ...paged, matches: hits.map((hit) => matchOf(picture, hit)), truncated: found.size > MOST_MATCHES };
}
