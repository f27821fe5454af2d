// Keeps the waiting page up to date, and moves on at the visitor's turn.

import "../../page/assets/once.js";
import { DAY_SECONDS, formatCountdown, formatDate, formatWait, localizeTimes } from "../../page/assets/time.js";
import { awaitReopening, awaitTurn } from "./client.js";

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @param {string} selector */
const rowOf = (selector) => /** @type {HTMLElement} */ (find(selector).parentElement);

const { standing: first = "", detail: firstDetail, to } = find("#room").dataset;
const { thousands = "", soon = "", offline = "" } = find("#room").dataset;
const progress = /** @type {HTMLProgressElement} */ (find("#progress"));
const held = /** @type {HTMLFormElement | null} */ (document.getElementById("held"));

// By the device's clock, which need only run at the right speed.
let opensAt = 0;
/** @type {number | null} */
let lastWait = null;

/**
 * Rewriting the same words would make a screen reader say them again.
 * @param {string} selector
 * @param {string} text
 */
function setText(selector, text) {
  if (find(selector).textContent !== text) find(selector).textContent = text;
}

/**
 * @param {string} selector
 * @param {string} text empty to hide the fact and its label
 */
function showFact(selector, text) {
  setText(selector, text);
  rowOf(selector).hidden = !text;
}

function showCountdown() {
  const left = (opensAt - Date.now()) / 1000;
  showFact("#countdown", left > 0 && left < DAY_SECONDS ? formatCountdown(left) : "");
}

/** @param {import("./client.js").Standing} standing */
function showOpening({ state, opens, wait_seconds: wait }) {
  rowOf("#opens").hidden = state !== "early";
  if (opens) setText("#opens", formatDate(new Date(opens)));
  // The same standing is shown again when the connection comes or goes.
  if (wait !== lastWait) opensAt = Date.now() + 1000 * Number(wait);
  if (state !== "early") opensAt = 0;
  lastWait = wait;
  showCountdown();
}

/** @param {import("./client.js").Standing} standing */
function showPlace({ state, position, wait_seconds: wait, first_position: start }) {
  showFact("#position", position ? String(position).replace(/\B(?=(\d{3})+$)/g, thousands) : "");
  if (!wait || state === "early") showFact("#wait", "");
  else showFact("#wait", wait < 60 ? soon : formatWait(wait));
  progress.hidden = !position;
  if (position) progress.value = Math.max(progress.value, 100 - (100 * position) / (start || position));
}

/** @param {import("./client.js").Standing} standing */
function show(standing) {
  const { state, title, detail } = standing;
  if (title && detail) {
    document.title = document.title.replace(String(find("#room h1").textContent), title);
    setText("#room h1", title);
    setText("#detail", detail);
  }
  setText("#message", standing.message || "");
  find("#message").hidden = !standing.message;
  setText("#offline", standing.offline ? offline : "");
  find("#offline").hidden = !standing.offline;
  showOpening(standing);
  showPlace(standing);
  if (find("#unsent")) {
    const hasEnded = state === "closed" || state === "sold_out";
    find("#unsent").hidden = hasEnded;
    find("#never-sent").hidden = !hasEnded;
  }
  if (find("#sign-in")) find("#sign-in").hidden = state !== "sign_in";
  // These are for browsers that could not run this script, and for trying again with cookies or an account.
  (held || rowOf("#check")).hidden = state !== "cookies" && state !== "sign_in";
}

/** @param {import("./client.js").Standing} standing */
async function wait(standing) {
  standing = await awaitTurn(standing, show);
  while (standing.state === "sold_out" && standing.watch_seconds) {
    standing = await awaitTurn(await awaitReopening(standing, show), show);
  }
  return standing;
}

if (firstDetail) setText("#detail", firstDetail);
localizeTimes();
progress.value = 0;
setInterval(showCountdown, 1000);
wait({ ...JSON.parse(first), message: find("#message").textContent }).then(({ state }) => {
  if (state !== "inside") return;
  if (held) HTMLFormElement.prototype.submit.call(held);
  else if (to) location.assign(to);
  else location.reload();
});
