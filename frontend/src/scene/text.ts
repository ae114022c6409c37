/** Text widths, for sizing boxes before they are drawn. The fonts match styles/graph.css. */

const FAMILY = "Roboto, Noto, Arial, sans-serif";
const FONTS = { title: `500 13px ${FAMILY}`, label: `13px ${FAMILY}`, small: `11.5px ${FAMILY}` };
export type Font = keyof typeof FONTS;

const contexts = new Map<Font, CanvasRenderingContext2D | null>();

export function textWidth(text: string, font: Font): number {
  if (!contexts.has(font)) {
    const created = document.createElement("canvas").getContext("2d");
    if (created) created.font = FONTS[font];
    contexts.set(font, created);
  }
  return Math.ceil(contexts.get(font)?.measureText(text).width ?? text.length * 7);
}

/** Cuts out the middle: names tend to differ at their ends. */
export function shorten(text: string, length: number): string {
  const letters = [...text];
  if (letters.length <= length) return text;
  const head = Math.floor((length - 1) * 0.45);
  return `${letters.slice(0, head).join("")}…${letters.slice(head + 1 - length).join("")}`;
}
