// Sends the form without leaving the page, so that what was typed outlasts a
// busy server, a queue or an expired challenge. No answer is kept in the browser's
// storage: the next person may sit at the same machine.

import "../../page/assets/once.js";
import { preload } from "../../challenge/assets/solve.js";
import { localizeTimes } from "../../page/assets/time.js";
import * as address from "./address.js";
import * as answers from "./answers.js";
import * as code from "./code.js";
import { element, on, say, settings } from "./dom.js";
import { drawGate, watchGate } from "./gate.js";
import { drawProgress, hideProgress, showProgress } from "./progress.js";
import { drawReceipt, receiptAddress, refreshReceipt, shownReference, showReceipt } from "./receipt.js";
import { explain, troubleOf } from "./reply.js";
import { followRules } from "./rules.js";
import { check, deliver, forgetSolution } from "./send.js";
import { guardTaps } from "./taps.js";

/**
 * @typedef {import("./send.js").Submission} Submission
 * @typedef {import("./reply.js").Reply} Reply
 */

/** @type {Submission | undefined} */
let underWay;
/** Counts the people who have used this page. */
let visitor = 0;
/** These need no second check when they are sent again with their code. */
let checkedAnswers = "";

/** What another page that runs this script can replace. */
export const hooks = {
  /** @type {(reply: Reply) => void | Promise<void>} */
  onReceipt: openReceipt,
};

function cancel() {
  if (underWay) underWay.cancelled = true;
  underWay = undefined;
  answers.setLocked(false);
  hideProgress();
}

/**
 * @param {Submission} submission
 * @param {string} [send] "code" or "later"
 * @returns {Promise<Reply>}
 */
async function getVerdict(submission, send) {
  const typed = code.bodyWithoutCode();
  const faults = typed !== checkedAnswers && (await check(submission.body));
  if (faults) return faults;
  if (!submission.cancelled) checkedAnswers = typed;
  let reply = await deliver(submission, send || "code_if_needed");
  // A correction asks for its code apart.
  if (reply.code === "code_required") reply = await deliver(submission, "code");
  if (reply.code === "code_not_needed") reply = await deliver(submission);
  return reply;
}

/**
 * @param {HTMLElement} button
 * @param {string} [send] "code" or "later"
 */
async function submit(button, send) {
  if (answers.isLocked()) return;
  const beforeChange = guardTaps(button);
  cancel();
  answers.clearErrors();
  if (!send && code.isCodeMissing()) {
    return answers.showErrors(say("invalid"), [{ field: code.CODE_FIELD, detail: say("fault.code_required") }]);
  }
  const sender = visitor;
  const submission = { body: send ? code.bodyWithoutCode() : JSON.stringify(answers.readAnswers()), cancelled: false };
  underWay = submission;
  answers.setLocked(true);
  showProgress("sending");
  element("figures").scrollIntoView({ block: "nearest" });
  const reply = await getVerdict(submission, send);
  // A row that was stored before an edit cancelled it still needs its receipt.
  if (sender !== visitor || (submission.cancelled && !reply.reference)) return;
  beforeChange();
  cancel();
  code.noteRefusal(reply);
  if (reply.reference) void hooks.onReceipt(reply);
  else if (code.isAboutCode(reply)) code.showCodeField(reply);
  else answers.showErrors(explain(reply), reply.errors);
}

export function forgetVisitor() {
  visitor++;
  checkedAnswers = "";
  cancel();
  forgetSolution();
  answers.writeAnswers({});
  followRules();
  answers.clearErrors();
  code.hideCodeField();
}

function drawScreen() {
  element("entry").hidden = Boolean(shownReference());
  element("receipt").hidden = !shownReference();
  address.showAddress(shownReference());
}

/**
 * Shows the receipt from the reply alone: no further request can fail.
 * @param {import("./receipt.js").Receipt} receipt
 */
export function openReceipt(receipt) {
  forgetVisitor();
  showReceipt(receipt);
  drawScreen();
  element("receipt-title").focus();
  if (receipt.resent) void refreshReceipt();
}

/** @param {string} reference from the address, where anyone may have written it */
async function reopenReceipt(reference) {
  openReceipt({ reference });
  const reply = await refreshReceipt();
  if (reply && reply.httpStatus === 404 && shownReference() === reference) location.replace(receiptAddress());
}

/** @param {string} language */
async function changeLanguage(language) {
  const swap = await address.fetchTranslation(language).catch(() => undefined);
  if (!swap) {
    if (shownReference()) element("stale").textContent = troubleOf();
    else answers.showErrors(troubleOf());
    return;
  }
  const typed = answers.readAnswers();
  const locked = answers.isLocked();
  const hadErrors = Boolean(answers.firstWrongField());
  swap();
  answers.writeAnswers(typed);
  followRules(true);
  answers.setLocked(locked);
  [localizeTimes, drawGate, code.drawCodeField, drawProgress, drawReceipt, drawScreen].forEach((draw) => draw());
  scrollTo(0, 0);
  if (shownReference()) void refreshReceipt();
  const faults = hadErrors && (await check(JSON.stringify(typed)));
  if (faults && !underWay) answers.showErrors(explain(faults), faults.errors);
}

on("submit", "#form", (_, event) => {
  event.preventDefault();
  void submit(element("submit"));
});
on("click", "#resend", (button) => submit(button, "code"));
on("click", "#later", (button) => submit(button, "later"));

answers.onEdit(() => {
  code.noteChangedAnswers();
  // Fields are open between retries, and half-corrected answers must not be sent. A keyboard
  // may also finish its word after the button is pressed, which changes nothing.
  if (!underWay || [JSON.stringify(answers.readAnswers()), code.bodyWithoutCode()].includes(underWay.body)) return;
  cancel();
  showProgress("edited");
});

on("click", "#another", (_, event) => {
  if (settings().answers) return; // this page has no blank form to go back to
  event.preventDefault();
  showReceipt({});
  drawScreen();
  answers.focusFirstField();
});

on("click", address.LANGUAGE_LINKS, (link, event) => {
  event.preventDefault();
  void changeLanguage(link.lang);
});

// A browser may keep the page that is being left, and show it to whoever presses Back.
addEventListener("pagehide", forgetVisitor);

if (settings().negotiate) address.negotiateLanguage();
if (settings().exported) void watchGate();
if (address.referenceInAddress()) void reopenReceipt(address.referenceInAddress());
followRules(true);
localizeTimes();
element("print").hidden = false;

if (settings().challenge) document.addEventListener("focusin", preload, { once: true });
