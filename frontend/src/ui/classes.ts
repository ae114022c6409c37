export function classes(always: string, flags: Record<string, boolean>): string {
  return [always, ...Object.keys(flags).filter((name) => flags[name])].join(" ");
}
