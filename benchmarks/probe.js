// Runs in every frame before its own scripts. Times are taken in the page, in milliseconds since the epoch, so that
// the browser driver's round trips are not counted.
(() => {
  const now = () => performance.timeOrigin + performance.now();
  const tasks = [];
  new PerformanceObserver((list) => tasks.push(...list.getEntries())).observe({ type: "longtask" });

  /** The time just after the first frame that is painted with `ready()` true, or null after `timeout` ms. */
  const painted = (ready, timeout) =>
    new Promise((resolve) => {
      const deadline = now() + timeout;
      const check = () => {
        if (ready()) setTimeout(() => resolve(now()));
        else if (now() > deadline) resolve(null);
        else requestAnimationFrame(check);
      };
      requestAnimationFrame(check);
    });

  const inShadows = (...tags) => tags.reduce((root, tag) => root?.querySelector(tag)?.shadowRoot, document);
  const graphsScene = () => inShadows("tf-graph-dashboard", "tf-graph-board", "tf-graph", "tf-graph-scene");
  const scopesFrame = () =>
    [...document.querySelectorAll("iframe")].find((frame) => frame.src.includes("name=scopes"))?.contentDocument;

  // For each tab, the element that holds its picture, once there is one.
  const pictures = {
    graphs: () => graphsScene()?.querySelector("#svg:has(.node)"),
    scopes: () => scopesFrame()?.querySelector('[data-state="drawn"]:has([data-path])'),
  };

  /** The font size on screen of the smallest label in view. */
  function smallestLabel(picture) {
    const view = picture.getBoundingClientRect();
    const sizes = [...picture.querySelectorAll("[data-path] text, text.nodelabel")].flatMap((text) => {
      const box = text.getBoundingClientRect();
      const seen = box.right > view.left && box.left < view.right && box.bottom > view.top && box.top < view.bottom;
      const { a, b } = text.getScreenCTM();
      return seen && text.textContent ? [Number.parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b)] : [];
    });
    return sizes.length ? Math.min(...sizes) : null;
  }

  function mouse(element, type) {
    const { left, top, width } = element.getBoundingClientRect();
    element.dispatchEvent(new MouseEvent(type, { bubbles: true, clientX: left + width / 2, clientY: top + 5 }));
  }

  // Each starts an action in the Scopes tab and returns the test for its end, or nothing if there is none to do.
  const actions = {
    open(page) {
      const target = page.querySelector('.item:not(.shelved)[aria-expanded="false"]');
      if (!target) return null;
      const selector = `[data-state="drawn"] [data-path="${CSS.escape(target.dataset.path)}"][aria-expanded="true"]`;
      mouse(target, "dblclick");
      return () => page.querySelector(selector);
    },
    select(page) {
      const target = [".chip[data-path]", ".item.op", ".item"].map((kind) => page.querySelector(kind)).find(Boolean);
      if (!target) return null;
      mouse(target, "click");
      return () => page.querySelector('.inspector[aria-busy="false"] .actions');
    },
    search(page) {
      const box = page.getElementById("search");
      box.value = "mul";
      box.dispatchEvent(new Event("input", { bubbles: true }));
      return () => page.querySelector('.matches:not([hidden]) #matches[aria-busy="false"]');
    },
  };

  window.probe = {
    /** Clicks a tab. `picture` holds the result once there is one, so the driver can give up on a frozen page. */
    show(plugin, timeout) {
      const clicked = now();
      let progress = false;
      document.querySelector(`[data-plugin-id="${plugin}"]`).click();
      const ready = () => {
        progress ||= Boolean(scopesFrame()?.querySelector("progress"));
        return pictures[plugin]();
      };
      painted(ready, timeout).then((drawn) => {
        if (drawn) probe.picture = { clicked, drawn, progress };
      });
    },
    async smallestLabel(plugin) {
      // Scopes refreshes its picture when a long scan ends.
      let picture;
      await painted(() => (picture = pictures[plugin]()), 10_000);
      return smallestLabel(picture);
    },
    async act(name, timeout) {
      const start = now();
      const done = actions[name](scopesFrame());
      const end = done && (await painted(done, timeout));
      await new Promise((resolve) => setTimeout(resolve, 500));
      const during = tasks.filter((task) => performance.timeOrigin + task.startTime + task.duration > start);
      return { took: end && end - start, longestTask: Math.max(0, ...during.map((task) => task.duration)) };
    },
  };
})();
