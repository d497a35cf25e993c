// The URL is the one place where a view's settings live. Controls write to it, and watchers pass it to callbacks.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  const watchers = () => [...document.querySelectorAll("[data-watcher]")].map(({ dataset }) => dataset);
  let root = "/";
  let refocus = null; // the selector of the control that had the keyboard, which a new page replaces
  let scrollTo = 0;

  const address = (query) => root + ipmviz.page() + (query ? `?${query}` : "");
  ipmviz.page = (href = location.href) => new URL(href, location.href).pathname.slice(root.length).replace(/\/$/, "");
  ipmviz.show = () => setProps("address", { data: { page: ipmviz.page(), query: location.search, at: Date.now() } });

  const leave = (href) => {
    history.replaceState({ scroll: scrollY }, "");
    history.pushState(null, "", href);
  };

  ipmviz.go = (href) => {
    leave(href);
    scrollTo = 0;
    window.scrollTo(0, 0);
    ipmviz.show();
  };

  // Sets each setting to a value or a list of them; null or "" removes it.
  ipmviz.change = (changes, reload) => {
    const query = new URLSearchParams(location.search);
    const changed = [];
    for (const [name, value] of Object.entries(changes ?? {})) {
      const values = [value ?? []].flat().map(String).filter(Boolean);
      if (JSON.stringify(values) === JSON.stringify(query.getAll(name))) continue;
      query.delete(name);
      values.forEach((one) => query.append(name, one));
      changed.push(name);
    }
    if (!changed.length) return;
    leave(address(query.toString()));
    if (reload === true) {
      const focused = document.activeElement;
      const field = focused?.closest("[data-field]")?.dataset.field;
      refocus = focused?.matches(".tabs *") ? ".tabs :checked" : field ? `[data-field="${field}"] button` : "aside [data-reloads='1']";
      return ipmviz.show();
    }
    for (const { watcher, ignored, only } of watchers()) {
      const counts = (name) => (only ? only.split(" ").includes(name) : !ignored.split(" ").includes(name));
      if (changed.some(counts)) setProps(watcher, { data: query.toString() });
    }
  };

  // Asks again for what follows one of `causes`, or for everything.
  ipmviz.refresh = (causes) => {
    if (document.querySelector("[data-retry]") && (!causes || causes.includes("library"))) ipmviz.show();
    for (const { watcher, follows } of watchers()) {
      if (!causes || causes.some((cause) => follows.includes(cause))) setProps(watcher, { data: location.search.slice(1) });
    }
  };

  // The component whose property set off the running callback, or nothing if it was only being drawn.
  ipmviz.cause = () => {
    const { triggered, triggered_id: id } = window.dash_clientside.callback_context;
    return triggered.length === 1 && id ? { id, value: triggered[0].value } : null;
  };

  ipmviz.controlChanged = () => {
    const cause = ipmviz.cause();
    if (!cause) return;
    const { setting, clears, reloads } = cause.id;
    const cleared = Object.fromEntries(clears.split(" ").filter(Boolean).map((name) => [name, null]));
    ipmviz.change({ ...cleared, [setting]: cause.value }, reloads);
  };

  ipmviz.start = (prefix) => {
    root = prefix;
    // Links are relative, so the address must be the page's own, directly under the root.
    if (!location.pathname.startsWith(root)) history.replaceState(null, "", root + location.pathname.slice(1).replace(root.slice(1, -1), "") + location.search);
    history.replaceState(history.state, "", address(location.search.slice(1)));
    history.scrollRestoration = "manual";
    document.querySelector("link[rel=icon]").href = `${root}assets/icon.svg`;
    document.querySelector("link[rel=icon]").type = "image/svg+xml";
    window.addEventListener("popstate", ({ state }) => {
      scrollTo = state?.scroll ?? 0;
      window.scrollTo(0, 0);
      ipmviz.show();
    });
    ipmviz.show();
    ipmviz.poll();
  };

  // A page grows as its callbacks answer, so the old place may not exist yet.
  const growing = new ResizeObserver(() => {
    window.scrollTo(0, scrollTo);
    if (scrollY >= scrollTo - 1) growing.disconnect();
  });
  for (const name of ["wheel", "keydown", "pointerdown"]) window.addEventListener(name, () => growing.disconnect());

  ipmviz.pin = ({ page, query, title }) => {
    if (page === ipmviz.page()) history.replaceState(history.state, "", address(query));
    const [selector, place] = [refocus, scrollTo];
    setTimeout(() => {
      if (selector && document.activeElement === document.body) document.querySelector(selector)?.focus({ preventScroll: true });
      growing.disconnect();
      if (place) growing.observe(document.body);
    }, 100);
    refocus = null;
    ipmviz.ticksChanged([]); // a page starts with nothing ticked
    ipmviz.pageChanged();
    document.title = title ? `${title} · ipmviz` : "ipmviz";
  };

  document.addEventListener("click", (event) => {
    const { dataset } = event.target.closest("[data-set], [data-skip], [data-close]") ?? {};
    if (dataset?.close) return setProps(dataset.close, { hidden: true });
    if (dataset && "skip" in dataset) return document.querySelector("main")?.focus();
    if (dataset) {
      const changes = Object.fromEntries(new URLSearchParams(dataset.set));
      ipmviz.change(changes, dataset.reloads === "1");
      const table = event.target.closest(".panel")?.querySelector("[data-grid]")?.dataset.grid;
      if ("page" in changes) table ? window.dash_ag_grid.getApi(table).ensureIndexVisible(0) : window.scrollTo(0, 0);
      return;
    }
    const link = event.target.closest("a[href]:not([download])");
    const plain = !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    if (link?.origin === location.origin && link.protocol.startsWith("http") && plain) {
      event.preventDefault();
      ipmviz.go(link.href);
    }
  });
})();
