// A panel's figure as PNG or SVG, or its table as CSV: the rows and columns shown, in the order shown.
(() => {
  // A spreadsheet would run text that starts like a formula.
  const defuse = (value) => (typeof value === "string" && /^[=+\-@\t\r]/.test(value) ? `'${value}` : value);

  document.addEventListener("click", (event) => {
    const format = event.target.dataset?.download;
    if (!format) return;
    const panel = event.target.closest("[data-panel]");
    const name = panel.dataset.panel.toLowerCase().replace(/[^a-z0-9]+/g, "-");
    if (format === "csv") {
      const grid = window.dash_ag_grid.getApi(panel.querySelector("[data-grid]").dataset.grid);
      grid.exportDataAsCsv({
        fileName: `${name}.csv`,
        processCellCallback: ({ value }) => defuse(value),
        processHeaderCallback: ({ column }) => defuse(column.getColDef().headerName),
      });
    } else {
      const plot = panel.querySelector(".js-plotly-plot");
      const size = { width: plot.clientWidth, height: plot.clientHeight, scale: format === "png" ? 3 : 1 };
      window.Plotly.downloadImage(plot, { format, filename: name, ...size });
    }
  });
})();
