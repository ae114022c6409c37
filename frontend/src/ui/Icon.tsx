/** Line icons on a 12×12 grid, for the page and for the picture. */
const PATHS = {
  closed: "M4.5 2.5 8 6l-3.5 3.5",
  open: "M2.5 4.5 6 8l3.5-3.5",
  moved: "M2.5 2v3a2.5 2.5 0 0 0 2.5 2.5h5M7.5 5 10 7.5 7.5 10",
  shared: "M6 1v4L2 10M6 5l4 5M2 7.5V10h2.5M10 7.5V10H7.5",
  frozen: "M2.5 5.5h7v5h-7zM4 5.5V3.5a2 2 0 0 1 4 0v2",
  link: "M3 9l6-6M4.5 3H9v4.5",
  plus: "M6 2v8M2 6h8",
  minus: "M2 6h8",
  fit: "M1.5 4.5v-3h3M7.5 1.5h3v3M10.5 7.5v3h-3M4.5 10.5h-3v-3",
  close: "M3 3l6 6M9 3 3 9",
  up: "M6 10V2M3 5l3-3 3 3",
  down: "M6 2v8M3 7l3 3 3-3",
};

export type IconName = keyof typeof PATHS;

export function Glyph({ name, x, y }: { name: IconName; x: number; y: number }) {
  return <path class="glyph" d={PATHS[name]} transform={`translate(${x},${y})`} />;
}

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 12 12" aria-hidden="true">
      <Glyph name={name} x={0} y={0} />
    </svg>
  );
}

export function IconButton({ icon, label, onClick }: { icon: IconName; label: string; onClick: () => void }) {
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}
