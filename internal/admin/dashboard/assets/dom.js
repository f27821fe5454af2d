// Everything from the server is put in as text, never as markup.

/** @typedef {Node | string} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} title @param {Child[]} controls @param {Child[]} children */
export function card(title, controls, ...children) {
  return h("section", { className: "card" }, h("header", {}, h("h2", {}, title), ...controls), ...children);
}

/** @param {Child[]} children */
export const row = (...children) => h("div", { className: "row" }, ...children);

/** @param {Child[]} children */
export const pair = (...children) => h("div", { className: "pair" }, ...children);

/** @param {Child[]} children */
export const quiet = (...children) => h("p", { className: "quiet" }, ...children);

/** @param {string} text @param {string} tone */
export const badge = (text, tone) => h("span", { className: "badge " + tone }, text);

/** @param {string} name @param {HTMLElement} control */
export const labelled = (name, control) => h("label", {}, name, control);

/**
 * Makes a list offer these values, and keeps the choice if it is still among them.
 * @param {HTMLSelectElement} select @param {string[]} values @param {string} [blank] The name of the value "".
 */
export function setOptions(select, values, blank = "") {
  if (JSON.stringify(values) === JSON.stringify([...select.options].map((option) => option.value))) return;
  const chosen = select.value;
  select.replaceChildren(...values.map((value) => h("option", { value, selected: value === chosen }, value || blank)));
}

let toastTimer = 0;

/** @param {string} message */
export function toast(message) {
  const element = /** @type {HTMLElement} */ (document.getElementById("toast"));
  element.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), 6000);
}

/**
 * An Action returns what to tell the operator, if anything.
 * @typedef {() => Promise<string | void>} Action
 */

/** A second press this soon after the first is part of a double click. */
const doubleClickMillis = 500;
/** @type {WeakMap<HTMLElement, number>} */
const pressedAt = new WeakMap();

/** @param {HTMLButtonElement} source @param {Action} action @param {string} [question] */
async function perform(source, action, question) {
  if (source.ariaDisabled || (question && !confirm(question))) return;
  // Disabling the button would take the focus from it.
  source.ariaDisabled = "true";
  try {
    toast((await action()) ?? "");
  } catch (error) {
    toast("That failed: " + (error instanceof Error ? error.message : error));
  }
  source.ariaDisabled = null;
}

/**
 * A button acts once for a double click, even if its text or its action has changed between the clicks.
 * @param {string} text @param {Action} action @param {string} [question] Asked first, if the action hurts.
 */
export function button(text, action, question) {
  const element = h("button", { type: "button" }, text);
  // A Table replaces a cell only if its markup differs, so a new question must show there.
  if (question) element.dataset.question = question;
  element.onclick = (event) => {
    const sinceLast = event.timeStamp - (pressedAt.get(element) ?? -Infinity);
    if (event.detail > 1 || sinceLast < doubleClickMillis) return;
    pressedAt.set(element, event.timeStamp);
    perform(element, action, question);
  };
  return element;
}

/** @param {string} text @param {Action} action @param {Child[]} fields */
export function form(text, action, ...fields) {
  const submit = h("button", { className: "primary" }, text);
  const element = h("form", { className: "row" }, ...fields, submit);
  submit.onclick = (event) => {
    if (event.detail > 1) event.preventDefault();
  };
  element.onsubmit = (event) => {
    event.preventDefault();
    perform(submit, action);
  };
  return element;
}

/** @param {Element} container */
function controlsIn(container) {
  const controls = /** @type {NodeListOf<HTMLElement>} */ (container.querySelectorAll("button, a, input, select, textarea"));
  return [...controls].filter((control) => control.offsetParent);
}

/**
 * Makes a change that may replace or hide the control that has the focus. The focus then goes to the
 * control that took its place or, if there is none, to the nearest thing around it that still shows.
 * @param {HTMLElement} container @param {() => void} change
 */
export function keepFocus(container, change) {
  const focused = document.activeElement;
  if (!(focused instanceof HTMLElement) || !container.contains(focused)) return change();
  const place = controlsIn(container).indexOf(focused);
  /** @type {HTMLElement[]} */
  const around = [];
  for (let parent = focused.parentElement; parent; parent = parent.parentElement) around.push(parent);
  change();
  if (focused.offsetParent) return focused.focus({ preventScroll: true });
  const nearest = around.find((parent) => parent.offsetParent);
  // If a whole row has gone, the next row's button must not get a key press that was meant for this one.
  const heir = nearest?.matches("tbody, .scroll") ? undefined : controlsIn(container)[place];
  if (!heir && nearest) nearest.tabIndex = -1;
  (heir ?? nearest)?.focus({ preventScroll: true });
}

export class Figures {
  element = h("dl", { className: "figures" });

  /** @param {[name: string, value: string, tone?: string][]} figures */
  show(figures) {
    this.element.replaceChildren(...figures.map(([name, value, tone]) => h("div", { className: tone ?? "" }, h("dt", {}, name), h("dd", {}, value))));
    return this;
  }
}

/** Returns a cell's markup without the marks that a press and the focus leave. @param {HTMLElement} cell */
const atRest = (cell) => cell.outerHTML.replace(/ (aria-disabled="true"|tabindex="-1")/g, "");

/** A Table leaves alone the cells that have not changed, so focus and selections stay. */
export class Table {
  body = h("tbody");
  /** @type {Map<string, HTMLTableRowElement>} */
  rows = new Map();

  /** @param {string[]} columns @param {string} whenEmpty */
  constructor(columns, whenEmpty) {
    this.columns = columns;
    this.empty = quiet(whenEmpty);
    this.empty.hidden = true; // until it is known to be true
    const head = columns.length ? [h("thead", {}, h("tr", {}, ...columns.map((name) => (name ? h("th", { scope: "col" }, name) : h("td")))))] : [];
    this.table = h("table", { className: columns.length ? "named" : "", hidden: true }, ...head, this.body);
    this.element = h("div", { className: "scroll" }, this.table, this.empty);
  }

  /** @param {[id: string, cells: Child[]][]} rows */
  show(rows) {
    // Rows must not change places under a pointer that is about to press a button.
    if (this.body.querySelector("td:hover button") && matchMedia("(hover: hover)").matches) {
      const fresh = new Map(rows);
      rows = [...this.rows.keys()].flatMap((id) => rows.filter(([other]) => other === id && fresh.delete(id))).concat([...fresh]);
    }
    const next = new Map(rows.map(([id, cells]) => [id, this.fill(this.rows.get(id) ?? h("tr"), cells)]));
    keepFocus(this.element, () => {
      if ([...next.keys()].join("\n") !== [...this.rows.keys()].join("\n")) this.body.replaceChildren(...next.values());
      this.empty.hidden = rows.length > 0;
      this.table.hidden = rows.length === 0;
    });
    this.rows = next;
    return this;
  }

  /** @param {HTMLTableRowElement} tr @param {Child[]} cells */
  fill(tr, cells) {
    cells.forEach((content, i) => {
      const cell = h("td", {}, content);
      cell.dataset.name = this.columns[i] ?? "";
      if (i > 0 && (cell.textContent ?? "").length > 11) cell.className = "wide";
      if (!tr.cells[i]) tr.append(cell);
      else if (atRest(tr.cells[i]) !== atRest(cell)) keepFocus(tr, () => tr.cells[i].replaceWith(cell));
    });
    return tr;
  }
}

/** @param {number} value */
export function number(value) {
  return value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });
}

/** @param {number} seconds */
export function span(seconds) {
  if (seconds > 0 && seconds < 1) return number(seconds * 1000) + " ms";
  if (seconds < 90) return number(seconds) + " s";
  if (seconds < 5400) return number(seconds / 60) + " min";
  return seconds < 172800 ? number(seconds / 3600) + " h" : number(seconds / 86400) + " days";
}

/** @param {number | string} at */
export const timeOfDay = (at) => new Date(at).toLocaleTimeString("en-GB");

/** @param {string} at */
export const dateAndTime = (at) => new Date(at).toLocaleString("en-GB", { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", second: "2-digit" });

/** Returns a time as a datetime-local input holds it. @param {string} [at] */
export function localTime(at) {
  if (!at) return "";
  const date = new Date(at);
  return new Date(date.getTime() - 60000 * date.getTimezoneOffset()).toISOString().slice(0, "2027-07-05T21:00".length);
}

/** Joins cards into one page. @param {import("./api.js").Page[]} parts @returns {import("./api.js").Page} */
export function stack(parts) {
  return {
    element: h("div", {}, ...parts.map((part) => part.element)),
    async update(overview) {
      await Promise.all(parts.map((part) => part.update(overview)));
    },
  };
}
