// Says what is becoming of a submission. Figures that tick stay out of the live
// region, where a screen reader would read out each one.

import { formatDate, formatWait } from "../../page/assets/time.js";
import { say, setText } from "./dom.js";

/** @typedef {import("../../room/assets/client.js").Standing} Standing */

/** @type {() => string[]} the state, then its figures */
let describe = () => [];
let ticker = 0;

export function drawProgress() {
  const [state = "", ...figures] = describe();
  setText("progress", state);
  setText("figures", figures.join("\n"));
}

/** @param {() => string[]} description */
function show(description) {
  describe = description;
  clearInterval(ticker);
  ticker = setInterval(drawProgress, 1000);
  drawProgress();
}

export function hideProgress() {
  show(() => []);
  clearInterval(ticker);
}

/** @param {string} message */
export function showProgress(message) {
  show(() => [say(message)]);
}

/**
 * @param {() => string} cause
 * @param {number} seconds until the next try
 */
export function showRetry(cause, seconds) {
  const due = Date.now() + 1000 * seconds;
  show(() => [`${cause()} ${say("will_retry")}`, say("next_try", formatWait((due - Date.now()) / 1000))]);
}

/**
 * @param {Standing} standing
 * @param {number} toldAt when the room said so, in milliseconds
 */
function describeStanding(standing, toldAt) {
  const { state, title, position, opens, offline, wait_seconds: wait, poll_seconds: poll } = standing;
  if (!navigator.onLine) return [`${say("offline")} ${say("held")}`];
  if (offline) return [`${say("unreachable")} ${say("held")}`];
  // The room's own detail invites a reload, which would lose the answers.
  const lines = [state === "waiting" ? say("waiting") : `${title}. ${say("held")}`];
  if (standing.message) lines.push(standing.message);
  const elapsed = (Date.now() - toldAt) / 1000;
  if (position) lines.push(`${say("position")} ${position}`);
  if (wait && opens) {
    lines.push(say("room_opens", formatDate(new Date(opens))), say("time_left", formatWait(wait - elapsed)));
  } else if (wait) {
    lines.push(say("estimate", formatWait(wait)));
  } else if (poll && !position) {
    lines.push(say("next_try", formatWait(poll - elapsed)));
  }
  return lines;
}

/** @param {Standing} standing */
export function showStanding(standing) {
  const toldAt = Date.now();
  show(() => (standing.state === "inside" ? [say("sending")] : describeStanding(standing, toldAt)));
}
