import { render as mount } from "preact";
import { App } from "./App";
import { followTheme, hostFontRules, onReload } from "./host/frame";
import { onFileDrop, onShortcut } from "./host/input";
import { refreshCatalog, upload } from "./state/catalog";
import { tab } from "./state/place";
import { syncWithUrl } from "./state/url";

/** The bundled style sheet, put in by build.mjs. */
declare const STYLES: string;

/** TensorBoard calls this in the tab's iframe. */
export function render(): void {
  syncWithUrl();
  void refreshCatalog();

  document.title = "Scopes";
  document.documentElement.lang = "en";
  document.head.appendChild(document.createElement("style")).textContent = hostFontRules() + STYLES;
  followTheme();
  mount(<App />, document.body.appendChild(document.createElement("div")));

  onReload(refreshCatalog);
  onFileDrop(upload);
  onShortcut("/", () => {
    tab.value = "Graph";
    // The field can take the focus only once its panel is uncovered.
    requestAnimationFrame(() => document.getElementById("search")?.focus());
  });
}
