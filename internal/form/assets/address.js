// Keeps the address bar true to what the page shows, and changes the page's language
// without leaving it: the answers are then never stored, and a place in line is kept.

import { fetchWithin } from "../../page/assets/network.js";
import { settings } from "./dom.js";

export const LANGUAGE_LINKS = "nav a[data-weir]";

const TIMEOUT_SECONDS = 20;
const formAddress = location.href;

/** What another page that runs this script can replace. */
export const hooks = {
  /** @returns {RequestInit} */
  translationRequest: () => ({}),
};

/**
 * @param {string} language
 * @param {string} [reference] for its receipt instead of the form
 */
function addressOf(language, reference) {
  const { exported, receipts } = settings();
  if (exported) return new URL(`${language}.html${reference ? `#${reference}` : ""}`, formAddress).href;
  const url = new URL(reference ? receipts + reference : formAddress, formAddress);
  url.searchParams.set("lang", language);
  return url.href;
}

/**
 * Replaces the tab's entry and adds none, so that Back finds nothing of the last person.
 * @param {string} reference empty for the form
 */
export function showAddress(reference) {
  history.replaceState(null, "", addressOf(document.documentElement.lang, reference));
  document.querySelectorAll(LANGUAGE_LINKS).forEach((link) => {
    link.setAttribute("href", addressOf(String(link.getAttribute("lang")), reference));
  });
}

/** Returns the reference in a static page's address, if it has one. */
export function referenceInAddress() {
  return settings().exported && /^#\w{4}-\w{4}-\w{4}$/.test(location.hash) ? location.hash.slice(1) : "";
}

/** A CDN serves one index page to everyone, which this leaves for the browser's language. */
export function negotiateLanguage() {
  const offered = settings().negotiate || [];
  const primary = (/** @type {string} */ tag) => tag.split("-")[0];
  const closest = (/** @type {string} */ tag) =>
    offered.find((code) => code === tag) || offered.find((code) => primary(code) === primary(tag));
  const wanted = navigator.languages.map((tag) => closest(tag.toLowerCase())).find(Boolean);
  if (wanted && wanted !== document.documentElement.lang) location.replace(addressOf(wanted, referenceInAddress()));
}

/**
 * Fetches this page in another language.
 * @param {string} language
 * @returns {Promise<() => void>} puts it in this one's place
 */
export function fetchTranslation(language) {
  const { source } = settings();
  return fetchPage(source ? `${source}?lang=${language}` : addressOf(language), hooks.translationRequest());
}

/**
 * Fetches another page that takes answers.
 * @param {string} url
 * @param {RequestInit} init
 * @returns {Promise<() => void>} puts it in this one's place
 */
export async function fetchPage(url, init) {
  const response = await fetchWithin(TIMEOUT_SECONDS, url, { ...init, headers: { Accept: "text/html" } });
  const fetched = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!fetched.getElementById("answers")) throw new Error("Something else answered.");
  // The parser ran no scripts, so it built what is meant for browsers that have none.
  fetched.querySelectorAll("noscript").forEach((noscript) => noscript.remove());
  return () => {
    document.documentElement.lang = fetched.documentElement.lang;
    document.documentElement.dir = fetched.documentElement.dir;
    document.title = fetched.title;
    document.body.replaceWith(fetched.body);
  };
}
