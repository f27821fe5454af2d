// Shows a receipt, keeps it up to date, and takes the code that confirms it.

import { fetchWithin } from "../../page/assets/network.js";
import { formatDate, sleep } from "../../page/assets/time.js";
import { countdown } from "./countdown.js";
import { element, inPageLanguage, on, settings, setText } from "./dom.js";
import { explain, readReply, troubleOf } from "./reply.js";
import { guardTaps } from "./taps.js";

/**
 * @typedef {object} Wording What the server has to say about a status.
 * @property {string} status
 * @property {string} [reason]
 * @property {string} [result] of the draw
 * @property {string} [advice]
 * @property {string} [answer] the link by which a winner answers
 * @property {string} [sms] present while a code can confirm the registration
 * @property {boolean} [may_send] no SMS is waiting to be sent, so another can be asked for
 * @property {number} [resend_after]
 * @property {boolean} [pending] the status is expected to change
 *
 * @typedef {object} Receipt
 * @property {string} [reference]
 * @property {string} [received_at]
 * @property {boolean} [resent]
 * @property {string} [status]
 * @property {boolean} [corrected]
 * @property {boolean} [applied]
 * @property {boolean} [provisional]
 * @property {Wording} [page]
 */

const TIMEOUT_SECONDS = 20;
// A crowd leaves its receipts open, so each asks less and less often.
const FIRST_POLL_SECONDS = 3;
const LONGEST_POLL_SECONDS = 120;
const POLL_GROWTH = 1.5;

/** @type {Receipt} */
let shown = {};
/** Counts what has been put on the page, so that a slow reply cannot undo a newer one. */
let revision = 0;
const gap = countdown("confirm-resend");

const takesCodes = () => Boolean(document.getElementById("confirm"));

export const shownReference = () => shown.reference || "";

/** @param {string} [send] */
export const receiptAddress = (send) => inPageLanguage(settings().receipts + shownReference(), send);

/**
 * @param {string} id
 * @param {string} [text] empty to hide the fact and its label
 */
function showFact(id, text = "") {
  setText(id, text);
  /** @type {HTMLElement} */ (element(id).parentElement).hidden = !text;
}

export function drawReceipt() {
  const { page = { status: "" }, received_at: receivedAt } = shown;
  setText("reference", shownReference());
  showFact("result", page.result);
  showFact("status", page.status);
  showFact("reason", page.reason);
  showFact("time", receivedAt && formatDate(new Date(receivedAt)));
  setText("advice", page.advice || "");
  element("resent").hidden = !shown.resent;
  element("corrected").hidden = !shown.corrected;
  element("unapplied").hidden = shown.applied !== false;
  element("provisional").hidden = !shown.provisional;
  element("follow").setAttribute("href", receiptAddress());
  const ownAddress = inPageLanguage(`${settings().receipts}${shownReference()}/answers`);
  setText("answer", page.answer || "");
  element("answer").hidden = !page.answer;
  element("answer").setAttribute("href", ownAddress);
  element("open-own").setAttribute("href", ownAddress);
  element("open-own").hidden = shown.status === "withdrawn";
  element("print").hidden = false;
  if (!takesCodes()) return;
  setText("sms", page.sms || "");
  element("confirm").hidden = !page.sms;
  element("confirm-resend").hidden = !page.may_send;
  gap.draw();
}

/** @param {Receipt} news */
function update(news) {
  revision++;
  shown = { ...shown, provisional: false, ...news };
  if (takesCodes()) gap.start((news.page && news.page.resend_after) || 0);
  drawReceipt();
}

/**
 * @param {Receipt} receipt empty to leave nothing on the page
 */
export function showReceipt(receipt) {
  shown = {};
  setText("stale", "");
  if (takesCodes()) {
    codeInput().value = "";
    showCodeError("");
  }
  update(receipt);
  void watch();
}

/** Asks for the status again, and returns the reply if one came. */
export async function refreshReceipt() {
  const asked = revision;
  const reply = await ask(receiptAddress(), {});
  if (reply && reply.reference && revision === asked) update(reply);
  return reply;
}

/**
 * @param {string} url
 * @param {RequestInit} init
 */
function ask(url, init) {
  return fetchWithin(TIMEOUT_SECONDS, url, init)
    .then(readReply)
    .catch(() => undefined);
}

/** @returns {Promise<void>} */
async function untilVisible() {
  while (document.hidden) {
    await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
  }
}

let watchers = 0;

/** Asks again until the status is final, or another receipt takes this one's place. */
async function watch() {
  const watcher = ++watchers;
  const isPending = () => watcher === watchers && shownReference() && (!shown.page || shown.page.pending);
  let askedSeconds = 0;
  for (let polls = 0; isPending(); polls++) {
    const seconds = Math.min(FIRST_POLL_SECONDS * POLL_GROWTH ** polls, LONGEST_POLL_SECONDS);
    await sleep(askedSeconds + seconds * (0.75 + Math.random() / 2));
    await untilVisible();
    if (!isPending()) return;
    const reply = await refreshReceipt();
    if (reply && reply.httpStatus === 404) return;
    askedSeconds = reply ? reply.retryAfter : 0;
    setText("stale", reply && reply.reference ? "" : troubleOf(reply));
  }
}

const codeInput = () => /** @type {HTMLInputElement} */ (element("confirm-code"));

/** @param {string} text */
function showCodeError(text) {
  setText("confirm-code-error", text);
  if (text) codeInput().setAttribute("aria-invalid", "true");
  else codeInput().removeAttribute("aria-invalid");
}

/**
 * @param {HTMLElement} button
 * @param {string} [send] "code" to have the code sent again
 */
async function confirm(button, send) {
  const submit = /** @type {HTMLButtonElement} */ (element("confirm-submit"));
  if (submit.disabled) return;
  submit.disabled = true;
  const reference = shownReference();
  const beforeChange = guardTaps(button);
  const body = new URLSearchParams({ sms_code: send ? "" : codeInput().value });
  const reply = await ask(receiptAddress(send), { method: "POST", body });
  submit.disabled = false;
  if (shownReference() !== reference) return;
  beforeChange();
  if (!reply) return showCodeError(troubleOf(reply));
  if (!reply.reference) {
    if (send || reply.code === "code_locked") gap.start(reply.retryAfter);
    return showCodeError(reply.errors ? reply.errors[0].detail : explain(reply));
  }
  showCodeError("");
  update(reply);
  // This person had already registered, so the page's address is that of the wrong receipt.
  if (reply.reference !== reference) {
    location.replace(`${receiptAddress()}&note=${reply.applied === false ? "unapplied" : "resent"}`);
  }
  (element("confirm").hidden ? element("receipt-title") : codeInput()).focus();
}

on("submit", "#confirm", (_, event) => {
  event.preventDefault();
  void confirm(element("confirm-submit"));
});
on("click", "#confirm-resend", (button, event) => {
  event.preventDefault();
  void confirm(button, "code");
});
on("input", "#confirm-code", () => showCodeError(""));
on("click", "#open-own, #answer", (link, event) => {
  event.preventDefault();
  location.replace(/** @type {HTMLAnchorElement} */ (link).href); // so that Back finds no receipt
});
on("click", "#print", () => print());
