// Reads the page. Nothing here keeps an element, as a change of language replaces them all.

/**
 * @typedef {object} Settings What the server tells the scripts.
 * @property {Record<string, string>} words
 * @property {string} receipts the address under which the form's receipts are
 * @property {string} [endpoint] where the answers go
 * @property {string} [check] where they can be validated without queueing
 * @property {string} [source] where this page is in another language, if not at its own address
 * @property {string} [answers] where a person's own answers are opened, on a page that is about them
 * @property {boolean} [challenge]
 * @property {boolean} [exported] the page is a file on another origin
 * @property {string[]} [negotiate] it goes on to the file in whichever of these languages the browser prefers
 * @property {string} [stagger] the field that holds the visitor's group
 * @property {import("./receipt.js").Receipt} [receipt]
 */

/** @param {string} id */
export const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @returns {Settings} */
export const settings = () => JSON.parse(String(element("settings").textContent));

/**
 * @param {string} message
 * @param {string} [value] fills the text's one placeholder
 */
export const say = (message, value = "") => settings().words[message].replace(/\{\w+\}/, () => value);

/**
 * Returns one of Weir's addresses, asking for the page's language.
 * @param {string} address
 * @param {string} [send] what a POST asks for, if not its usual result
 */
export function inPageLanguage(address, send) {
  const url = new URL(address, location.href);
  url.searchParams.set("lang", document.documentElement.lang);
  if (send) url.searchParams.set("send", send);
  return url.href;
}

/**
 * Leaves unchanged text alone, which a screen reader would otherwise say again.
 * @param {string} id
 * @param {string} text
 */
export function setText(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/**
 * Listens to the elements that match a selector, now and later.
 * @param {string} type
 * @param {string} selector
 * @param {(target: HTMLElement, event: Event) => void} listener
 */
export function on(type, selector, listener) {
  document.addEventListener(type, (event) => {
    const target = event.target instanceof Element && event.target.closest(selector);
    if (target) listener(/** @type {HTMLElement} */ (target), event);
  });
}
