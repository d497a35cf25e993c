// The URL is the one place where a view's settings live. Controls write to it, and watchers pass it to callbacks.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  let root = "/";
  let inTabs = false; // whether the keyboard was in the tabs, which a new page replaces

  const pageName = () => location.pathname.slice(root.length).replace(/\/$/, "");
  const address = (query) => root + pageName() + (query ? `?${query}` : "");
  const show = () => setProps("address", { data: { page: pageName(), query: location.search, at: Date.now() } });

  ipmviz.go = (href) => {
    history.pushState(null, "", href);
    window.scrollTo(0, 0);
    show();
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
    history.pushState(null, "", address(query.toString()));
    inTabs = !!document.activeElement?.matches(".tabs :focus-visible");
    if (reload === true) return show();
    for (const { dataset } of document.querySelectorAll("[data-watcher]")) {
      const ignored = dataset.ignored.split(" ");
      if (changed.some((name) => !ignored.includes(name))) setProps(dataset.watcher, { data: query.toString() });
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
    history.replaceState(null, "", address(location.search.slice(1)));
    document.querySelector("link[rel=icon]").href = `${root}assets/icon.svg`;
    document.querySelector("link[rel=icon]").type = "image/svg+xml";
    window.addEventListener("popstate", show);
    show();
  };

  ipmviz.pin = ({ page, query }) => {
    if (page === pageName()) history.replaceState(null, "", address(query));
    if (inTabs) setTimeout(() => document.querySelector(".tabs :checked")?.focus(), 100);
    inTabs = false;
    ipmviz.ticksChanged([]); // a page starts with nothing ticked
    document.title = page ? `ipmviz: ${page}` : "ipmviz";
  };

  document.addEventListener("click", (event) => {
    const setter = event.target.closest("[data-set]");
    if (setter) {
      const changes = Object.fromEntries(new URLSearchParams(setter.dataset.set));
      if ("page" in changes) window.scrollTo(0, 0);
      return ipmviz.change(changes);
    }
    const link = event.target.closest("a[href]:not([download])");
    const plain = !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    if (link?.origin === location.origin && link.protocol.startsWith("http") && plain) {
      event.preventDefault();
      ipmviz.go(link.href);
    }
  });
})();
