// Gets a verdict on the answers, through a room, the challenge, a limit or an outage.

import { solve } from "../../challenge/assets/solve.js";
import { fetchWithin } from "../../page/assets/network.js";
import { sleep } from "../../page/assets/time.js";
import { fetchInTurn } from "../../room/assets/client.js";
import { setLocked } from "./answers.js";
import { element, inPageLanguage, settings } from "./dom.js";
import { showProgress, showRetry, showStanding } from "./progress.js";
import { readReply, troubleOf } from "./reply.js";

/**
 * @typedef {import("./reply.js").Reply} Reply
 * @typedef {{body: string, cancelled: boolean}} Submission One press of a button.
 */

const CHECK_TIMEOUT_SECONDS = 5;
const LONGEST_LOCK_SECONDS = 8;
const LONGEST_BACKOFF_SECONDS = 30;
// The visitor is told when to come back instead of being held for longer.
const LONGEST_HOLD_SECONDS = 120;
const MOST_REFUSED_SOLUTIONS = 3;

/** How many plain challenges the server last asked for, if it has asked. */
let askedWork = 0;
/** @type {Promise<string> | undefined} kept, even while it is being solved, until a row has spent it */
let solution;

export function forgetSolution() {
  solution = undefined;
  askedWork = 0;
}

/**
 * Has the server validate answers, outside any room.
 * @param {string} body
 * @returns {Promise<Reply | undefined>} the errors, if it found any
 */
export async function check(body) {
  const address = settings().check;
  if (!address) return;
  try {
    const response = await fetchWithin(CHECK_TIMEOUT_SECONDS, inPageLanguage(address), { method: "POST", body });
    return response.status === 422 ? await readReply(response) : undefined;
  } catch (error) {
    return; // the submission itself is validated too
  }
}

/**
 * Sends until the server gives a verdict. Sending twice is safe.
 * @param {Submission} submission
 * @param {string} [send] "code", "code_if_needed" or "later"
 * @returns {Promise<Reply>} an empty one if the submission is cancelled first
 */
export async function deliver(submission, send) {
  let failures = 0;
  let refusedSolutions = 0;
  while (!submission.cancelled) {
    // Without a reply, the row may or may not be stored.
    const reply = await post(submission, send).catch(() => undefined);
    if (reply && reply.code === "challenge" && reply.httpStatus < 500 && refusedSolutions < MOST_REFUSED_SOLUTIONS) {
      refusedSolutions++;
      askedWork = reply.work || 1;
      solution = undefined;
      continue;
    }
    if (reply && !isWorthRetrying(reply)) return reply;
    if (submission.cancelled) break;
    const seconds = (reply ? reply.retryAfter : 0) + backoff(failures++);
    // There is no telling how long the trouble will last, so the visitor gets their fields back.
    setLocked(false);
    showRetry(() => troubleOf(reply), seconds);
    await sleep(seconds);
    if (!submission.cancelled && navigator.onLine) showProgress("sending");
  }
  return { httpStatus: 0, retryAfter: 0 };
}

/** @param {number} failures */
const backoff = (failures) => Math.min(2 ** failures, LONGEST_BACKOFF_SECONDS) * (0.25 + Math.random());

/**
 * Tries until it succeeds, and says so meanwhile.
 * @template Result
 * @param {() => Promise<Result>} attempt
 * @returns {Promise<Result>}
 */
export async function withRetries(attempt) {
  for (let failures = 0; ; failures++) {
    const result = await attempt().catch(() => undefined);
    if (result) return result;
    const seconds = backoff(failures);
    showRetry(troubleOf, seconds);
    await sleep(seconds);
  }
}

/** @param {Reply} reply */
function isWorthRetrying({ httpStatus, retryAfter, code = "" }) {
  // A room answers here only when waiting will not help, and a code is asked for only by hand.
  if (code === "room" || code === "not_open" || code.startsWith("code_")) return false;
  if (retryAfter > 0) return retryAfter <= LONGEST_HOLD_SECONDS;
  return httpStatus === 408 || httpStatus > 500;
}

/**
 * @param {Submission} submission
 * @param {string} [send]
 */
async function post(submission, send) {
  const url = inPageLanguage(String(settings().endpoint), send);
  let unlocking = 0;
  const prepare = () => {
    clearTimeout(unlocking);
    unlocking = setTimeout(() => submission.cancelled || setLocked(false), 1000 * LONGEST_LOCK_SECONDS);
    return request(submission, new URL(url).origin);
  };
  /** @param {import("./progress.js").Standing} standing */
  const onWait = (standing) => {
    if (submission.cancelled) return;
    // A slip of the finger must not cancel a submission that is waiting for its turn.
    clearTimeout(unlocking);
    setLocked(true);
    showStanding(standing);
  };
  return readReply(await fetchInTurn(url, prepare, onWait).finally(() => clearTimeout(unlocking)));
}

/**
 * @param {Submission} submission
 * @param {string} origin
 * @returns {Promise<RequestInit>}
 */
async function request(submission, origin) {
  /** @type {Record<string, string>} */
  const headers = { "Content-Type": "application/json", Accept: "application/json" };
  if (settings().challenge || askedWork) {
    solution = solution || solve(element("challenge"), origin, askedWork || 1);
    headers["Weir-Solution"] = await solution.catch((error) => {
      solution = undefined;
      throw error;
    });
  }
  if (submission.cancelled) throw new Error("The answers have changed since the button was pressed.");
  return { method: "POST", headers, body: submission.body };
}
