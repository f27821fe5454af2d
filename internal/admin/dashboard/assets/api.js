/**
 * @typedef {{at: number, rates: Record<string, number>, gauges: Record<string, number>}} Point
 * @typedef {{name: string, version: string, silent: boolean, gauges: Record<string, number>}} FleetNode
 * @typedef {{name: string, allows: string, key: string, shadow: boolean, overridden: boolean, clients: number, near: number, over: number}} Rule
 * @typedef {{id: string, rule: string, client: string, handle: string, per_second: number, refused_per_second: number}} Heavy
 * @typedef {{id: string, rule?: string, client: string, until: string}} Ban
 * @typedef {{name: string, unique?: string, draw?: boolean}} Form
 * @typedef {{upstream: boolean, rooms: string[], forms: Form[], demo: boolean}} Features
 * @typedef {{features: Features, nodes: FleetNode[], points: Point[], rules: Rule[], heavy: Heavy[], bans: Ban[], cut_off: boolean}} Overview
 * @typedef {{name: string, role: string}} Person
 *
 * A Page is one section of the dashboard. It is updated each second while it shows.
 * @typedef {{element: HTMLElement, update: (overview: Overview) => void | Promise<void>}} Page
 */

export class Refusal extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** The tab keeps the session and never the token. Both travel only in a header. @param {string} token */
export async function startSession(token) {
  const response = await send("POST", "sign-in", undefined, AbortSignal.timeout(20000), token);
  sessionStorage.setItem("session", (await response.json()).session);
}

export function dropSession() {
  sessionStorage.removeItem("session");
}

export function hasSession() {
  return Boolean(sessionStorage.getItem("session"));
}

/** @param {string} method @param {string} path @param {object | undefined} body @param {AbortSignal} signal */
async function send(method, path, body, signal, credential = sessionStorage.getItem("session") ?? "") {
  // A header holds bytes, and fetch refuses any character that is not one.
  const token = String.fromCharCode(...new TextEncoder().encode(credential));
  const response = await fetch("api/" + path, {
    method,
    signal,
    headers: { Authorization: "Bearer " + token, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw new Refusal(response.status, problem.detail ?? `Weir answered ${response.status}.`);
  }
  return response;
}

/**
 * @template Reply
 * @param {string} method
 * @param {string} path Under api/. It is relative, so the page works behind a proxy's prefix.
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Reply>}
 */
export async function call(method, path, body, signal = AbortSignal.timeout(20000)) {
  return (await send(method, path, body, signal)).json();
}

/** Saves a reply as a file. @param {string} path @param {string} name */
export async function download(path, name) {
  const response = await send("GET", path, undefined, AbortSignal.timeout(600000));
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** @type {Set<string>} */
let allowed = new Set();

/** Asks which calls this node has and this person may use. */
export async function learnCalls() {
  allowed = new Set(/** @type {string[]} */ (await call("GET", "calls")));
}

/** Says whether to offer a control. @param {string} pattern As in Go: "POST /api/rooms/{room}/pause". */
export function may(pattern) {
  return allowed.has(pattern);
}

/** Adds up the series whose names pass a test. @param {Record<string, number>} values @param {(series: string) => boolean} wanted */
export function sum(values, wanted) {
  return Object.entries(values).reduce((total, [series, value]) => (wanted(series) ? total + value : total), 0);
}

/**
 * Returns a function that does slow work at most once in so many seconds, unless forced, and less often if it takes long.
 * Once the work has failed, the function fails until the work succeeds: what was last shown is out of date.
 * @param {number} seconds @param {() => Promise<void>} work
 */
export function atMostEvery(seconds, work) {
  let due = 0;
  /** @type {unknown} */
  let failure;
  return async (force = false) => {
    if (force || Date.now() >= due) {
      const start = Date.now();
      due = start + seconds * 1000;
      failure = await work().then(() => undefined, (error) => error);
      if (failure) throw failure;
      // Counting millions of rows takes seconds: leave the database 49 parts in 50.
      due = Math.max(due, start + Math.min(50 * (Date.now() - start), 300_000));
    }
    if (failure) throw failure;
  };
}

/** Smooths a rate over the last five seconds. @param {Point[]} points @param {(point: Point) => number} read */
export function lately(points, read) {
  const recent = points.slice(-5);
  return recent.reduce((total, point) => total + read(point), 0) / Math.max(recent.length, 1);
}
