// Reads the server's replies, and puts refusals into the visitor's words.

import { formatDate, formatWait } from "../../page/assets/time.js";
import { say } from "./dom.js";

/**
 * @typedef {{field: string, detail: string}} FieldError
 *
 * @typedef {object} Outcome
 * @property {number} httpStatus
 * @property {number} retryAfter in seconds; zero if the server named no time
 * @property {string} [code]
 * @property {string} [detail]
 * @property {FieldError[]} [errors]
 * @property {string} [opens]
 * @property {number} [work]
 * @property {string} [access] lets the visitor at their own answers
 * @property {number} [resend_after]
 * @property {boolean} [code_valid] a code that was sent before still works
 *
 * @typedef {Outcome & import("./receipt.js").Receipt} Reply
 */

// The form's own replies with these statuses are translated. Without a code, any other may be a gateway's.
const TRANSLATED_STATUSES = [413, 422];

/**
 * @param {Response} response
 * @returns {Promise<Reply>}
 */
export async function readReply(response) {
  const isJSON = (response.headers.get("Content-Type") || "").includes("json");
  const body = isJSON ? await response.json() : {};
  return { ...body, httpStatus: response.status, retryAfter: Number(response.headers.get("Retry-After")) || 0 };
}

/**
 * Says why a request did not get through.
 * @param {Reply} [reply] absent if none came
 */
export function troubleOf(reply) {
  if (!reply) return say(navigator.onLine ? "unreachable" : "offline");
  return say(reply.httpStatus >= 500 ? "overloaded" : "limited");
}

/**
 * Says why a request was refused and, if that is known, when to come back.
 * @param {Reply} reply
 */
export function explain(reply) {
  const { code, detail, opens, retryAfter, httpStatus } = reply;
  if (opens) return say("not_yet", formatDate(new Date(opens)));
  if (code === "challenge") return say("failed");
  if (detail && (code || TRANSLATED_STATUSES.includes(httpStatus))) return detail;
  if (!retryAfter) return say("failed");
  // Rounded up, as the date shows no seconds.
  const date = formatDate(Math.ceil((Date.now() / 1000 + retryAfter) / 60) * 60000);
  return `${troubleOf(reply)} ${say("try_again_in", formatWait(retryAfter))} ${say("come_back_on", date)}`;
}
