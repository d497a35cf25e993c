// Zooms and clicks on figures become settings in the URL.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});

  const plotOf = (id) => {
    const key = JSON.stringify(id, Object.keys(id).sort());
    return document.getElementById(key)?.querySelector(".js-plotly-plot");
  };

  // relayoutData has three forms, and names whichever linked axis was dragged, so the plot itself is asked.
  ipmviz.zoomed = () => {
    const cause = ipmviz.cause();
    const keys = Object.keys(cause?.value ?? {});
    const layout = cause && plotOf(cause.id)?.layout;
    if (!layout?.meta || !keys.some((key) => key.includes("range"))) return;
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
      if (meta?.rows) ipmviz.change({ cell: [...span(meta.rows, point.y), ...span(meta.columns, point.x)].join() });
    },
    confusion: (point, { meta }) => ipmviz.change({ cell: `${meta.classes[point.y]},${meta.classes[point.x]}` }),
    unit: (point) => {
      ipmviz.change({ unit: `${point.x},${point.y}` });
      setTimeout(() => document.querySelector("#som-unit .panel")?.scrollIntoView({ block: "nearest", behavior: "smooth" }), 500);
    },
    run: (point) => ipmviz.go(`run?id=${encodeURIComponent(point.customdata)}`),
  };

  ipmviz.clicked = () => {
    const cause = ipmviz.cause();
    const point = cause?.value?.points?.[0];
    if (point) ACTIONS[cause.id.click]?.(point, plotOf(cause.id).data[point.curveNumber]);
  };

  // A unit under the pointer is marked in all six panels of a map.
  ipmviz.hovered = () => {
    const cause = ipmviz.cause();
    const point = cause?.value?.points?.[0];
    if (!point) return;
    const plot = plotOf(cause.id);
    const box = { type: "rect", x0: point.x - 0.5, x1: point.x + 0.5, y0: point.y - 0.5, y1: point.y + 0.5 };
    const shapes = plot.data.flatMap(({ xaxis, yaxis }) =>
      [["white", 4], ["#1c2430", 2]].map(([color, width]) => ({ ...box, xref: xaxis, yref: yaxis, line: { color, width } })),
    );
    window.Plotly.relayout(plot, { shapes });
  };
})();
