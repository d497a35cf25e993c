// A panel's figure as PNG or SVG, headed by what it shows, or its numbers as CSV, with their units and notes.
(() => {
  const LINE_PIXELS = 17;
  const LONGEST_NAME = 180;

  // A spreadsheet would run text that starts like a formula.
  const defuse = (value) => (typeof value === "string" && /^[=+\-@\t\r]/.test(value) ? `'${value}` : value);
  const escape = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const wrap = (text, width) => (text.match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S{${width}}`, "g")) ?? []).map(escape);
  const captionOf = (panel) => panel.querySelector(".caption").textContent.replace(/(?<=^|\. )(Click|Drag|Group by) [^.]*\./g, "").trim();

  function fileName(title, { subject, settings }) {
    const words = [...subject.map((name) => name.replace(/^[AB]: /, "")), title, ...settings];
    const parts = words.map((text) => text.replace(/[^\p{L}\p{N}_.+-]+/gu, "-").replace(/^[-.]+|[-.]+$/g, ""));
    return parts.join("_").slice(0, LONGEST_NAME);
  }

  function headed(plot, title, { subject, settings }, caption) {
    const width = Math.floor((plot.clientWidth - 24) / 6.3);
    const key = (plot.layout.meta?.key ?? []).map(([colour, meaning]) => `<span style="color:${colour}">■</span> ${meaning}`);
    const lines = [
      ...wrap([title, ...settings].join(" · "), Math.floor(width * 0.9)).map((line) => `<b>${line}</b>`),
      ...wrap(subject.join(", "), width),
      ...wrap(caption, width).map((line) => `<span style="color:#5b6675">${line}</span>`),
      ...key,
    ];
    const room = LINE_PIXELS * lines.length + 16;
    const { l, t } = plot._fullLayout._size;
    const heading = { text: lines.join("<br>"), showarrow: false, align: "left", xref: "paper", yref: "paper", x: 0, y: 1 };
    Object.assign(heading, { xanchor: "left", yanchor: "top", xshift: 8 - l, yshift: t + room - 6 });
    const layout = structuredClone(plot.layout);
    layout.margin = { ...layout.margin, t: t + room };
    layout.annotations = [...(layout.annotations ?? []), heading];
    return { figure: { data: plot.data, layout }, height: plot.clientHeight + room };
  }

  // The headings, and then the rows in the order shown.
  function rowsOf(panel) {
    const grid = window.dash_ag_grid.getApi(panel.querySelector("[data-grid]").dataset.grid);
    const columns = grid.getColumns().map((column) => column.getColDef());
    const rows = [columns.map(({ context }) => context.heading)];
    grid.forEachNodeAfterFilterAndSort(({ data }) => rows.push(columns.map(({ field }) => data[field])));
    return rows;
  }

  // All that the page says about the numbers: whose they are, the filters, the caption and the logs' warnings.
  function notes(panel, title, { subject, settings }) {
    const warnings = [...document.querySelectorAll("main .notice.warning")].map(({ textContent }) => `Warning: ${textContent}`);
    const heading = [title, ...settings].join(", ") + (subject.length ? ` (${subject.join(", ")}).` : ".");
    return [heading, captionOf(panel), ...warnings].filter(Boolean).join(" ");
  }

  // The notes are the first cell of a last column, so that the file stays one plain table.
  function csv(rows, notes) {
    const cell = (value) => String(defuse(value) ?? "");
    const quoted = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
    return rows.map((row, line) => `${[...row, ["notes", notes][line]].map(cell).map(quoted).join()}\n`).join("");
  }

  document.addEventListener("click", (event) => {
    const format = event.target.dataset?.download;
    if (!format) return;
    const panel = event.target.closest("[data-panel]");
    const title = panel.querySelector("h2").textContent;
    const about = JSON.parse(panel.querySelector(".about")?.textContent || '{"subject": [], "settings": []}');
    const name = fileName(title, about);
    if (format !== "csv") {
      const plot = panel.querySelector(".js-plotly-plot");
      const { figure, height } = headed(plot, title, about, captionOf(panel));
      window.Plotly.downloadImage(figure, { format, filename: name, width: plot.clientWidth, height, scale: format === "png" ? 3 : 1 });
    } else {
      const text = csv(about.rows ?? rowsOf(panel), notes(panel, title, about));
      const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
      Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
      URL.revokeObjectURL(href);
    }
  });
})();
