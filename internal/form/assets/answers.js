// The form's fields and their errors.

import { element, on, setText } from "./dom.js";

/** @typedef {Record<string, string>} Answers */

// Found through the fieldset and not the form, whose properties a field's name can hide.
const controls = () => /** @type {HTMLInputElement[]} */ (Array.from(element("answers").querySelectorAll("[name]")));

/** @param {Element} control */
const isAsked = (control) => !control.closest("[data-when][hidden]");

/**
 * Returns the answer to a choice or a checkbox, as the server would read it.
 * @param {string} name
 */
export function answerTo(name) {
  const control = /** @type {HTMLInputElement} */ (element(`field-${name}`));
  if (!isAsked(control)) return "";
  return control.type === "checkbox" ? String(control.checked) : control.value;
}

/** @returns {Answers} */
export function readAnswers() {
  /** @type {Answers} */
  const answers = {};
  for (const control of controls()) {
    if (!isAsked(control) || (control.type === "checkbox" && !control.checked)) continue;
    // A half-typed date reads as blank, and an optional one would be lost unnoticed.
    answers[control.name] = control.validity.badInput ? "?" : control.value;
  }
  return answers;
}

/**
 * Sets every field. Unlike reset, this also empties a form that the server sent back filled in.
 * @param {Answers} answers
 */
export function writeAnswers(answers) {
  const given = new Map(Object.entries(answers));
  for (const control of controls()) {
    const answer = given.get(control.name) || "";
    if (control.type === "checkbox") control.checked = given.has(control.name);
    else control.value = answer;
    // The options of a choice that depends on another may have yet to come.
    if (control instanceof HTMLSelectElement && control.value !== answer) control.add(new Option(answer, answer, false, true));
  }
}

export function focusFirstField() {
  controls()[0].focus();
}

export const isLocked = () => /** @type {HTMLFieldSetElement} */ (element("answers")).disabled;

/** @param {boolean} locked */
export function setLocked(locked) {
  /** @type {HTMLFieldSetElement} */ (element("answers")).disabled = locked;
}

/** @returns {HTMLElement | null} */
export const firstWrongField = () => element("answers").querySelector("[aria-invalid]");

/** @param {Element} control */
function clearError(control) {
  control.removeAttribute("aria-invalid");
  setText(`${control.id}-error`, "");
}

export function clearErrors() {
  element("summary").hidden = true;
  element("answers").querySelectorAll("[aria-invalid]").forEach(clearError);
}

/**
 * @param {string} summary
 * @param {import("./reply.js").FieldError[]} [errors]
 */
export function showErrors(summary, errors = []) {
  setText("summary", summary);
  for (const { field, detail } of errors) {
    const control = document.getElementById(`field-${field}`);
    if (control) {
      control.setAttribute("aria-invalid", "true");
      setText(`${control.id}-error`, detail);
    } else {
      setText("summary", detail);
    }
  }
  element("summary").hidden = false;
  (firstWrongField() || element("summary")).focus();
}

/** @param {(control: HTMLElement) => void} listener */
export function onEdit(listener) {
  on("input", "#answers [name]", listener);
  // Old browsers tell of a choice or a tick only by "change", which a text field also sends when it is merely left.
  on("change", "#answers select, #answers [type=checkbox]", listener);
}

onEdit((control) => {
  if (!control.hasAttribute("aria-invalid")) return;
  clearError(control);
  if (!firstWrongField()) element("summary").hidden = true;
});
