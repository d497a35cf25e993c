// A cursor that the keyboard moves over a heatmap, for what the mouse does by clicking and dragging.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});
  const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

  // The edges of the cells along one axis. Plotly keeps typed arrays as they were sent.
  const edges = (given, cells) => (given?.length ? [...given] : Array.from({ length: cells + 1 }, (_, i) => i - 0.5));

  function zoom(plot, [x, y], factor) {
    const [low, high] = plot.layout.meta.extent;
    const around = (axis, at) => {
      const width = Math.min(1, (Math.abs(axis.range[1] - axis.range[0]) / (high - low)) * factor);
      const start = clamp((at - low) / (high - low) - width / 2, 0, 1 - width);
      return [start, start + width].map((share) => +share.toFixed(9));
    };
    const window = [...around(plot.layout.xaxis, x), ...around(plot.layout.yaxis, y)].join();
    ipmviz.change({ zoom: window === "0,1,0,1" ? null : window });
  }

  document.addEventListener("keydown", (event) => {
    const holder = event.target;
    const plot = holder.dataset && "keys" in holder.dataset && holder.querySelector(".js-plotly-plot");
    const trace = plot && plot._fullData?.find(({ type, name }) => type === "heatmap" && name !== "unknown" && name !== "unmeasured");
    if (!trace || event.ctrlKey || event.metaKey || event.altKey || !(event.key in STEPS || ["Enter", "+", "=", "-", "[", "]"].includes(event.key))) return;
    event.preventDefault();
    const { xaxis, yaxis } = plot._fullLayout;
    const bounds = [edges(trace.x, trace.z[0].length), edges(trace.y, trace.z.length)];
    const [right, down] = (STEPS[event.key] ?? [0, 0]).map((step) => step * (event.shiftKey ? 10 : 1));
    const steps = holder.cursor ? [right, yaxis.range[0] > yaxis.range[1] ? down : -down] : [0, 0];
    const cell = bounds.map((along, axis) => {
      const at = along.findLastIndex((edge) => edge <= (holder.cursor?.[axis] ?? -Infinity));
      return clamp(Math.max(at, 0) + steps[axis], 0, along.length - 2);
    });
    const [x, y] = (holder.cursor = bounds.map((along, axis) => (along[cell[axis]] + along[cell[axis] + 1]) / 2));
    ipmviz.mark(plot, [[xaxis, yaxis]], bounds[0].slice(cell[0], cell[0] + 2), bounds[1].slice(cell[1], cell[1] + 2));
    window.Plotly.Fx.hover(plot, { xval: x, yval: y }, "xy");
    if (event.key === "Enter") ipmviz.pick(holder.dataset.keys, { x, y }, plot.data[trace.index]);
    else if ("[]".includes(event.key)) {
      if (holder.dataset.keys !== "moment") return;
      const [start, end] = new URLSearchParams(location.search).get("span")?.split(",").map(Number) ?? [bounds[0][0], bounds[0].at(-1)];
      const [left, right] = bounds[0].slice(cell[0], cell[0] + 2);
      if (event.key === "[") ipmviz.brush(left, end > left ? end : bounds[0].at(-1));
      else ipmviz.brush(start < right ? start : bounds[0][0], right);
    } else if (!(event.key in STEPS) && plot.layout.meta?.extent) {
      plot.querySelectorAll(".unit-mark").forEach((mark) => mark.remove());
      zoom(plot, [x, y], event.key === "-" ? 2 : 0.5);
    }
  });
})();
