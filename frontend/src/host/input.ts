/** Input that counts anywhere on the page. */

export function onFileDrop(callback: (file: File) => void): void {
  const hover = (event: DragEvent, over: boolean) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", over);
  };
  document.addEventListener("dragover", (event) => hover(event, true));
  document.addEventListener("dragleave", (event) => hover(event, false));
  document.addEventListener("drop", (event) => {
    hover(event, false);
    const file = event.dataTransfer?.files[0];
    if (file) callback(file);
  });
}

/** A key pressed outside any text field. */
export function onShortcut(key: string, callback: () => void): void {
  document.addEventListener("keydown", (event) => {
    if (event.key !== key || (event.target as Element).matches("input, textarea, select")) return;
    event.preventDefault();
    callback();
  });
}
