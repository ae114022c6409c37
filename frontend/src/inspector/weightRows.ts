import type { ComponentChildren } from "preact";
import type { Weights } from "../api/types";
import { boundedTotal, formatBytes, formatNumber } from "../ui/format";

/** Rows for `Facts`. Shared variables count once, and slots apart. */
export function weightRows(weights: Weights): [string, ComponentChildren][] {
  const { parameters, bytes, frozen, variables, unknown, slot_parameters, slot_bytes } = weights;
  if (!variables && !unknown) return [];
  return [
    ["Variables", variables > 0 && formatNumber(variables)],
    ["Parameters", boundedTotal(parameters, weights, formatNumber)],
    ["Size", boundedTotal(bytes, weights, formatBytes)],
    ["Not trainable", frozen > 0 && formatNumber(frozen)],
    [
      "Slots and optimizer state",
      slot_parameters > 0 && `${formatNumber(slot_parameters)} (${formatBytes(slot_bytes)})`,
    ],
    ["Size not logged", unknown > 0 && `${formatNumber(unknown)} of its variables or layers`],
  ];
}
