/** What the layout makes of the shapes that models have. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { at, type Layout, type Route } from "../src/layout/geometry";
import { layOut } from "../src/layout/layout";
import { card, taskOf } from "./tasks";

const routeOf = ({ routes }: Layout, link: number): Route => at(routes, link) ?? assert.fail("not routed");
const xsOf = (layout: Layout, ...links: number[]) => links.flatMap((link) => routeOf(layout, link)).map(({ x }) => x);
const isStraight = (layout: Layout, ...links: number[]) => new Set(xsOf(layout, ...links)).size === 1;

test("a chain with a variable at every step runs straight from frame to frame", () => {
  const blocks = { a: card(200), b: card(40), c: card(120), u: card(150), v: card(60) };
  assert.ok(isStraight(layOut(taskOf(blocks, "in>a a>b b>c c>out u>b v>c")), 0, 1, 2, 3));
});

test("a skip passes to the right of the layers, in one lane", () => {
  const layout = layOut(taskOf({ a: card(200), b: card(100), add: card(40) }, "in>add in>a a>b b>add add>out"));
  assert.ok(isStraight(layout, 1, 2, 3, 4));
  const lane = new Set(xsOf(layout, 0).slice(2, -1));
  assert.equal(lane.size, 1);
  assert.ok(Math.min(...lane) > at(layout.boxes, 0).x + 200);
});

test("the skips of a U-Net nest without crossing", () => {
  const blocks = Object.fromEntries([..."abcdefg"].map((name) => [name, card()]));
  const layout = layOut(taskOf(blocks, "b>f a>g c>e a>b b>c c>d d>e e>f f>g"));
  const lane = (link: number) =>
    routeOf(layout, link).find(({ y }, i) => i > 1 && y === at(layout.boxes, 3).y)?.x ?? NaN;
  assert.ok(at(layout.boxes, 3).x < lane(2) && lane(2) < lane(0) && lane(0) < lane(1));
});

test("lines from one port share a trunk until they branch off", () => {
  const layout = layOut(taskOf({ a: card(), b: card(), c: card(), d: card() }, "mask>c mask>d in>a a>b b>c c>d"));
  const shorter = routeOf(layout, 0).slice(0, -1);
  assert.ok(shorter.length > 4);
  assert.deepEqual(routeOf(layout, 1).slice(0, shorter.length), shorter);
});

test("branches start side by side, however soon each is used", () => {
  const blocks = { q: card(), k: card(), v: card(), scores: card(), softmax: card(), mix: card() };
  const { boxes } = layOut(taskOf(blocks, "in>q in>k in>v q>scores k>scores scores>softmax softmax>mix v>mix"));
  assert.equal(new Set(boxes.slice(0, 3).map(({ y }) => y)).size, 1);
});

test("a variable sits just above its user", () => {
  const { boxes } = layOut(taskOf({ a: card(), b: card(), c: card(), weight: card() }, "a>b b>c weight>c"));
  assert.equal(at(boxes, 3).y, at(boxes, 1).y);
});

test("the many weights of one op wrap into rows, and their lines do not cross", () => {
  const names = Array.from({ length: 16 }, (_, index) => `w${index}`);
  const blocks = { ...Object.fromEntries(names.map((name) => [name, card(140)])), op: card(300) };
  const layout = layOut(taskOf(blocks, `${names.map((name) => `${name}>op`).join(" ")} in>op op>out`));
  assert.ok(layout.width < 1000 && layout.height < 500);
  const ends = names.map((_, link) => xsOf(layout, link).slice(-2));
  const by = (end: number) => ends.toSorted((a, b) => at(a, end) - at(b, end));
  assert.deepEqual(by(0), by(1));
});

test("many experts wrap into rows, and a few branches stay in one", () => {
  const rowsOf = (count: number) => {
    const names = Array.from({ length: count }, (_, index) => `e${index}`);
    const blocks = { ...Object.fromEntries(names.map((name) => [name, card(300)])), join: card() };
    const { boxes } = layOut(taskOf(blocks, names.map((name) => `in>${name} ${name}>join`).join(" ")));
    return new Set(boxes.slice(0, count).map(({ y }) => y)).size;
  };
  assert.deepEqual([rowsOf(4), rowsOf(8)], [1, 4]);
});

test("two open scopes on parallel paths share a row", () => {
  const blocks = { forward: card(300, 500), reverse: card(), backward: card(300, 500), back: card(), join: card() };
  const { boxes } = layOut(
    taskOf(blocks, "in>forward in>reverse reverse>backward backward>back back>join forward>join"),
  );
  assert.equal(at(boxes, 0).y, at(boxes, 2).y);
});

test("the order of a row follows the ports of an open scope below it", () => {
  const scope = { width: 300, height: 100, inlets: [250, 50], outlets: [], spread: 0 };
  const links = [0, 1].map((block) => ({ from: { block, port: 0 }, to: { block: 2, port: block } }));
  const { boxes } = layOut({ blocks: [card(), card(), scope], links, inlets: 0, outlets: 0 });
  assert.ok(at(boxes, 1).x < at(boxes, 0).x);
});

test("only the link that closes a loop climbs, even when a block after the loop is listed first", () => {
  const blocks = { enter: card(), exit: card(), merge: card(), body: card(), next: card() };
  const layout = layOut(taskOf(blocks, "enter>exit enter>merge merge>body body>next next>merge body>exit"));
  const climbs = layout.routes.map((route) => route?.some(({ y }, index) => y < (route[index - 1]?.y ?? 0)));
  assert.deepEqual(climbs, [false, false, false, false, true, false]);
});

test("when lanes run out, the longest links are given up and the chain is kept", () => {
  const names = Array.from({ length: 80 }, (_, index) => `n${index}`);
  const chain = names.slice(1).map((name, index) => `n${index}>${name}`);
  const toLast = names.slice(0, -2).map((name) => `${name}>n79`);
  const blocks = Object.fromEntries(names.map((name) => [name, card()]));
  const { routes } = layOut(taskOf(blocks, [...chain, ...toLast].join(" ")));
  assert.ok(routes.slice(0, chain.length).every((route) => route !== null));
  assert.equal(routes[chain.length], null);
  assert.notEqual(routes.at(-1), null);
});

test("an empty scope has no size", () => {
  const { width, height } = layOut({ blocks: [], links: [], inlets: 0, outlets: 0 });
  assert.deepEqual([width, height], [0, 0]);
});
