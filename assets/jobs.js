// Passes on the end of a background job. The server cannot tell a job that was cancelled from one that was killed.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});
  const cancelled = new Set();

  document.addEventListener("click", ({ target }) => {
    if (target.matches?.("button.cancel")) cancelled.add(target.id.replace(/-cancel$/, ""));
  });

  ipmviz.jobEnded = (ended) => {
    const job = ipmviz.cause()?.id.replace(/-returned$/, "");
    if (!job || !ended) return;
    const data = { ...ended, cancelled: cancelled.delete(job) && "error" in ended, at: Date.now() };
    window.dash_clientside.set_props(`${job}-ended`, { data });
  };
})();
