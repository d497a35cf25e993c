// How tables look and what a click on a row does. Cells keep raw numbers, so that they sort and export as numbers.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});

  // The same formats as ipmviz/units.py.
  const digits = (x) => (Math.abs(x) >= 100 ? Math.round(x).toLocaleString("en-US") : String(+x.toPrecision(3)));
  const scaled = (x, units) => {
    const [name, scale] = units.find(([, least]) => Math.abs(x) >= least) ?? units.at(-1);
    return `${digits(x / scale)} ${name}`;
  };
  const BYTES = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"].map((name, i) => [name, 1024 ** i]).reverse();
  const FORMATS = {
    plain: String,
    number: digits,
    score: (x) => x.toFixed(3),
    bytes: (x) => scaled(x, BYTES),
    seconds: (x) => (x ? scaled(x, [["s", 1], ["ms", 1e-3], ["µs", 1e-6], ["ns", 1e-9]]) : "0 s"),
    share: (x) => (x >= 0.9995 && x < 1 - 1e-12 ? ">99.9%" : x > 0 && x < 0.0005 ? "<0.1%" : `${+(x * 100).toFixed(1)}%`),
  };

  const ROWS = {
    pair: ({ sender, receiver }) => ({ cell: [sender, sender, receiver, receiver].join() }),
    span: ({ start, end }) => ({ span: [start, end].map((at) => +at.toPrecision(6)).join(), at: null }),
    site: ({ id }) => ({ site: String(id), stretch: null, cell: null }),
    stretch: ({ id }) => ({ stretch: id }),
    verdict: ({ id }) => ({ show: id }),
  };

  Object.assign((window.dashAgGridFunctions ??= {}), {
    withUnit: ({ value, data }, unit) => (value === "" ? "" : value == null ? "–" : FORMATS[unit === "by row" ? data.unit : unit](value)),
    pickRow: ({ data, event, node }, what) => {
      if (node.rowPinned || (event.type !== "click" && event.key !== "Enter")) return;
      if (what === "verdict") node.setSelected(true);
      if (what === "bar") ipmviz.pick(what, { customdata: data.id });
      else if (what) ipmviz.change(ROWS[what](data));
      else if (event.key) event.target.querySelector("a")?.click();
      if (what === "stretch") ipmviz.reveal("run-source");
    },
    keepOrder: () => 0,
    sortOnServer: ({ api }) => {
      const column = api.getColumnState().findLast(({ sort }) => sort);
      ipmviz.change({ sort: column && `${column.sort === "desc" ? "-" : ""}${column.colId}`, page: null });
      api.ensureIndexVisible(0);
    },
    leaveGrid: () => false,
    gridTheme: (theme) =>
      theme.withParams({
        accentColor: "#1f5fbf",
        fontFamily: "inherit",
        fontSize: 12.5,
        dataFontSize: 12.5,
        headerFontSize: 12,
        headerTextColor: "#5b6675",
        headerBackgroundColor: "white",
        borderColor: "#e3e7ed",
        wrapperBorder: false,
        wrapperBorderRadius: 0,
        cellHorizontalPadding: 6,
        headerColumnResizeHandleColor: "transparent",
      }),
  });

  Object.assign((window.dashAgGridComponentFunctions ??= {}), {
    RunLink: ({ value, data, node }) =>
      node.rowPinned ? value : React.createElement("a", { href: `run?id=${encodeURIComponent(data.id)}`, tabIndex: -1 }, value),
    Verdict: ({ value }) => React.createElement("span", { className: `verdict ${value.startsWith("like ") ? "unknown" : value.replace(" ", "-")}` }, value),
  });
})();
