// Which runs are ticked in the Library. A run that leaves the screen loses its tick, so that no edit reaches it unseen.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});
  const boxes = () => [...document.querySelectorAll("[data-tick]")];
  const table = () => (document.querySelector("#runs-table .ag-row") ? window.dash_ag_grid.getApi("runs-table") : null);
  let ticked = [];
  const tick = (ids) => {
    const chosen = new Set(ids);
    if (chosen.size === ticked.length && ticked.every((id) => chosen.has(id))) return; // a table was only redrawn
    window.dash_clientside.set_props("ticked", { data: (ticked = [...chosen]) });
  };

  ipmviz.ticksChanged = (ids) => {
    ticked = ids;
    const chosen = new Set(ids);
    boxes().forEach((box) => box.setAttribute("aria-checked", chosen.has(box.dataset.tick)));
    if (!ids.length) table()?.deselectAll();
  };

  ipmviz.listChanged = (ids) => {
    const listed = new Set(ids ?? []);
    tick(ticked.filter((id) => listed.has(id)));
    requestAnimationFrame(() => ipmviz.ticksChanged(ticked)); // a tick may be newer than the list
  };

  ipmviz.rowsTicked = (rows) => {
    if (Array.isArray(rows)) tick(rows.map((row) => row.id));
  };

  document.addEventListener("click", ({ target: { dataset } }) => {
    if (!dataset) return;
    if (dataset.tick) {
      tick(ticked.includes(dataset.tick) ? ticked.filter((id) => id !== dataset.tick) : [...ticked, dataset.tick]);
    } else if ("tickall" in dataset) {
      tick([...ticked, ...boxes().map((box) => box.dataset.tick)]);
    } else if ("untick" in dataset) {
      tick([]);
    }
  });

  // The bar comes after the whole list, so Tab alone would be a long way. L leads there, and Escape leads back.
  let cameFrom;
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "l" && ticked.length && !event.target.matches("input:not([type=checkbox]), textarea")) {
      event.preventDefault();
      cameFrom = event.target;
      document.getElementById("write-code")?.focus();
    } else if (event.key === "Escape" && (event.target === document.body || event.target.closest("#edit-bar"))) {
      (cameFrom?.isConnected ? cameFrom : boxes()[0])?.focus();
    }
  });
})();
