// Typing in a drop-down menu, whose options the server searches.
(() => {
  const SEARCH = ".dash-dropdown-search";
  const QUIET_MS = 200;
  let busyAt = 0;

  // An open menu gives the keyboard to its chosen option. Typing there is meant for its search field.
  document.addEventListener("keydown", ({ key, target }) => {
    if (/^\S$/.test(key)) target.closest?.(".dash-dropdown-content")?.querySelector(SEARCH)?.focus();
  });
  document.addEventListener("input", ({ target }) => target.matches(SEARCH) && (busyAt = Date.now()));

  // Enter takes the first option, so it waits until the options are those of all that was typed.
  const enterWhenAnswered = (field) => {
    if (document.querySelector(".dash-dropdown[data-dash-is-loading]")) busyAt = Date.now();
    if (Date.now() - busyAt < QUIET_MS) setTimeout(enterWhenAnswered, 20, field);
    else field.dispatchEvent(new KeyboardEvent("keyup", { key: "Enter", bubbles: true }));
  };
  const holdBack = (event) => {
    if (event.key !== "Enter" || !event.isTrusted || !event.target.matches(SEARCH)) return;
    event.stopPropagation();
    busyAt = Date.now();
    enterWhenAnswered(event.target);
  };
  document.addEventListener("keyup", holdBack, { capture: true });
})();
