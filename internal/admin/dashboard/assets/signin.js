import { call, dropSession, Refusal, startSession } from "./api.js";
import { button, h } from "./dom.js";

/** @import {Person} from "./api.js" */

const signInForm = /** @type {HTMLFormElement} */ (document.getElementById("sign-in"));
const notice = /** @type {HTMLElement} */ (document.getElementById("sign-in-notice"));
const account = /** @type {HTMLElement} */ (document.getElementById("account"));

/** Drops what a chat or a word processor wraps a token in: curly quotes, spaces and invisible marks. @param {string} text */
const unwrap = (text) => text.replace(/[\p{Cc}\p{Cf}]/gu, "").replace(/^[\s\p{Pi}\p{Pf}„]+|[\s\p{Pi}\p{Pf}]+$/gu, "");

/** Forgets the session. The reload leaves nothing of what was shown for the next person. @param {string} reason */
export function leave(reason) {
  dropSession();
  sessionStorage.setItem("notice", reason);
  location.reload();
}

/** @param {string} reason */
function showForm(reason) {
  notice.textContent = reason;
  signInForm.hidden = false;
  signInForm.querySelector("input")?.focus();
}

/** Exchanges a token for a session, which is all that the tab keeps. @param {string} typed */
async function signIn(typed) {
  try {
    await startSession(unwrap(typed));
    signInForm.hidden = true;
    return true;
  } catch (error) {
    dropSession();
    const isWrong = error instanceof Refusal && error.status < 500;
    showForm(isWrong ? "That token is not right." : "Signing in failed: " + /** @type {Error} */ (error).message);
    return false;
  }
}

/** A fragment is never sent to a server, so a link can carry the token. */
function takeLinkedToken() {
  const [, token] = location.hash.split("#token=");
  if (!token) return "";
  history.replaceState(null, "", location.pathname);
  try {
    return decodeURIComponent(token);
  } catch {
    return token; // its "%" is part of it
  }
}

/** Resolves once this tab has a session. @param {boolean} hasOne @returns {Promise<void>} */
export function signedIn(hasOne) {
  return new Promise((resolve) => {
    let isOpen = false;
    /** @param {string} token */
    async function enter(token) {
      const isTaken = await signIn(token);
      if (isOpen && isTaken) location.reload();
      else if (isOpen) leave(notice.textContent ?? "");
      else if (isTaken) open();
    }
    function open() {
      isOpen = true;
      resolve();
    }
    signInForm.onsubmit = (event) => {
      event.preventDefault();
      const token = String(new FormData(signInForm).get("token"));
      signInForm.reset();
      enter(token);
    };
    addEventListener("hashchange", () => {
      const token = takeLinkedToken();
      if (token) enter(token);
    });
    const linked = takeLinkedToken();
    if (linked) enter(linked);
    else if (hasOne) open();
    else showForm(sessionStorage.getItem("notice") ?? "");
    sessionStorage.removeItem("notice");
  });
}

/** @param {Person} person */
export function showAccount(person) {
  const signOut = button("Sign out", async () => {
    // Someone who is leaving their desk must not be kept signed in by an outage.
    const isVoid = await call("POST", "sign-out", undefined, AbortSignal.timeout(3000)).then(() => true, () => false);
    leave(isVoid ? "You have signed out." : "You have signed out of this tab, but Weir did not confirm that the session has ended.");
  });
  account.replaceChildren(h("span", {}, h("bdi", {}, person.name), h("span", { className: "quiet" }, ", " + person.role)), signOut);
}
