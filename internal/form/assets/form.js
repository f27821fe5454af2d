// Sends the form without leaving the page, so that what was typed outlasts a
// busy server, a queue or an expired challenge. Nothing is kept in the browser's
// storage: the next person may sit at the same machine. The syntax is that of
// 2018, for old phones.
import { preload, solve } from "../../challenge/assets/solve.js";
import { fetchInTurn } from "../../room/assets/client.js";
import { hideCodeField, showCodeField } from "./code.js";
import "./receipt.js";

/**
 * @typedef {object} Reply
 * @property {string} [reference]
 * @property {string} [receipt]
 * @property {boolean} [resent]
 * @property {boolean} [applied]
 * @property {number} [resend_after]
 * @property {string} [code]
 * @property {string} [detail]
 * @property {{field: string, detail: string}[]} [errors]
 */

const REQUEST_TIMEOUT_MS = 30000;
const LONGEST_PAUSE_SECONDS = 30;
const MOST_REFUSED_SOLUTIONS = 3;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const form = /** @type {HTMLFormElement} */ (element("form"));
const answers = /** @type {HTMLFieldSetElement} */ (element("answers"));
const progress = element("progress");
const summary = element("summary");
// Read from the page and not the form, whose properties a field's name can hide.
const entry = element("entry");
const words = /** @type {Record<string, string>} */ (progress.dataset);
const endpoint = new URL(entry.dataset.endpoint || "", location.href);
const codeEndpoint = new URL(`${endpoint.search}&send=code`, endpoint);
let challenged = "challenge" in entry.dataset;

/** A solution is kept until a row has spent it. */
let solution = "";

// A CDN serves one index page to everyone.
if ("negotiate" in entry.dataset) {
  const wanted = navigator.languages.map((tag) => tag.slice(0, 2)).find((code) => ["ar", "fr", "en"].includes(code));
  if (wanted && wanted !== document.documentElement.lang) location.replace(`${wanted}.html`);
}

// If this fails, solving loads the widget again.
if (challenged) entry.addEventListener("focusin", () => preload().catch(() => {}), { once: true });

entry.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (answers.disabled) return;
  const body = JSON.stringify(readAnswers());
  clearErrors();
  answers.disabled = true;
  progress.textContent = words.sending;
  progress.scrollIntoView({ block: "nearest" });
  let reply = await deliver(endpoint, body);
  if (reply.code === "code_required") reply = await deliver(codeEndpoint, body);
  if (reply.code === "code_not_needed") reply = await deliver(endpoint, body);
  answers.disabled = false;
  progress.textContent = "";
  if (reply.reference) showReceipt(reply);
  else if (reply.resend_after || reply.code === "code_too_soon") showCodeField(reply.detail || "");
  else showErrors(reply);
});

element("another").addEventListener("click", () => {
  element("receipt").hidden = true;
  element("reference").textContent = "";
  element("follow").removeAttribute("href");
  entry.hidden = false;
  /** @type {HTMLElement} */ (answers.querySelector("[name]")).focus();
});

/**
 * Sends until the server gives a verdict. Sending twice is safe.
 * @param {URL} target
 * @param {string} body
 * @returns {Promise<Reply>}
 */
async function deliver(target, body) {
  for (let failures = 0, refusedSolutions = 0; ; ) {
    // Browsers offer the challenge's hashing only over HTTPS, so retrying would never end.
    if (challenged && !isSecureContext) return { detail: words.insecure };
    let askedSeconds = 0;
    try {
      const response = await fetchInTurn(target.href, () => request(body), showPlace);
      askedSeconds = Number(response.headers.get("Retry-After")) || 0;
      const isJSON = (response.headers.get("Content-Type") || "").includes("json");
      /** @type {Reply} */
      const reply = isJSON ? await response.json() : {};
      if (reply.code === "challenge" && refusedSolutions++ < MOST_REFUSED_SOLUTIONS) {
        challenged = true; // also where the gateway asks for it, and not the form
        solution = "";
        continue;
      }
      // A limit on codes lasts too long to wait out unseen.
      if (target === codeEndpoint && response.status === 429) return reply;
      // A room answers here only when waiting will not help.
      if (reply.code === "room" || !isPassing(response.status)) return reply;
    } catch (error) {
      // The network failed, and the row may or may not be stored.
    }
    progress.textContent = words.retrying;
    const backoff = Math.min(2 ** failures++, LONGEST_PAUSE_SECONDS);
    const seconds = askedSeconds + backoff * (0.25 + Math.random());
    await new Promise((resume) => setTimeout(resume, seconds * 1000));
  }
}

/** @param {number} status */
function isPassing(status) {
  return status === 408 || status === 429 || status > 500;
}

/**
 * @param {string} body
 * @returns {Promise<RequestInit>}
 */
async function request(body) {
  /** @type {Record<string, string>} */
  const headers = { "Content-Type": "application/json", Accept: "application/json" };
  if (challenged) {
    solution = solution || (await solve(element("challenge"), endpoint.origin));
    headers["Weir-Solution"] = solution;
  }
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), REQUEST_TIMEOUT_MS);
  return { method: "POST", headers, body, signal: timeout.signal };
}

/** @param {{state: string, position: number | null}} standing */
function showPlace({ state, position }) {
  const place = position ? ` ${words.position} ${position}` : "";
  progress.textContent = state === "inside" ? words.sending : words.waiting + place;
}

function readAnswers() {
  /** @type {Record<string, FormDataEntryValue>} */
  const typed = {};
  new FormData(form).forEach((value, name) => (typed[name] = value));
  // A half-typed date reads as blank, and an optional one would be lost unnoticed.
  answers.querySelectorAll("input").forEach((input) => {
    if (input.validity.badInput) typed[input.name] = "?";
  });
  return typed;
}

/** Unlike reset, this also empties a form that the server sent back filled in. */
function clearAnswers() {
  for (const control of Array.from(answers.querySelectorAll("[name]"))) {
    const input = /** @type {HTMLInputElement} */ (control);
    if (input.type === "checkbox") input.checked = false;
    else input.value = "";
  }
}

function clearErrors() {
  summary.hidden = true;
  for (const control of Array.from(answers.querySelectorAll("[aria-invalid]"))) {
    control.removeAttribute("aria-invalid");
    element(`${control.id}-error`).textContent = "";
  }
}

/** @param {Reply} reply */
function showErrors(reply) {
  summary.textContent = reply.code === "challenge" ? words.failed : reply.detail || words.failed;
  for (const { field, detail } of reply.errors || []) {
    const control = document.getElementById(`field-${field}`);
    if (control) {
      control.setAttribute("aria-invalid", "true");
      element(`${control.id}-error`).textContent = detail;
    } else {
      summary.textContent = detail;
    }
  }
  summary.hidden = false;
  /** @type {HTMLElement} */ (answers.querySelector("[aria-invalid]") || summary).focus();
}

/**
 * Shows the receipt from the reply alone: no further request can fail.
 * @param {Reply} reply
 */
function showReceipt(reply) {
  solution = "";
  clearAnswers();
  hideCodeField();
  element("reference").textContent = reply.reference || "";
  element("resent").hidden = !reply.resent;
  element("unapplied").hidden = reply.applied !== false;
  element("follow").setAttribute("href", new URL(reply.receipt + endpoint.search, endpoint).href);
  entry.hidden = true;
  element("receipt").hidden = false;
  element("receipt-title").focus();
}
