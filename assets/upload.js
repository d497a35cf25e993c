// Sends files one by one, each as the body of a request, so that neither browser nor server holds one in memory.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});
  const AWAITED = "ipmviz-upload"; // the job whose runs the Identify page is to show; it outlasts a reload
  let unfinished = 0;

  const request = (method, url, file, onProgress) =>
    new Promise((resolve, reject) => {
      const call = new XMLHttpRequest();
      call.open(method, url);
      call.upload.onprogress = ({ loaded }) => onProgress?.(loaded);
      call.onload = () => {
        if (call.status < 300) return resolve(call.responseText);
        reject(new Error(call.status === 400 ? call.responseText : `It was refused (${call.status}); use ipmviz add on the server.`));
      };
      call.onerror = () => reject(new Error("It could not be read or sent; check that the server runs, and try again."));
      call.send(file);
    });

  async function send(files) {
    if (!files.length) return;
    const { element } = ipmviz;
    const [tray, page] = [document.getElementById("jobs"), ipmviz.page()];
    const [text, bar] = [element("span"), element("progress", { max: files.reduce((sum, [, file]) => sum + file.size, 1) })];
    const problems = element("ul");
    const row = element("div", { className: "progress", role: "status" }, element("b", {}, "Sending logs"), text, bar, problems);
    tray.append(row);
    const batch = [...crypto.getRandomValues(new Uint8Array(16))].map((x) => x.toString(16).padStart(2, "0")).join("");
    const failed = (name) => (error) => problems.append(element("li", {}, `${name}: ${error.message}`));
    let sent = 0;
    for (const [number, [name, file]] of files.entries()) {
      text.textContent = `${number + 1} of ${files.length}`;
      if (file.size > tray.dataset.limit) failed(name)(new Error(`It is over ${tray.dataset.limit / 2 ** 30} GiB; use ipmviz add on the server.`));
      else await request("PUT", `_upload/${batch}/${number}?name=${encodeURIComponent(name)}`, file, (loaded) => (bar.value = sent + loaded)).catch(failed(name));
      sent += file.size;
    }
    if (problems.children.length < files.length) {
      const job = await request("POST", `_upload/${batch}?page=${encodeURIComponent(page)}`).catch(failed("The upload"));
      if (job && page === "identify") sessionStorage.setItem(AWAITED, job.trim());
    }
    ipmviz.pollSoon();
    if (!problems.children.length) return row.remove();
    const dismiss = element("button", { onclick: () => row.remove() }, "Dismiss");
    Object.assign(row, { className: "finished failed", role: "alert" }).replaceChildren(element("b", {}, "Not sent"), element("span"), dismiss, problems);
  }

  // Returns whether it has turned the page to the runs that were dropped on it.
  ipmviz.uploadsEnded = (jobs) => {
    const job = jobs.find(({ number, lasting }) => lasting && String(number) === sessionStorage.getItem(AWAITED));
    if (!job || job.active) return false;
    sessionStorage.removeItem(AWAITED);
    if (job.state !== "done" || ipmviz.page() !== "identify") return false;
    ipmviz.change({ upload: job.number, id: null, show: null }, true);
    return true;
  };

  async function sendWatched(files) {
    unfinished += 1;
    await send(files).finally(() => (unfinished -= 1));
  }

  window.addEventListener("beforeunload", (event) => unfinished && event.preventDefault());

  async function filesUnder(entry) {
    if (entry.isFile) return [[entry.fullPath, await new Promise((resolve, reject) => entry.file(resolve, reject))]];
    const reader = entry.createReader();
    const files = [];
    // A folder gives its entries a hundred at a time.
    for (let some; (some = await new Promise((resolve) => reader.readEntries(resolve))).length; ) {
      for (const child of some.filter(({ name }) => !name.startsWith("."))) files.push(await filesUnder(child));
    }
    return files.flat();
  }

  for (const pick of ["files", "folder"]) {
    const input = Object.assign(document.createElement("input"), { type: "file", multiple: true, hidden: true });
    input.webkitdirectory = pick === "folder";
    input.onchange = () => {
      sendWatched([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
      input.value = "";
    };
    document.body.append(input);
    document.addEventListener("click", ({ target }) => target.dataset?.pick === pick && input.click());
  }

  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, async (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", name === "dragover");
      if (name !== "drop") return;
      const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
      const dropped = items.map((item) => {
        const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
        return entry ? filesUnder(entry) : [[file.name, file]];
      });
      sendWatched((await Promise.all(dropped)).flat());
    });
  }
})();
