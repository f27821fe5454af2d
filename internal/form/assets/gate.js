// A static page is the same before, during and after registration, so it asks Weir
// whether there is any point in filling it in.

import { formatDate, sleep } from "../../page/assets/time.js";
import { withTicket } from "../../room/assets/client.js";
import { element, inPageLanguage, on, say, settings, setText } from "./dom.js";
import { followRules } from "./rules.js";

/**
 * @typedef {object} Gate
 * @property {"open" | "not_open" | "closed" | "staggered"} state
 * @property {string} [opens]
 * @property {boolean} [ask_group]
 * @property {boolean} show_form
 * @property {number} [ask_again] seconds until this changes
 */

const LONGEST_BACKOFF_SECONDS = 60;
const SPREAD_SECONDS = 5;

/** @type {Gate} */
let gate = { state: "open", show_form: true };
let group = "";
let questions = 0;

const groupSelect = () => /** @type {HTMLSelectElement} */ (element("group"));

export function drawGate() {
  if (!settings().exported) return;
  const notYet = gate.opens ? say("not_yet", formatDate(new Date(gate.opens))) : "";
  setText("when", gate.state === "closed" ? say("closed") : notYet);
  element("fill").hidden = !gate.show_form;
  if (!document.getElementById("ask")) return;
  element("ask").hidden = !gate.ask_group || gate.show_form;
  groupSelect().value = group;
}

/** @returns {Promise<Gate>} */
async function fetchGate() {
  const { endpoint, receipts } = settings();
  // The ticket shows who joined the line in time, and may still finish.
  const send = withTicket(new URL(String(endpoint)));
  const response = await send(inPageLanguage(`${receipts}state?group=${encodeURIComponent(group)}`), {});
  if (!response.ok) throw new Error(`The form's state came with status ${response.status}.`);
  return response.json();
}

/** Asks until the answer can no longer change. Without one, the form stays as it is. */
export async function watchGate() {
  const question = ++questions;
  for (let failures = 0; question === questions; ) {
    const answer = await fetchGate().catch(() => undefined);
    if (question !== questions) return;
    if (answer) {
      gate = answer;
      drawGate();
      if (!answer.ask_again) return;
    }
    const seconds = answer ? Number(answer.ask_again) : Math.min(2 ** failures++, LONGEST_BACKOFF_SECONDS);
    await sleep(seconds + SPREAD_SECONDS * Math.random());
  }
}

on("submit", "#ask", (_, event) => {
  event.preventDefault();
  group = groupSelect().value;
  const { stagger } = settings();
  if (stagger) /** @type {HTMLSelectElement} */ (element(`field-${stagger}`)).value = group;
  followRules();
  void watchGate();
});
