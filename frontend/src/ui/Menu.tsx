import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./Icon";

/** A button with a panel that closes on Escape, and when the pointer or the focus goes elsewhere. */
export function Menu({ label, note, children }: { label: string; note?: string; children: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  const root = useRef<HTMLDivElement>(null);
  const button = useRef<HTMLButtonElement>(null);

  useLayoutEffect(() => {
    if (!open) return;
    const listening = new AbortController();
    const options = { signal: listening.signal, capture: true };
    const leave = (event: Event) => root.current?.contains(event.target as Node) || setOpen(false);
    const dismiss = (event: KeyboardEvent) => {
      if (event.key !== "Escape") return;
      setOpen(false);
      button.current?.focus();
    };
    document.addEventListener("pointerdown", leave, options);
    document.addEventListener("focusin", leave, options);
    document.addEventListener("keydown", dismiss, options);
    return () => listening.abort();
  }, [open]);

  return (
    <div class="menu" ref={root}>
      <button ref={button} type="button" class="quiet" aria-expanded={open} onClick={() => setOpen(!open)}>
        {label} {note && <span class="count">{note}</span>}
        <Icon name="open" />
      </button>
      {open && <div class="menu-panel floating">{children}</div>}
    </div>
  );
}
