// Buttons that change the library, and the history in which the changes are undone.
(() => {
  const setProps = (id, props) => window.dash_clientside.set_props(id, props);
  const ACTS_ONCE = "button[id^=write-], [data-write], [data-job], [data-restore]";
  let acted = false;

  // The second click of a double click would repeat the change, reverse it, or hit what has taken the button's place.
  const dropSecond = (event) => {
    if (event.detail < 2) acted = !!event.target.closest?.(ACTS_ONCE);
    else if (acted) (event.preventDefault(), event.stopImmediatePropagation());
  };
  for (const name of ["mousedown", "click"]) window.addEventListener(name, dropSecond, { capture: true });

  const showHistory = (shown) => {
    const toggle = document.getElementById("history-toggle");
    toggle.setAttribute("aria-expanded", shown);
    setProps("history", { hidden: !shown });
    if (!shown) toggle.focus();
  };
  const historyIsShown = () => document.getElementById("history")?.hidden === false;

  document.addEventListener("click", ({ target }) => {
    // Such a button comes and goes with its list, so it passes its value to a callback through a store that stays.
    if (target.dataset?.write) setProps(`write-${target.dataset.write}`, { data: { value: target.value, at: Date.now() } });
    if (target.matches("#history-toggle, #history-close")) showHistory(!historyIsShown());
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && historyIsShown() && showHistory(false));
})();
