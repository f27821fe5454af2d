// Keeps the waiting page up to date, and moves on at the visitor's turn.

import { awaitTurn } from "./client.js";

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

const { standing: first = "", words = "", to } = find("#room").dataset;
const [thousands, soon, minutesUnit, hoursUnit] = words.split("|");
const progress = /** @type {HTMLProgressElement} */ (find("progress"));
const held = /** @type {HTMLFormElement | null} */ (document.getElementById("held"));

// By the device's clock, which need only run at the right speed.
let opensAt = 0;

/** @param {number} seconds */
function describe(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return soon;
  if (minutes < 60) return `${minutes} ${minutesUnit}`;
  if (minutes < 600) return `${Math.floor(minutes / 60)} ${hoursUnit} ${minutes % 60} ${minutesUnit}`;
  return `${Math.round(minutes / 60)} ${hoursUnit}`;
}

/**
 * @param {string} selector
 * @param {string} text empty to hide the fact and its label
 */
function showFact(selector, text) {
  const value = find(selector);
  value.textContent = text;
  /** @type {HTMLElement} */ (value.parentElement).hidden = !text;
}

function showCountdown() {
  const left = Math.max(Math.ceil((opensAt - Date.now()) / 1000), 0);
  const parts = [Math.floor(left / 3600), Math.floor(left / 60) % 60, left % 60];
  showFact("#countdown", opensAt ? parts.map((part) => String(part).padStart(2, "0")).join(":") : "");
}

/** @param {import("./client.js").Standing} standing */
function show({ state, title, detail, position, wait_seconds: wait, first_position: start }) {
  // Rewriting the same words would make a screen reader say them again.
  if (title && detail && title !== find("#room h1").textContent) {
    document.title = document.title.replace(String(find("#room h1").textContent), title);
    find("#room h1").textContent = title;
    find("#detail").textContent = detail;
  }
  opensAt = state === "early" ? Date.now() + 1000 * Number(wait) : 0;
  showCountdown();
  showFact("#position", position ? String(position).replace(/\B(?=(\d{3})+$)/g, thousands) : "");
  showFact("#wait", wait && !opensAt ? describe(wait) : "");
  progress.hidden = !position;
  if (position) progress.value = Math.max(progress.value, 100 - (100 * position) / (start || position));
  // These are for browsers that could not run this script.
  (held || /** @type {HTMLElement} */ (find("#check").parentElement)).hidden = state !== "cookies";
}

progress.value = 0;
setInterval(showCountdown, 1000);
awaitTurn(JSON.parse(first), show).then(({ state }) => {
  if (state !== "inside") return;
  if (held) HTMLFormElement.prototype.submit.call(held);
  else if (to) location.assign(to);
  else location.reload();
});
