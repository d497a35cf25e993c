// Typing in a drop-down menu, whose options the server searches.
(() => {
  const SEARCH = ".dash-dropdown-search";
  const MOVES = ["ArrowUp", "ArrowDown", "PageUp", "PageDown", "Tab"];
  let [movedTo, waiting] = [false, null]; // whether the user has moved to an option since typing; the Enter that waits

  // The keyboard falls to the body when typing removes the option that had it.
  const searchOf = (element) => (element === document.body ? element : element.closest?.(".dash-dropdown-content"))?.querySelector(SEARCH);

  // The properties of the field's menu, if the server searches it.
  function servedMenu(field) {
    const { id } = field.closest(".dash-dropdown-wrapper").querySelector(".dash-dropdown");
    const parsed = id.startsWith("{") ? JSON.parse(id) : {};
    return parsed.offers ? window.dash_component_api.getLayout(parsed).props : null;
  }

  // Each option names the text that it was found for, so the answer to all that was typed is known when it comes.
  function takeFirstAnswer(field, typed) {
    if (!field.isConnected || field.value !== typed) return;
    const { id, options, value, multi } = servedMenu(field);
    const first = options.find(({ search, disabled }) => search === typed && !disabled)?.value;
    if (first === undefined) return void (waiting = setTimeout(takeFirstAnswer, 30, field, typed));
    const others = [value ?? []].flat().filter((one) => one !== first);
    window.dash_clientside.set_props(id, { value: !multi ? first : value?.includes(first) ? others : [...others, first] });
    if (!multi) field.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));
  }

  // A menu gives the keyboard to its chosen option some time after it opens, which may be in the middle of typing.
  const keyDown = (event) => {
    const field = searchOf(event.target);
    if (!field) return;
    if (MOVES.includes(event.key)) movedTo = true;
    else if (/^\S$/.test(event.key)) movedTo = false;
    if (movedTo || !(field.value || /^\S$/.test(event.key))) return;
    field.focus();
    if (event.key !== "Enter") return;
    event.stopPropagation();
    event.preventDefault();
  };
  document.addEventListener("keydown", keyDown, { capture: true });
  document.addEventListener("focusin", ({ target }) => target.matches(SEARCH) && (movedTo = false));

  // The menu's own Enter would take the first of the options that it happens to have.
  const keyUp = (event) => {
    const field = searchOf(event.target);
    if (event.key !== "Enter" || movedTo || !field?.value || !servedMenu(field)) return;
    event.stopPropagation();
    clearTimeout(waiting);
    takeFirstAnswer(field, field.value);
  };
  document.addEventListener("keyup", keyUp, { capture: true });
})();
