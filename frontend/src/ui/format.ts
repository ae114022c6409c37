import type { Shape, Weights } from "../api/types";

export function formatShape(shape: Shape): string {
  if (!shape) return "unknown";
  return shape.length ? shape.map((size) => size ?? "?").join("×") : "scalar";
}

/** Intl's formatters take tens of milliseconds to load, which the first picture would wait for. */
export function formatNumber(value: number): string {
  return String(value).replace(/\B(?=(\d{3})+$)/g, ",");
}

function scaled(value: number, base: number, units: string[]): string {
  let [rest, unit] = [value, 0];
  for (; rest >= 999.5 && unit < units.length - 1; unit++) rest /= base;
  return `${Number(rest.toPrecision(3))}${units[unit]}`;
}

export const formatCount = (count: number) => scaled(count, 1000, ["", "K", "M", "B", "T"]);
export const formatBytes = (bytes: number) => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
export const formatMicros = (micros: number) => scaled(micros, 1000, [" µs", " ms", " s"]);

export function formatChange(change: number): string {
  return `${change > 0 ? "+" : change < 0 ? "−" : ""}${formatNumber(Math.abs(change))}`;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${formatNumber(count)} ${count === 1 ? noun : nouns}`;
}

/** A total that leaves out variables of unknown size is only a lower bound. */
export function boundedTotal(total: number, { unknown }: Weights, format: (value: number) => string): string {
  if (!unknown) return format(total);
  return total ? `≥ ${format(total)}` : "unknown";
}

export function parameterText(weights: Weights): string {
  if (!weights.parameters) return weights.unknown ? "? params" : "";
  return `${boundedTotal(weights.parameters, weights, formatCount)} ${weights.parameters === 1 ? "param" : "params"}`;
}

export function yesNo(value: boolean | null, inferred = false): string {
  if (value === null) return "unknown";
  return (value ? "yes" : "no") + (inferred ? " (inferred)" : "");
}

export function scopeName(scope: string): string {
  return scope || "(root)";
}
