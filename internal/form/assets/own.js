// The pages on which people open, correct and withdraw their own registration. They run the form's
// script. The answers take the place of the page that asked for the proof, so no history holds them.

import "../../page/assets/once.js";
import { fetchWithin } from "../../page/assets/network.js";
import { fetchPage, hooks as addressHooks } from "./address.js";
import * as answers from "./answers.js";
import { element, inPageLanguage, on, settings, setText } from "./dom.js";
import { forgetVisitor, hooks, openReceipt } from "./form.js";
import { showProgress } from "./progress.js";
import { explain, readReply, troubleOf } from "./reply.js";
import { followRules } from "./rules.js";
import { withRetries } from "./send.js";

const TIMEOUT_SECONDS = 20;

/** Stands for the proof that was given, until the answers leave the screen. */
let access = "";

/** @returns {RequestInit} */
const withAccess = () => ({ method: "POST", body: new URLSearchParams({ _access: access }) });

function forgetAccess() {
  access = "";
  if (!document.getElementById("own")) return;
  // An emptied field still has the value that it came with.
  document.querySelectorAll("#own, #place, #answers > .field").forEach((part) => part.remove());
}

addressHooks.translationRequest = () => (access ? withAccess() : {});

hooks.onReceipt = async (reply) => {
  if (!reply.access) {
    forgetAccess();
    return openReceipt(reply);
  }
  access = reply.access;
  forgetVisitor();
  answers.setLocked(true);
  showProgress("sending");
  // A code works once, so this must not give up on a bad connection.
  const swap = await withRetries(() => fetchPage(inPageLanguage(String(settings().answers)), withAccess()));
  forgetVisitor();
  if (!access) return;
  swap();
  followRules();
  scrollTo(0, 0);
  element("title").focus();
};

on("submit", "#withdraw, #accept, #decline", async (form, event) => {
  event.preventDefault();
  const button = /** @type {HTMLButtonElement} */ (element(`${form.id}-submit`));
  button.disabled = true;
  const reply = await fetchWithin(TIMEOUT_SECONDS, String(form.getAttribute("action")), withAccess())
    .then(readReply)
    .catch(() => undefined);
  button.disabled = false;
  if (reply && reply.reference) void hooks.onReceipt(reply);
  else if (button.isConnected) setText(`${form.id}-error`, reply ? explain(reply) : troubleOf());
});

// Leaving takes the page out of the tab's history, so that Back does not show it to the next person.
on("click", "#another, #back, #other-way, #decline-by-code, #withdraw-by-code", (link, event) => {
  event.preventDefault();
  location.replace(/** @type {HTMLAnchorElement} */ (link).href);
});
addEventListener("pagehide", forgetAccess);
addEventListener("pageshow", (event) => event.persisted && location.replace(location.href));

access = answers.readAnswers()._access || "";
