import { call, hasToken, keepToken, learnCalls, Refusal } from "./api.js";
import { h, toast } from "./dom.js";
import { tabsFor } from "./tabs.js";

/** @import {Features, Overview, Page, Point} from "./api.js" */

const historyMillis = 10 * 60 * 1000;
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = /** @type {HTMLElement} */ (document.querySelector("nav"));
const health = /** @type {HTMLElement} */ (document.getElementById("health"));
const signIn = /** @type {HTMLFormElement} */ (document.getElementById("sign-in"));

/** @type {Map<string, Page>} */
const pages = new Map();
/** @type {Point[]} */
let points = [];
/** @type {Overview | undefined} */
let latest;

/** @param {Features} features */
function build(features) {
  for (const [name, page] of tabsFor(features)) {
    pages.set(name, page);
    page.element.classList.add("page");
    main.append(page.element);
    nav.append(h("a", { href: "#" + name.toLowerCase() }, name));
  }
}

function showPage() {
  const names = [...pages.keys()];
  const current = names.find((name) => "#" + name.toLowerCase() === location.hash) ?? names[0];
  for (const link of nav.children) link.ariaCurrent = link.textContent === current ? "page" : null;
  for (const [name, page] of pages) page.element.hidden = name !== current || !hasToken();
  if (!latest || !hasToken()) return;
  // A slow database must not hold up the charts, so this is not awaited.
  Promise.resolve(pages.get(current)?.update(latest)).catch((error) => toast("Some figures are missing: " + error.message));
}

/** @param {Overview} overview */
function showHealth({ nodes }) {
  const live = nodes.filter((node) => !node.silent);
  /** @type {[string, boolean][]} */
  const states = [[live.length === nodes.length ? `${live.length} node${live.length === 1 ? "" : "s"}` : `${live.length} of ${nodes.length} nodes`, live.length === nodes.length]];
  for (const [name, prefix] of [["Upstream", "upstream_up"], ["Redis", "redis_up"], ["Database", "database_up"], ["Line", "room_up"]]) {
    const values = live.flatMap((node) => Object.entries(node.gauges).filter(([series]) => series.startsWith(prefix)).map(([, value]) => value));
    if (values.length) states.push(values.includes(0) ? [`${name} ${values.includes(1) ? "partly " : ""}down`, false] : [name, true]);
  }
  health.replaceChildren(...states.map(([text, well]) => h("li", { className: well ? "good" : "bad" }, text)));
}

async function refresh() {
  try {
    /** @type {Overview} */
    const overview = await call("GET", "overview?after=" + (points[points.length - 1]?.at ?? 0), undefined, AbortSignal.timeout(5000));
    points = points.concat(overview.points).filter((point, _, all) => point.at > all[all.length - 1].at - historyMillis);
    latest = { ...overview, points };
    if (!pages.size) {
      await learnCalls();
      build(overview.features);
    }
    main.classList.remove("stale");
    showHealth(overview);
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) {
      keepToken("");
      toast("That token is not right.");
    } else {
      main.classList.add("stale");
      health.replaceChildren(h("li", { className: "bad" }, "No answer from Weir; trying again"));
      return;
    }
  }
  showPage();
}

async function poll() {
  if (hasToken() && !document.hidden) await refresh();
  signIn.hidden = hasToken();
  setTimeout(poll, hasToken() ? 1000 : 100);
}

function readAddress() {
  // A fragment is never sent to a server, so a link can carry the token.
  const [, token] = location.hash.split("#token=");
  if (token) {
    keepToken(decodeURIComponent(token));
    history.replaceState(null, "", location.pathname);
  }
  showPage();
}

signIn.onsubmit = (event) => {
  event.preventDefault();
  keepToken(String(new FormData(signIn).get("token")));
  signIn.reset();
};
addEventListener("hashchange", readAddress);
readAddress();
poll();
