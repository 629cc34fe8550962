// The address, which says what is shown.

/** @returns {Route} A `+` is itself, as in the id of a pack's session, and no space. */
const currentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")));

/** @param {Route} route @returns {string} */
function href(route) {
  const fields = new URLSearchParams(Object.entries(route).flatMap(([key, value]) => (value ? [[key, value]] : [])));
  return `#${String(fields).replaceAll("+", "%20")}`;
}

/** Changes part of the address. @param {Route} change */
function go(change) {
  notePlace();
  location.hash = href({ ...currentRoute(), ...change });
}

/** Changes part of the address for what is already drawn, and adds no step to the history. @param {Route} change */
function amend(change) {
  history.replaceState(history.state, "", href({ ...currentRoute(), ...change }));
  noteAddress();
}

/**
 * A picker whose choice is in the address, and the panel that it redraws.
 * @param {string} text @param {string} name @param {[string, string][]} options @param {(value: string) => Node} draw
 * @returns {{control: Content, panel: HTMLElement}}
 */
function switchable(text, name, options, draw) {
  const [chosen] = options.find(([value]) => value === currentRoute()[name]) ?? options[0];
  const panel = el("div", {}, draw(chosen));
  /** @param {string} value */
  const choose = (value) => {
    amend({ [name]: value });
    panel.replaceChildren(draw(value));
  };
  return { control: options.length > 1 && picker(text, name, options, chosen, choose), panel };
}
