// Shows a field only when it is asked, and fetches the options that depend on another answer.

import { fetchWithin } from "../../page/assets/network.js";
import { sleep } from "../../page/assets/time.js";
import { answerTo, onEdit } from "./answers.js";
import { element, say, setText } from "./dom.js";

/** @typedef {{value: string, label: string}} Choice */

const TIMEOUT_SECONDS = 20;
const LONGEST_BACKOFF_SECONDS = 15;

/** @param {string} text */
function hexadecimal(text) {
  return Array.from(new TextEncoder().encode(text), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * @param {string} url
 * @returns {Promise<Choice[]>}
 */
async function fetchChoices(url) {
  const response = await fetchWithin(TIMEOUT_SECONDS, url);
  if (!response.ok) throw new Error(`The list came with status ${response.status}.`);
  return response.json();
}

/**
 * Keeps trying until the list has come, or is no longer the one wanted.
 * @param {HTMLSelectElement} select
 * @param {string} under
 */
async function loadChoices(select, under) {
  const isWanted = () => select.isConnected && select.dataset.under === under;
  for (let failures = 0; isWanted(); failures++) {
    setText(`${select.id}-list`, say(failures ? "list_failed" : "loading_list"));
    const choices = await fetchChoices(`${select.dataset.folder}${hexadecimal(under)}.json`).catch(() => undefined);
    if (choices && isWanted()) return showChoices(select, choices);
    await sleep(Math.min(2 ** failures, LONGEST_BACKOFF_SECONDS) * (0.5 + Math.random()));
  }
}

/**
 * @param {HTMLSelectElement} select
 * @param {Choice[]} choices
 */
function showChoices(select, choices) {
  const chosen = select.value;
  const isGone = chosen && !choices.some(({ value }) => value === chosen);
  select.length = 1;
  for (const { value, label } of choices) select.add(new Option(label, value));
  if (isGone) select.add(new Option(chosen, chosen));
  select.value = chosen;
  setText(`${select.id}-list`, "");
}

/**
 * @param {HTMLSelectElement} select
 * @param {boolean} keepChoice
 */
function followParent(select, keepChoice) {
  const under = answerTo(String(select.dataset.parent));
  if (under === select.dataset.under) return;
  select.dataset.under = under;
  if (!keepChoice || !under) select.length = 1;
  if (under) void loadChoices(select, under);
  else setText(`${select.id}-list`, String(select.dataset.chooseFirst));
}

/**
 * Brings every field in line with the answers before it.
 * @param {boolean} [keepChoices] the answers were written all at once, so they go together
 */
export function followRules(keepChoices = false) {
  const ruled = /** @type {NodeListOf<HTMLElement>} */ (element("answers").querySelectorAll("[data-when], [data-parent]"));
  ruled.forEach((part) => {
    if (part instanceof HTMLSelectElement) followParent(part, keepChoices);
    else part.hidden = !JSON.parse(String(part.dataset.in)).includes(answerTo(String(part.dataset.when)));
  });
}

onEdit(() => followRules());
