// Waits for a turn. The syntax is that of 2018, for old phones.

import { solve } from "../../challenge/assets/solve.js";
import { fetchWithin } from "../../page/assets/network.js";
import { sleep } from "../../page/assets/time.js";

/**
 * @typedef {object} Standing What the room told a visitor.
 * @property {string} room
 * @property {string} state
 * @property {string} [title]
 * @property {string} [detail]
 * @property {number | null} position
 * @property {number | null} wait_seconds
 * @property {number | null} poll_seconds
 * @property {boolean} [booked] they are inside once poll_seconds have passed
 * @property {boolean} [offline] the last poll failed, so the rest may be out of date
 * @property {string} [opens] when the state is early
 * @property {number} [work] what a ticket costs, when the state is challenge
 * @property {number} [line] present once there is a ticket
 * @property {number | null} [place]
 * @property {number} [turn] their place among those whose tickets have come back
 * @property {number | null} [first_position]
 * @property {string} [message] from the operator
 * @property {number} [watch_seconds] how often to read the Status between polls
 *
 * @typedef {object} Status The document that is the same for everyone.
 * @property {string} state
 * @property {number} line
 * @property {number} serving
 * @property {number} called
 * @property {number} turn
 * @property {number} near
 * @property {{now: number, free: number, later: number}} speed
 * @property {number} watch_seconds
 * @property {Record<string, string>} [message] by language
 * @property {Record<string, {title: string, detail: string}>} [ending] by language, once the line has ended
 *
 * @typedef {(url: string, init: RequestInit) => Promise<Response>} Send
 */

// From this far back, the shared document says all there is to know.
const FAR = 500;
// Within this many seconds of their turn, visitors ask for themselves.
const NEAR = 15;
// A request that takes longer than this has failed.
const POLL_SECONDS = 20;
const SEND_SECONDS = 30;
const LONGEST_RETRY_SECONDS = 60;
// In these states there is no turn to wait for.
const SETTLED = ["inside", "closed", "sold_out", "cookies", "sign_in"];

/** @type {Send} */
const fetchSoon = (url, init) => fetchWithin(POLL_SECONDS, url, init);

/**
 * Returns a standing with what the status tells everyone: a message, or that the line has ended.
 * @param {Standing} standing
 * @param {Status} status
 * @returns {Standing}
 */
function withNews(standing, { state, line, watch_seconds, message = {}, ending = {} }) {
  const language = document.documentElement.lang.toLowerCase();
  const told = { ...standing, message: message[language] };
  // A line that was reset or lost does not count the crowd that is still watching it, so its interval is too short.
  if (line === standing.line) told.watch_seconds = watch_seconds;
  if (!ending[language]) return told;
  return { ...told, ...ending[language], state, position: null, wait_seconds: null, poll_seconds: null };
}

/**
 * Returns the status, "gone" if the room has been removed, or nothing if it cannot be read in time.
 * @param {string} url
 * @param {number} seconds
 * @returns {Promise<Status | "gone" | undefined>}
 */
async function readStatus(url, seconds) {
  try {
    const response = await fetchWithin(seconds, url, {});
    if (response.status === 404) return "gone";
    return response.ok ? await response.json() : undefined;
  } catch (error) {
    return undefined; // the next poll reports it, if it lasts
  }
}

/**
 * Varies the time between two readings of the status, so that a crowd's do not come together.
 * @param {number} seconds
 */
const varied = (seconds) => seconds * (0.7 + 0.3 * Math.random());

/**
 * Sleeps until the next poll, watching the status meanwhile. It stops early if the line has ended,
 * or has reached this visitor sooner than was thought.
 * @param {number} seconds
 * @param {string} url
 * @param {Standing} standing
 * @param {(standing: Standing) => void} onNews
 */
async function sleepAndWatch(seconds, url, standing, onNews) {
  const due = Date.now() + 1000 * seconds;
  let left = seconds;
  let every = standing.watch_seconds;
  while (every && left > every + 1) {
    const nap = varied(every);
    await sleep(nap);
    const status = await readStatus(url, Math.min(left - nap, POLL_SECONDS));
    // A phone that slept has less left, and a clock that was set back must not add any.
    left = Math.min(left - nap, (due - Date.now()) / 1000);
    if (status === "gone") return;
    if (!status) {
      every *= 2; // news gives way to polls when the server is short of time
      continue;
    }
    standing = withNews(standing, status);
    every = standing.watch_seconds;
    onNews(standing);
    const isCalled = standing.turn && status.line === standing.line && status.called >= Number(standing.place);
    if (isCalled || SETTLED.includes(standing.state)) return;
  }
  await sleep(left);
}

/**
 * @param {string} url
 * @param {Standing} last
 * @returns {Promise<Standing | undefined>}
 */
async function estimate(url, last) {
  // There is no turn until a poll has shown that the ticket comes back.
  if (!last.turn || last.state !== "waiting" || !last.place || Number(last.position) < 2 * FAR) return;
  if (Number(last.wait_seconds) - Number(last.poll_seconds) <= NEAR) return;
  /** @type {Status} */
  const status = await (await fetchSoon(url, {})).json();
  const { state, line, serving, turn, near, speed } = status;
  const ahead = last.turn - turn;
  if (state !== "waiting" || line !== last.line || ahead < near) return;
  const position = last.place - serving;
  const wait = Math.max(ahead / speed.now, (ahead - speed.free) / speed.later);
  const poll = Math.min(0.85 * wait, Math.sqrt(ahead) / 2.5) * (0.9 + Math.random() / 5);
  return { ...withNews(last, status), position, wait_seconds: Math.ceil(wait), poll_seconds: Math.max(poll, 2) };
}

/**
 * Asks the room for this visitor's own standing, paying for a ticket if they must.
 * @param {string} origin
 * @param {Standing} last
 * @param {Send} send
 * @returns {Promise<Standing>}
 */
async function poll(origin, last, send) {
  /** @type {Record<string, string>} */
  const headers = { "Accept-Language": document.documentElement.lang };
  let query = "line" in last ? "?ticket=1" : "";
  if (last.state === "challenge") {
    try {
      headers["Weir-Solution"] = await solve(document.querySelector("main") || document.body, origin, last.work);
    } catch (error) {
      // Only a challenge that comes with a time to ask again can be waited out.
      if (!last.poll_seconds) throw error;
      query = "?unsolved=1";
    }
  }
  const standing = await (await send(`${origin}/_weir/rooms/${last.room}/turn${query}`, { headers })).json();
  if (!standing.room) throw new Error("Something else answered.");
  return standing;
}

/**
 * Returns the seconds until there is more to do.
 * @param {Standing} standing
 */
function pauseAfter({ state, poll_seconds: seconds }) {
  return state === "challenge" ? Math.random() : seconds || 0;
}

/**
 * Sleeps, but no longer than until the device's connection comes back.
 * @param {number} seconds
 */
async function sleepWhileOffline(seconds) {
  let wake = () => {};
  await new Promise((resolve) => {
    wake = () => resolve(undefined);
    window.addEventListener("online", wake);
    sleep(seconds).then(wake);
  });
  window.removeEventListener("online", wake);
}

/**
 * Polls until the visitor is inside, or never will be.
 * @param {Standing} standing
 * @param {(standing: Standing) => void} onWait
 * @param {string} origin
 * @param {Send} send
 */
export async function awaitTurn(standing, onWait, origin = "", send = fetchSoon) {
  // Far back in the line, the next poll can be many minutes away.
  let failed = false;
  const report = () => onWait({ ...standing, offline: failed || !navigator.onLine });
  window.addEventListener("offline", report);
  window.addEventListener("online", report);
  report();
  let pause = navigator.cookieEnabled || standing.booked ? pauseAfter(standing) : 0;
  const statusURL = `${origin}/_weir/rooms/${standing.room}`;
  /** @param {Standing} told */
  const hear = (told) => {
    standing = told;
    report();
  };
  while (!SETTLED.includes(standing.state)) {
    await (failed ? sleepWhileOffline(pause) : sleepAndWatch(pause, statusURL, standing, hear));
    if (SETTLED.includes(standing.state)) break;
    // Going in without a connection would leave this page, and any form that it holds, for an error.
    if (standing.booked && !failed && navigator.onLine) {
      standing = { ...standing, state: "inside" };
      break;
    }
    try {
      const shared = await estimate(statusURL, standing);
      standing = shared || (await poll(origin, standing, send));
      failed = false;
      pause = pauseAfter(standing) || 1;
    } catch (error) {
      failed = true;
      pause = Math.min(Math.max(Number(standing.poll_seconds) / 2, 3), LONGEST_RETRY_SECONDS) * (1 + Math.random());
    }
    report();
  }
  window.removeEventListener("offline", report);
  window.removeEventListener("online", report);
  return standing;
}

/**
 * Watches a room that is sold out, and returns a ticket holder's standing once it no longer is.
 * @param {Standing} standing
 * @param {(standing: Standing) => void} onNews
 */
export async function awaitReopening(standing, onNews) {
  while (standing.state === "sold_out") {
    await sleep(varied(2 * Number(standing.watch_seconds)));
    const status = await readStatus(`/_weir/rooms/${standing.room}`, POLL_SECONDS);
    if (!status) continue;
    if (status !== "gone") {
      standing = withNews(standing, status);
      onNews(standing);
      if (status.state === "sold_out") continue;
      // The front comes back first, at the pace of a line's ordinary polls.
      await sleep(Math.sqrt(Math.max(Number(standing.place) - status.serving, 0)) / 2.5);
    }
    const last = standing;
    standing = await poll("", last, fetchSoon).catch(() => last);
  }
  return standing;
}

/** @type {Map<string, string>} */
const tickets = new Map();

/**
 * Returns a fetch that carries one address's ticket in a header, since another
 * origin's cookies may be blocked.
 * @param {URL} address
 * @returns {Send}
 */
export function withTicket(address) {
  const key = `weir ticket ${address.origin}${address.pathname}`;
  /** @param {(storage: Storage) => string | null | void} use */
  const stored = (use) => {
    try {
      return use(localStorage);
    } catch (error) {
      return null; // storage is blocked, so the ticket lasts as long as the page
    }
  };
  return async (url, init) => {
    const headers = new Headers(init.headers);
    const held = tickets.get(key) || stored((storage) => storage.getItem(key));
    if (held) headers.set("Weir-Ticket", held);
    const response = await fetchWithin(SEND_SECONDS, url, { ...init, headers });
    const given = response.headers.get("Weir-Ticket");
    if (given) {
      tickets.set(key, given);
      stored((storage) => storage.setItem(key, given));
    }
    return response;
  };
}

/**
 * Is fetch, except that it waits in line if it must, and then sends again.
 * @param {string} url
 * @param {RequestInit | (() => Promise<RequestInit>)} init a function is called for each send
 * @param {(standing: Standing) => void} onWait
 * @returns {Promise<Response>} the room's own reply only if waiting will not help
 */
export async function fetchInTurn(url, init = {}, onWait = () => {}) {
  const address = new URL(url, location.href);
  const send = withTicket(address);
  for (;;) {
    const response = await send(url, typeof init === "function" ? await init() : init);
    if (response.headers.get("Content-Type") !== "application/problem+json") return response;
    const standing = await response.clone().json();
    if (standing.code !== "room") return response;
    const last = await awaitTurn(standing, onWait, address.origin, send);
    if (last.state === "inside") continue;
    return new Response(JSON.stringify(last), { status: 403, headers: { "Content-Type": "application/problem+json" } });
  }
}
