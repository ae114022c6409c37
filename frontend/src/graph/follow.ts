/** Moves the camera when the picture changes, so that the user never loses their place. */
import type { View } from "../api/types";
import { overlaps } from "../layout/geometry";
import type { Placed, Scene } from "../scene/build";
import { cameraWish } from "../state/actions";
import { detail, selectedPath } from "../state/facts";
import { hold, makeRoom, moveTo, reveal, start, transform, visibleBox } from "./camera";

/** The item to keep still: the one acted on, else the selection, else the first one in view. */
function anchorPath(before: Scene, after: Scene): string | undefined {
  const wish = cameraWish.peek();
  if (wish?.move === "hold") return wish.path;
  const visible = visibleBox();
  const inView = before.items.filter((box) => overlaps(box, visible) && after.byPath.has(box.item.path));
  const selected = inView.find(({ item }) => item.path === selectedPath.peek());
  return (selected ?? inView.find(({ open, shelved }) => !open && !shelved))?.item.path;
}

/** Follows the pictures of one graph, with `null` for a wait. Each view comes back as it was left. */
export function sceneFollower(): (next: Scene | null) => void {
  const left = new Map<View, { scene: Scene; x: number; y: number; k: number }>();
  let shown: Scene | null = null;
  return (next) => {
    if (next === shown) return;
    if (shown) left.set(shown.plan.view, { scene: shown, ...transform.peek() });
    shown = next;
    if (!next) return;
    const before = left.get(next.plan.view);
    if (before?.scene.plan.graph !== next.plan.graph) return start(next);
    moveTo(before.x, before.y, before.k);
    keepStill(before.scene, next);
  };
}

function keepStill(before: Scene, after: Scene): void {
  const path = anchorPath(before, after) ?? "";
  const [was, is] = [before.byPath.get(path), after.byPath.get(path)];
  if (was && is) {
    hold(was, is);
    if (is.open && !was.open && cameraWish.peek()?.move === "hold") makeRoom(is, after);
  } else if (!after.items.some((box) => overlaps(box, visibleBox()))) start(after);
}

/** The item itself, else the card that has it as a chip: its home's before a user's. */
function showing(scene: Scene, path: string): Placed | undefined {
  const withChip = (dashed: boolean) =>
    scene.items.find(({ card }) => card.chips.some(({ chip, link }) => link === dashed && chip?.path === path));
  return scene.byPath.get(path) ?? withChip(false) ?? withChip(true);
}

/** Call once the picture is up to date, when the wished-for item has its final place. */
export function grantWish(scene: Scene): void {
  const wish = cameraWish.peek();
  if (wish?.move === "reveal") {
    const { data, loading } = detail.peek();
    const own = showing(scene, wish.path);
    // Only the selection's details tell which closed scope holds it.
    if (!own && loading) return;
    const around = data?.path === wish.path ? data.ancestors : [];
    const box = own ?? around.map((path) => scene.byPath.get(path)).findLast(Boolean);
    if (box) reveal(box, scene);
  }
  cameraWish.value = null;
}
