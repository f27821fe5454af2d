// The part of the form that takes a one-time code. It stays hidden until the
// server asks for one, so that someone who has already registered costs no SMS.

const section = document.getElementById("verify");
const input = /** @type {HTMLInputElement} */ (document.getElementById("field-sms_code"));
const notice = /** @type {HTMLElement} */ (document.getElementById("code-notice"));

/**
 * Shows the code's field, under a word on what was sent.
 * @param {string} detail
 */
export function showCodeField(detail) {
  if (!section) return;
  section.hidden = false;
  notice.textContent = detail;
  input.focus();
}

export function hideCodeField() {
  if (section) section.hidden = true;
}

// Sending the form without a code asks for another.
if (section) {
  /** @type {HTMLElement} */ (document.getElementById("resend")).addEventListener("click", () => {
    input.value = "";
    /** @type {HTMLElement} */ (document.getElementById("submit")).click();
  });
}
