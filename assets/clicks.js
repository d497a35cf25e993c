// Zooms and clicks on figures become settings in the URL.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});

  const plotOf = (id) => {
    const key = JSON.stringify(id, Object.keys(id).sort());
    return document.getElementById(key)?.querySelector(".js-plotly-plot");
  };

  ipmviz.brush = (...ends) => ipmviz.change({ span: ends.sort((a, b) => a - b).map((end) => +end.toPrecision(6)).join(), at: null });

  // Its callback has yet to answer, and may make the panel taller.
  ipmviz.reveal = (id) => setTimeout(() => document.querySelector(`#${id} .panel`)?.scrollIntoView({ block: "nearest", behavior: "smooth" }), 500);

  // relayoutData has three forms, and names whichever linked axis was dragged, so the plot itself is asked.
  ipmviz.zoomed = () => {
    const cause = ipmviz.cause();
    const keys = Object.keys(cause?.value ?? {});
    const layout = cause && plotOf(cause.id)?.layout;
    const brushed = cause?.value?.selections?.at(-1);
    if (brushed) {
      ipmviz.brush(brushed.x0, brushed.x1);
      return void window.Plotly.relayout(plotOf(cause.id), { selections: [] });
    }
    if (!layout?.meta?.extent || !keys.some((key) => key.includes("range"))) return;
    const [low, high] = layout.meta.extent;
    const shares = (axis) =>
      axis.range.map((at) => Math.min(1, Math.max(0, (at - low) / (high - low)))).sort((a, b) => a - b);
    const zoom = [...shares(layout.xaxis), ...shares(layout.yaxis)].map((share) => +share.toFixed(9)).join();
    const whole = keys.some((key) => key.endsWith("autorange")) || zoom === "0,1,0,1";
    ipmviz.change({ zoom: whole ? null : zoom });
  };

  const span = (edges, at) => {
    const next = edges.findIndex((edge) => edge - 0.5 > at);
    return [edges[next - 1], edges[next] - 1];
  };

  const ACTIONS = {
    pair: (point, { meta }) => {
      if (!meta?.rows) return;
      ipmviz.change({ cell: [...span(meta.rows, point.y), ...span(meta.columns, point.x)].join() });
      // Scrolling moves the matrix under the pointer, so it is only for a table that would go unseen.
      if (document.getElementById("run-cell")?.getBoundingClientRect().top > innerHeight - 120) ipmviz.reveal("run-cell");
    },
    moment: (point, { type }) => {
      const at = `${+point.x.toPrecision(6)},${type === "heatmap" ? Math.round(point.y) : 0}`;
      ipmviz.change({ at, tab: "timeline" }, !document.getElementById("run-steps"));
      ipmviz.reveal("run-steps");
    },
    site: ({ customdata }) => {
      if (customdata === undefined) return;
      ipmviz.change({ site: String(customdata), stretch: null, cell: null });
      document.getElementById("run-matrix").scrollIntoView({ block: "nearest", behavior: "smooth" });
    },
    confusion: (point, { meta }) => ipmviz.change({ cell: `${meta.classes[point.y]},${meta.classes[point.x]}` }),
    unit: (point) => {
      ipmviz.change({ unit: `${point.x},${point.y}` });
      ipmviz.reveal("som-unit");
    },
    bar: (point) => {
      ipmviz.change({ bar: point.customdata, page: null, sort: null });
      document.getElementById("workload-runs").scrollIntoView({ behavior: "smooth" });
    },
    run: (point) => ipmviz.go(`run?id=${encodeURIComponent(point.customdata)}`),
  };

  ipmviz.clicked = () => {
    const cause = ipmviz.cause();
    const point = cause?.value?.points?.[0];
    if (point) ipmviz.pick(cause.id.click, point, plotOf(cause.id).data[point.curveNumber]);
  };

  ipmviz.pick = (what, point, trace) => ACTIONS[what]?.(point, trace);

  // Marks lie over the plot, because Plotly forgets what is under the pointer while it redraws, and would lose a click.
  ipmviz.mark = (plot, axes, columns, rows) => {
    const marks = axes.map(([x, y]) => {
      const [[left, right], [top, bottom]] = [[x, columns], [y, rows]].map(([axis, ends]) =>
        ends.map((end) => axis._offset + axis.l2p(end)).sort((a, b) => a - b),
      );
      const mark = Object.assign(document.createElement("div"), { className: "unit-mark" });
      mark.style.cssText = `left: ${left}px; top: ${top}px; width: ${right - left}px; height: ${bottom - top}px`;
      return mark;
    });
    plot.querySelectorAll(".unit-mark").forEach((mark) => mark.remove());
    plot.querySelector(".svg-container").append(...marks);
  };

  // A unit under the pointer is marked in all six panels of a map.
  ipmviz.hovered = () => {
    const cause = ipmviz.cause();
    const point = cause?.value?.points?.[0];
    if (!point) return;
    const plot = plotOf(cause.id);
    const axes = plot.data.map(({ xaxis, yaxis }) => [xaxis, yaxis].map((axis) => plot._fullLayout[`${axis[0]}axis${axis.slice(1)}`]));
    ipmviz.mark(plot, axes, [point.x - 0.5, point.x + 0.5], [point.y - 0.5, point.y + 0.5]);
  };
})();
