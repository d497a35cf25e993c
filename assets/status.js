// Follows the server: shows its jobs on every page, and tells the page when one ends or the library changes.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});
  const [BUSY_MS, IDLE_MS, PATIENCE_MS, LIBRARY_MS] = [400, 2000, 15000, 3000];
  const rows = new Map();
  const finishedElsewhere = new Set();
  let last = null;
  let library = { state: null, at: 0 };
  let [timer, due, polling, uploads] = [null, Infinity, false, "[]"];

  const element = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };
  ipmviz.element = element;

  // A row is made once and then changed in place, so that its button keeps the focus.
  function draw(job) {
    const kind = job.active ? "progress" : "finished";
    if (rows.get(job.number)?.className !== kind) {
      rows.get(job.number)?.remove();
      const button = element("button", {}, job.active ? "Cancel" : "Dismiss");
      if (job.active) button.dataset.job = `${job.number}/cancel`;
      else button.onclick = () => (finishedElsewhere.delete(job.number), ipmviz.pollSoon());
      const parts = [element("a", { href: job.address }, job.title), element("span"), ...(job.active ? [element("progress")] : [])];
      rows.set(job.number, element("div", { className: kind, role: "status" }, ...parts, button));
      document.getElementById("jobs").append(rows.get(job.number));
    }
    const row = rows.get(job.number);
    const [stage, done, total] = job.progress;
    const counted = total > 1 ? `${stage}: ${done.toLocaleString("en-US")} of ${total.toLocaleString("en-US")}` : stage;
    row.querySelector("span").textContent = { waiting: "Waiting for its turn", running: counted, done: "Finished" }[job.state] ?? job.problem;
    if (job.active) total > 1 ? (row.querySelector("progress").value = done / total) : row.querySelector("progress").removeAttribute("value");
  }

  function drawAll(jobs) {
    const shown = jobs.filter(({ active, number }) => active || finishedElsewhere.has(number));
    for (const [number, row] of rows) {
      if (!shown.some((job) => job.number === number)) (row.remove(), rows.delete(number));
    }
    shown.forEach(draw);
  }

  function listUploads(jobs, again) {
    const ended = JSON.stringify(jobs.filter((job) => job.lasting && !job.active).map((job) => job.number));
    if (ended !== uploads || (again && ended !== "[]")) window.dash_clientside.set_props("uploads", { data: { ended, page: ipmviz.page() } });
    uploads = ended;
  }

  function take(status, turned) {
    const before = new Map(last?.server === status.server ? last.jobs.map((job) => [job.number, job]) : []);
    const ended = status.jobs.filter((job) => last && !job.active && before.get(job.number)?.active !== false);
    const dismissed = [...before.keys()].some((number) => !status.jobs.some((job) => job.number === number));
    const here = (job) => ipmviz.page(job.address) === ipmviz.page();
    for (const job of ended) {
      if (before.has(job.number) && !here(job) && !job.lasting && job.state !== "cancelled") finishedElsewhere.add(job.number);
    }
    const causes = ended.some(here) || dismissed || (last && last.server !== status.server) ? ["jobs"] : [];
    // While logs are being added the library changes all the time.
    const adding = status.jobs.some((job) => job.lasting && job.active);
    if (status.library !== library.state && (!adding || Date.now() - library.at > LIBRARY_MS)) {
      if (library.state) causes.push("library");
      library = { state: status.library, at: Date.now() };
    }
    last = status;
    drawAll(status.jobs);
    listUploads(status.jobs);
    if (!turned && causes.length) ipmviz.refresh(causes);
  }

  const pollIn = (ms) => {
    if (Date.now() + ms >= due) return;
    clearTimeout(timer);
    [timer, due] = [setTimeout(ipmviz.poll, ms), Date.now() + ms];
  };
  ipmviz.pollSoon = () => pollIn(150);

  ipmviz.poll = async () => {
    due = Infinity;
    if (polling) return ipmviz.pollSoon();
    polling = true;
    const asked = Date.now();
    let status = null;
    let trouble = "lost";
    try {
      const answer = await fetch("_status", { signal: AbortSignal.timeout(PATIENCE_MS) });
      trouble = ipmviz.trouble(answer) || "lost";
      if (answer.ok) status = await answer.json();
    } catch {
      // The server is not there.
    }
    polling = false;
    pollIn(status?.jobs.some((job) => job.active) ? BUSY_MS : IDLE_MS);
    ipmviz.connection(status ? "" : trouble);
    const turned = ipmviz.followUploads(status, asked);
    status ? take(status, turned) : drawAll([]);
  };

  ipmviz.pageChanged = () => {
    window.dash_clientside.set_props("outcome", { hidden: true });
    for (const job of last?.jobs ?? []) {
      if (ipmviz.page(job.address) === ipmviz.page()) finishedElsewhere.delete(job.number);
    }
    listUploads(last?.jobs ?? [], true);
  };

  document.addEventListener("click", async ({ target: { dataset } }) => {
    const route = dataset?.job ? `_jobs/${dataset.job}` : dataset && "restore" in dataset ? "_samples" : "";
    if (!route) return;
    await fetch(route, { method: "POST" }).catch(() => {}); // the next poll says so
    ipmviz.pollSoon();
  });
  document.addEventListener("visibilitychange", () => last && ipmviz.pollSoon());
})();
