// The part of the form that takes a one-time code. It stays hidden until the
// server asks for one, so that someone who has already registered costs no SMS.

import { readAnswers } from "./answers.js";
import { countdown } from "./countdown.js";
import { element, say, setText } from "./dom.js";

export const CODE_FIELD = "sms_code";

/** The answers that a code was last asked for, if one was. */
let askedFor = "";
/** Whether there may be a code to enter. */
let expected = false;
/** Whether the code has had its time to come, or has been refused. */
let overdue = false;

const gap = countdown("resend", () => {
  overdue = overdue || !gap.isRunning();
  const offer = document.getElementById("overdue");
  if (offer) offer.hidden = !overdue;
});

/** Returns the answers as a request's body, less the code. */
export const bodyWithoutCode = () => JSON.stringify({ ...readAnswers(), [CODE_FIELD]: undefined });

/** Reports whether the code's field is empty, though a code is expected for these very answers. */
export const isCodeMissing = () => expected && askedFor === bodyWithoutCode() && !readAnswers()[CODE_FIELD].trim();

/**
 * Reports whether a reply sends a code, or says when one can be asked for.
 * @param {import("./reply.js").Reply} reply
 */
export const isAboutCode = ({ resend_after: gapSeconds, httpStatus, code = "" }) =>
  Boolean(gapSeconds) || (httpStatus === 429 && code.startsWith("code_"));

/** @param {string} notice */
function draw(notice) {
  element("verify").hidden = !askedFor;
  element("verify-more").hidden = !askedFor;
  element("code").hidden = !expected;
  setText("code-notice", notice);
  gap.draw();
}

/**
 * Says what became of a request for a code. A refusal leaves the field of an earlier code.
 * @param {import("./reply.js").Reply} reply
 */
export function showCodeField(reply) {
  const coming = Boolean(reply.resend_after) || reply.code === "code_too_soon";
  overdue = (overdue && Boolean(askedFor)) || !coming;
  expected = expected || coming || Boolean(reply.code_valid);
  askedFor = bodyWithoutCode();
  gap.start(reply.resend_after || reply.retryAfter);
  draw(reply.detail || "");
  element(expected ? `field-${CODE_FIELD}` : "code-notice").focus();
}

/** Lets a code be asked for at once if the answers, and perhaps the number, are no longer the same. */
export function noteChangedAnswers() {
  if (askedFor && askedFor !== bodyWithoutCode()) gap.start(0);
}

/**
 * Lets a code be asked for at once if wrong guesses have ended the last.
 * @param {import("./reply.js").Reply} reply
 */
export function noteRefusal(reply) {
  if (askedFor && reply.code === "code_locked") gap.start(reply.retryAfter);
}

export function hideCodeField() {
  if (!askedFor) return;
  askedFor = "";
  expected = false;
  gap.start(0);
  draw("");
}

/** Shows the field again after a change of language. */
export function drawCodeField() {
  if (askedFor) draw(say(expected ? "code_awaited" : "limited"));
}
