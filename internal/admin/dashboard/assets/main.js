import { call, hasSession, learnCalls, Refusal } from "./api.js";
import { h } from "./dom.js";
import { leave, showAccount, signedIn } from "./signin.js";
import { tabsFor } from "./tabs.js";

/** @import {Features, Overview, Page, Point} from "./api.js" */

const historyMillis = 10 * 60 * 1000;
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = /** @type {HTMLElement} */ (document.querySelector("nav"));
const health = /** @type {HTMLElement} */ (document.getElementById("health"));
const trouble = /** @type {HTMLElement} */ (document.getElementById("trouble"));

const cutOffNotice = "Redis is away. The figures are this node’s alone, and bans and modes are as it last read them.";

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

/** While there is trouble, no table says that it is empty. @param {string} text */
function showTrouble(text) {
  if (trouble.textContent !== text) trouble.textContent = text;
  main.classList.toggle("troubled", text !== "");
}

function currentName() {
  const names = [...pages.keys()];
  return names.find((name) => "#" + name.toLowerCase() === location.hash) ?? names[0];
}

async function showPage() {
  const current = currentName();
  for (const link of nav.children) link.ariaCurrent = link.textContent === current ? "page" : null;
  for (const [name, page] of pages) page.element.hidden = name !== current;
  if (!latest) return;
  const notices = latest.cut_off ? [cutOffNotice] : [];
  if (latest.cut_off && !trouble.textContent) showTrouble(cutOffNotice);
  try {
    await pages.get(current)?.update(latest);
  } catch (error) {
    notices.push("Some of this page cannot be read, so it may be out of date: " + /** @type {Error} */ (error).message);
  }
  if (current === currentName()) showTrouble(notices.join(" "));
}

/** @param {Overview} overview @returns {[string, boolean]} */
function fleetState({ nodes, cut_off }) {
  const live = nodes.filter((node) => !node.silent).length;
  if (cut_off) return ["Other nodes unknown", false];
  if (live < nodes.length) return [`${live} of ${nodes.length} nodes`, false];
  return [live === 1 ? "1 node" : `${live} nodes`, true];
}

/** @param {Overview} overview */
function showHealth(overview) {
  const live = overview.nodes.filter((node) => !node.silent);
  const states = [fleetState(overview)];
  for (const [name, prefix] of [["Upstream", "upstream_up"], ["Redis", "redis_up"], ["Database", "database_up"], ["Line", "room_up"]]) {
    const values = live.flatMap((node) => Object.entries(node.gauges).filter(([series]) => series.startsWith(prefix)).map(([, value]) => value));
    if (name === "Redis" && overview.cut_off) states.push(["Redis down", false]);
    else if (values.length) states.push(values.includes(0) ? [`${name} ${values.includes(1) ? "partly " : ""}down`, false] : [name, true]);
  }
  health.replaceChildren(...states.map(([text, well]) => h("li", { className: well ? "good" : "bad" }, text)));
}

async function refresh() {
  try {
    /** @type {Overview} */
    const overview = await call("GET", "overview?after=" + (points[points.length - 1]?.at ?? 0), undefined, AbortSignal.timeout(5000));
    points = points.concat(overview.points).filter((point, _, all) => point.at > all[all.length - 1].at - historyMillis);
    if (!pages.size) {
      await learnCalls();
      showAccount(await call("GET", "me"));
      build(overview.features);
    }
    latest = { ...overview, points };
    main.classList.remove("stale");
    showHealth(overview);
    showPage(); // not awaited: a slow database must not hold up the charts
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) return leave("Your token has been revoked or replaced, or your session has ended.");
    main.classList.add("stale");
    health.replaceChildren(h("li", { className: "bad" }, error instanceof Refusal ? error.message : "No answer from Weir; trying again"));
  }
}

async function poll() {
  if (hasSession() && !document.hidden) await refresh();
  setTimeout(poll, 1000);
}

addEventListener("hashchange", showPage);
signedIn(hasSession()).then(poll);
