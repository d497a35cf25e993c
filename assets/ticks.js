// Which runs are ticked on the Runs page. Ticks outlast a change of filter, page or view.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});
  const boxes = () => [...document.querySelectorAll("[data-tick]")];
  const table = () => document.getElementById("runs-table") && window.dash_ag_grid.getApi("runs-table");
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
  };

  ipmviz.rowsTicked = (rows) => {
    if (!Array.isArray(rows)) return;
    const grid = table();
    tick([...ticked.filter((id) => !grid.getRowNode(id)), ...rows.map((row) => row.id)]);
  };

  document.addEventListener("click", ({ target: { dataset } }) => {
    if (!dataset) return;
    if (dataset.tick) {
      tick(ticked.includes(dataset.tick) ? ticked.filter((id) => id !== dataset.tick) : [...ticked, dataset.tick]);
    } else if ("tickall" in dataset) {
      tick([...ticked, ...boxes().map((box) => box.dataset.tick)]);
    } else if ("untick" in dataset) {
      table()?.deselectAll();
      tick([]);
    }
  });
})();
