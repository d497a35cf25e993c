// Sends the source files in which a run has sites. The other files of a chosen folder stay where they are.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true, hidden: true });
  document.body.append(input);

  // Resolves to what went wrong, or to nothing.
  const ask = (url, options) =>
    fetch(url, options).then(
      (answer) => (answer.ok ? "" : answer.status === 400 ? answer.text() : `It was refused (${answer.status}).`),
      () => "It could not be sent; check that the server runs, and try again.",
    );

  function finish(problems) {
    const { element } = ipmviz;
    window.dash_clientside.set_props("run-source-settings", { data: location.search.slice(1) });
    if (!problems.length) return;
    const dismiss = element("button", { onclick: () => row.remove() }, "Dismiss");
    const list = element("ul", {}, ...problems.map((problem) => element("li", {}, problem)));
    const row = element("div", { className: "finished failed", role: "alert" }, element("b", {}, "Sources"), element("span"), dismiss, list);
    document.getElementById("jobs").append(row);
  }

  async function send(url, wanted, files) {
    const chosen = files.filter(({ name }) => wanted.includes(name));
    const problems = chosen.length ? [] : [`The run has no site in these files; choose some such as ${wanted.slice(0, 3).join(", ")}.`];
    for (const file of chosen) {
      const name = file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
      const problem = await ask(`${url}?name=${encodeURIComponent(name)}`, { method: "PUT", body: file });
      if (problem) problems.push(`${name}: ${problem}`);
    }
    finish(problems);
  }

  document.addEventListener("click", async ({ target }) => {
    const what = target.dataset?.sources;
    if (!what) return;
    const { run, wanted } = target.closest("[data-wanted]").dataset;
    if (what === "remove") return finish([await ask(`_sources/${run}`, { method: "DELETE" })].filter(Boolean));
    input.webkitdirectory = what === "folder";
    input.onchange = () => {
      send(`_sources/${run}`, JSON.parse(wanted), [...input.files]);
      input.value = "";
    };
    input.click();
  });
})();
