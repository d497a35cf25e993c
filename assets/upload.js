// Sends files one by one, each as the body of a request, so that neither browser nor server holds one in memory.
(() => {
  const zone = () => document.querySelector("[data-dropzone]");
  let unfinished = 0;
  let starting = false;

  const put = (url, file, onProgress) =>
    new Promise((resolve, reject) => {
      const request = new XMLHttpRequest();
      request.open("PUT", url);
      request.upload.onprogress = ({ loaded }) => onProgress(loaded);
      request.onload = () => {
        if (request.status === 204) return resolve();
        reject(new Error(request.status === 400 ? request.responseText : `It was refused (${request.status}); use ipmviz add on the server.`));
      };
      request.onerror = () => reject(new Error("It could not be read or sent; check that the server runs, and try again."));
      request.send(file);
    });

  async function send(files) {
    const target = zone();
    if (!target || !files.length) return;
    const status = target.querySelector(".sending");
    const [text, bar] = ["span", "progress"].map((tag) => document.createElement(tag));
    status.replaceChildren(text, bar);
    bar.max = files.reduce((sum, [, file]) => sum + file.size, 1);
    const batch = [...crypto.getRandomValues(new Uint8Array(16))].map((x) => x.toString(16).padStart(2, "0")).join("");
    let sent = 0;
    let arrived = 0;
    for (const [number, [name, file]] of files.entries()) {
      text.textContent = `Sending ${number + 1} of ${files.length}`;
      try {
        if (file.size > target.dataset.limit) throw new Error(`It is over ${target.dataset.limit / 2 ** 30} GiB; use ipmviz add on the server.`);
        await put(`_upload/${batch}/${number}?name=${encodeURIComponent(name)}`, file, (loaded) => (bar.value = sent + loaded));
        arrived += 1;
      } catch (error) {
        status.append(Object.assign(document.createElement("p"), { className: "notice error", textContent: `${name}: ${error.message}` }));
      }
      sent += file.size;
    }
    text.remove();
    bar.remove();
    if (arrived) await add(batch);
  }

  // The user may be on another page by now, and a second job would end the first, so a batch waits for its turn.
  async function add(batch) {
    const pause = () => new Promise((resolve) => setTimeout(resolve, 300));
    const idle = () => zone() && document.getElementById(`${zone().dataset.dropzone}-status`).hidden;
    while (starting || !idle()) await pause();
    starting = true;
    window.dash_clientside.set_props(`${zone().dataset.dropzone}-request`, { data: { request: batch, key: batch } });
    await pause();
    starting = false;
  }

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
      zone()?.classList.toggle("over", name === "dragover");
      if (name !== "drop") return;
      const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
      const found = items.map((item) => {
        const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
        return entry ? filesUnder(entry) : [[file.name, file]];
      });
      sendWatched((await Promise.all(found)).flat());
    });
  }
})();
