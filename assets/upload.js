// Sends files one by one, each as the body of a request, so that neither browser nor server holds one in memory.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});
  const AWAITED = "ipmviz-uploads"; // those that the server is adding; the list outlasts a reload, and the server
  const UNREACHED = "It could not be read or sent; check that the server runs, and try again.";
  const lines = new Map();
  let unfinished = 0;

  const awaited = () => JSON.parse(sessionStorage.getItem(AWAITED) ?? "[]");
  const keep = (uploads) => sessionStorage.setItem(AWAITED, JSON.stringify(uploads));
  const forget = ({ batch }) => keep(awaited().filter((upload) => upload.batch !== batch));

  // Identify turns to the runs that were dropped on it. If there are none, it shows no verdict.
  const identify = (page, upload) => {
    if (page !== "identify" || ipmviz.page() !== page) return false;
    ipmviz.change({ upload, id: null, show: null }, true);
    return true;
  };

  const request = (method, url, file, onProgress) =>
    new Promise((resolve, reject) => {
      const call = new XMLHttpRequest();
      call.open(method, url);
      call.upload.onprogress = ({ loaded }) => onProgress?.(loaded);
      call.onload = () => {
        if (call.status < 300) return resolve(call.responseText);
        if (ipmviz.trouble(call) === "lost") return call.onerror();
        reject(new Error(call.status === 400 ? call.responseText : `It was refused (${call.status}); use ipmviz add on the server.`));
      };
      call.onerror = () => reject(new Error(UNREACHED));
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
    const name = files[0][0].replace(/^\//, "") + (files.length > 1 ? ` and ${(files.length - 1).toLocaleString("en-US")} more` : "");
    const job = problems.children.length < files.length && (await request("POST", `_upload/${batch}?page=${encodeURIComponent(page)}`).then(JSON.parse, failed(name)));
    if (job) keep([...awaited(), { ...job, batch, page, name, at: Date.now() }]);
    else identify(page, "failed");
    ipmviz.pollSoon();
    if (!problems.children.length) return row.remove();
    const dismiss = element("button", { onclick: () => row.remove() }, "Dismiss");
    Object.assign(row, { className: "finished failed", role: "alert" }).replaceChildren(element("b", {}, "Not sent"), element("span"), dismiss, problems);
  }

  // A server that stops takes its jobs with it, so only the browser can say what became of an upload.
  function tell(upload, text) {
    const { element } = ipmviz;
    if (!lines.has(upload.batch)) {
      const dismiss = element("button", { onclick: () => (forget(upload), hush(upload)) }, "Dismiss");
      lines.set(upload.batch, element("div", { className: "finished failed", role: "alert" }, element("b", {}, upload.name), element("span"), dismiss));
      document.getElementById("jobs").append(lines.get(upload.batch));
    }
    const words = lines.get(upload.batch).querySelector("span");
    if (words.textContent !== text) words.textContent = text;
  }

  function hush({ batch }) {
    lines.get(batch)?.remove();
    lines.delete(batch);
  }

  // `status` is the server's answer to a question at the time `asked`, or null. Returns whether the page was turned.
  ipmviz.followUploads = (status, asked) => {
    let turned = false;
    for (const upload of awaited().filter(({ at }) => at < asked)) {
      if (status?.server === upload.server) {
        hush(upload);
        if (status.jobs.some(({ number, active }) => number === upload.number && active)) continue;
        forget(upload);
        turned = identify(upload.page, upload.number) || turned;
      } else if (status || upload.stopped) {
        tell(upload, "The server stopped while it was adding this upload, so some logs may be missing; drop it again.");
        if (upload.stopped) continue;
        keep(awaited().map((one) => (one.batch === upload.batch ? { ...one, stopped: true } : one)));
        turned = identify(upload.page, "failed") || turned;
      } else {
        tell(upload, "The connection was lost while this upload was being added, so some logs may be missing.");
      }
    }
    return turned;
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
