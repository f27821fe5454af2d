// Waits for a turn. The syntax is that of 2018, for old phones.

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
 * @property {number} [line] present once there is a ticket
 * @property {number | null} [place]
 * @property {number | null} [first_position]
 *
 * @typedef {object} Status The document that is the same for everyone.
 * @property {string} state
 * @property {number} line
 * @property {number} serving
 * @property {number} called
 * @property {{now: number, free: number, later: number}} speed
 *
 * @typedef {(url: string, init: RequestInit) => Promise<Response>} Send
 */

// From this far back, the shared document says all there is to know.
const FAR = 500;
// Within this many seconds of their turn, visitors ask for themselves.
const NEAR = 15;

/**
 * Timers stop while a phone sleeps, so waking also looks at the clock.
 * @param {number} seconds
 * @returns {Promise<void>}
 */
function sleep(seconds) {
  const due = Date.now() + 1000 * seconds;
  return new Promise((resolve) => {
    const wake = () => {
      document.removeEventListener("visibilitychange", wakeIfDue);
      resolve();
    };
    const wakeIfDue = () => Date.now() >= due && wake();
    document.addEventListener("visibilitychange", wakeIfDue);
    setTimeout(wake, 1000 * seconds);
  });
}

/**
 * @param {Send} send
 * @param {string} url
 * @param {Record<string, string>} headers
 */
async function getJSON(send, url, headers) {
  const abort = new AbortController();
  setTimeout(() => abort.abort(), 20000);
  return (await send(url, { headers, signal: abort.signal })).json();
}

/**
 * @param {string} url
 * @param {Standing} last
 * @returns {Promise<Standing | undefined>}
 */
async function estimate(url, last) {
  // Only a reply has a title: the first poll checks that the ticket comes back.
  if (!last.title || last.state !== "waiting" || !last.place || Number(last.position) < 2 * FAR) return;
  if (Number(last.wait_seconds) - Number(last.poll_seconds) <= NEAR) return;
  /** @type {Status} */
  const { state, line, serving, called, speed } = await getJSON(fetch, url, {});
  if (state !== "waiting" || line !== last.line || last.place < called + FAR) return;
  const position = last.place - serving;
  const wait = Math.max(position / speed.now, (position - speed.free) / speed.later);
  const poll = Math.min(0.85 * wait, Math.sqrt(position) / 2.5) * (0.9 + Math.random() / 5);
  return { ...last, position, wait_seconds: Math.ceil(wait), poll_seconds: Math.max(poll, 2) };
}

/**
 * Polls until the visitor is inside, or never will be.
 * @param {Standing} standing
 * @param {(standing: Standing) => void} onWait
 * @param {string} origin
 * @param {Send} send
 */
export async function awaitTurn(standing, onWait, origin = "", send = fetch) {
  const url = `${origin}/_weir/rooms/${standing.room}`;
  let pause = navigator.cookieEnabled || standing.booked ? standing.poll_seconds : 0;
  onWait(standing);
  while (!["inside", "closed", "cookies"].includes(standing.state)) {
    await sleep(pause || 0);
    if (standing.booked) return { ...standing, state: "inside" };
    try {
      /** @type {Record<string, string>} */
      const headers = { "Accept-Language": document.documentElement.lang };
      if (standing.state === "challenge") {
        const { solve } = await import("../../challenge/assets/solve.js");
        headers["Weir-Solution"] = await solve(document.querySelector("main") || document.body, origin);
      }
      /** @type {Standing} */
      const next = (await estimate(url, standing)) || (await getJSON(send, `${url}/turn${"line" in standing ? "?ticket=1" : ""}`, headers));
      if (!next.room) throw new Error("Something else answered.");
      pause = next.poll_seconds || 1;
      onWait((standing = next));
    } catch (error) {
      pause = Math.max(Number(standing.poll_seconds) / 2, 3) * (1 + Math.random());
    }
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
function withTicket(address) {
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
    const response = await fetch(url, { ...init, headers });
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
 * @returns {Promise<Response>} the room's own reply only if it has closed
 */
export async function fetchInTurn(url, init = {}, onWait = () => {}) {
  const address = new URL(url, location.href);
  const send = withTicket(address);
  for (;;) {
    const response = await send(url, typeof init === "function" ? await init() : init);
    if (response.headers.get("Content-Type") !== "application/problem+json") return response;
    const standing = await response.clone().json();
    if (standing.code !== "room" || standing.state === "closed") return response;
    if ((await awaitTurn(standing, onWait, address.origin, send)).state === "cookies") return response;
  }
}
