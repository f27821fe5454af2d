// What an operator does to all of a form's registrations at once.

import { atMostEvery, call } from "./api.js";
import { button, card, dateAndTime, form, h, labelled, localTime, number, quiet, row } from "./dom.js";

/**
 * @import {Form, Page} from "./api.js"
 * @typedef {{losers?: string, everyone?: string, swept_at?: string}} Retention
 */

/** @param {string | undefined} at */
const when = (at) => (at ? new Date(at).toLocaleString("en-GB", { dateStyle: "long", timeStyle: "short" }) : "never");

/** @param {Form} settings @returns {Page} */
export function programmeCard({ name }) {
  const path = "forms/" + encodeURIComponent(name);
  const [losers, everyone] = [0, 1].map(() => h("input", { type: "datetime-local" }));
  const state = quiet();
  /** @type {Retention} */
  let kept = {};

  const read = atMostEvery(10, async () => {
    /** @type {Retention} */
    const now = await call("GET", path + "/retention");
    if (now.losers !== kept.losers) losers.value = localTime(now.losers);
    if (now.everyone !== kept.everyone) everyone.value = localTime(now.everyone);
    kept = now;
    const swept = kept.swept_at ? ` Last applied on ${dateAndTime(kept.swept_at)}.` : "";
    state.textContent = `The losers' answers are erased: ${when(kept.losers)}. Everyone's: ${when(kept.everyone)}.${swept} References and statuses stay.`;
  });

  /** @param {HTMLInputElement} input @param {string | undefined} stored */
  function chosen(input, stored) {
    if (input.value === localTime(stored)) return stored;
    return input.value ? new Date(input.value).toISOString() : undefined;
  }
  const save = async () => {
    const dates = { losers: chosen(losers, kept.losers), everyone: chosen(everyone, kept.everyone) };
    const atOnce = Object.values(dates).some((date) => date && new Date(date) < new Date());
    const warning = atOnce ? "A date has passed, so the erasing starts NOW. " : "";
    if (!confirm(`${warning}Erase the losers' answers: ${when(dates.losers)}; everyone's: ${when(dates.everyone)}? Erasing cannot be undone.`)) return;
    await call("PUT", path + "/retention", { ...dates, at_once: atOnce });
    await read(true);
    return "The dates are saved.";
  };

  const recheck = async () => {
    /** @type {{rechecked: number}} */
    const { rechecked } = await call("POST", path + "/recheck", undefined, AbortSignal.timeout(600000));
    return `Sent back to the first check: ${number(rechecked)}.`;
  };
  const question = "Run every registration through today's checks? The staff's verdicts stand. Whoever gets another verdict is told by SMS.";
  const dates = form("Save dates", save, labelled("Erase the losers' answers after", losers), labelled("Erase everyone's answers after", everyone));
  return { element: card(`Everyone: ${name}`, [], row(button("Check everyone again", recheck, question)), dates, state), update: () => read() };
}
