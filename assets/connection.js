// Says when the server cannot be reached, marks the page as stale, and brings it up to date when the server is back.
(() => {
  const ipmviz = ((window.dash_clientside ??= {}).ipmviz ??= {});
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  const MESSAGES = {
    lost: "The connection to ipmviz is lost, so this page may not match its settings. It recovers when the server or your SSH tunnel is back.",
    token: "The server's token has changed, so this page may not match its settings. Open the address that ipmviz printed, in any tab, and this page recovers too.",
  };
  let state = "";
  let pageMissed = false;

  ipmviz.connected = () => !state;

  ipmviz.connection = (now) => {
    if (now === state) return;
    state = now;
    document.body.classList.toggle("offline", !!state);
    setProps("connection", { children: MESSAGES[state] ?? "" });
    if (state) return;
    pageMissed ? ipmviz.show() : ipmviz.refresh();
    pageMissed = false;
  };

  // What an answer says of the connection. A proxy answers with 502 to 504 for a server that is gone.
  ipmviz.trouble = ({ status }) => (status === 401 || status === 403 ? "token" : status > 501 ? "lost" : "");

  const missed = (request, trouble) => {
    ipmviz.connection(trouble);
    const causes = JSON.parse(request?.body ?? "{}").changedPropIds ?? [];
    if (causes.includes("address.data")) pageMissed = true;
    if (causes.some((cause) => cause.startsWith("write-"))) {
      setProps("outcome", { hidden: false, className: "failed" });
      const undone = JSON.parse(request.body).inputs.find(({ id }) => id === "write-undo")?.value.value;
      setProps("outcome-undo", { hidden: !undone, value: undone ?? "" });
      setProps("outcome-text", { children: "That change was not saved, because it did not reach the server; make it again when the connection is back." });
    }
    return new Response(null, { status: 204 }); // Dash leaves the page as it is
  };

  const send = window.fetch;
  window.fetch = async (url, request) => {
    if (!String(url).includes("_dash-update-component")) return send(url, request);
    try {
      const answer = await send(url, request);
      if (ipmviz.trouble(answer)) return missed(request, ipmviz.trouble(answer));
      ipmviz.pollSoon(); // it may have started a job or changed the library
      return answer;
    } catch {
      return missed(request, "lost");
    }
  };
})();
