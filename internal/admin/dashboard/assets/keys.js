import { atMostEvery, call, download, may } from "./api.js";
import { badge, button, card, form, h, keepFocus, labelled, number, quiet, row, Table } from "./dom.js";

/**
 * @import {Page} from "./api.js"
 * @typedef {{id: string, account: string, plan: string, label: string, state: string, created: string, expires?: string}} Key
 * @typedef {{name: string, plan: string, rates: Record<string, string>, unlimited: boolean, keys: number}} Account
 * @typedef {{plans: string[], limits: string[]}} Offer
 * @typedef {{day: string, account: string, requests: number, spent: Record<string, number>}} Use
 */

/** @param {string} at */
const day = (at) => new Date(at).toLocaleDateString("en-GB", { day: "numeric", month: "short", year: "numeric" });

/** @param {string} [value] */
const textInput = (value = "") => h("input", { value, autocomplete: "off", spellcheck: false, maxLength: 100 });

/** Any name will do as a plan if no limit has plans. @param {Offer} offer @param {string} chosen @param {string} blank */
function planControl(offer, chosen, blank) {
  if (offer.plans.length === 0) return textInput(chosen);
  const plans = new Set(["", ...offer.plans, chosen]);
  return h("select", {}, ...[...plans].map((value) => h("option", { value, selected: value === chosen }, value || blank)));
}

/** @param {Account} account */
function ownTerms(account) {
  if (account.unlimited) return "no limit";
  return Object.entries(account.rates).map(([limit, rate]) => `${limit}: ${rate}`).join(", ") || "–";
}

/** @param {(account: string) => Promise<void>} onIssued */
function issueCard(onIssued) {
  const account = Object.assign(textInput(), { required: true });
  /** @type {HTMLInputElement | HTMLSelectElement} */
  let plan = textInput();
  let plans = "";
  const label = textInput();
  const lifetimes = [["", "never"], ["1d", "in a day"], ["30d", "in 30 days"], ["90d", "in 90 days"], ["1y", "in a year"]];
  const lifetime = h("select", {}, ...lifetimes.map(([value, text]) => h("option", { value }, text)));
  const secret = h("input", { readOnly: true, size: 36, onfocus: () => secret.select() });
  const hide = async () => {
    secret.value = "";
    keepFocus(shown, () => (shown.hidden = true));
  };
  const shown = h("div", { hidden: true }, row(labelled("The new key. Copy it now: it cannot be shown again", secret), button("Hide", hide)));

  async function issue() {
    /** @type {Key & {key: string}} */
    const issued = await call("POST", "keys", { account: account.value.trim(), plan: plan.value, label: label.value, expires_in: lifetime.value });
    secret.value = issued.key;
    shown.hidden = false;
    secret.focus();
    await onIssued(issued.account);
    return `${issued.account} has a new key.`;
  }

  const fields = [labelled("Account", account), labelled("Plan", plan), labelled("Label", label), labelled("Expires", lifetime)];
  const element = card("Issue a key", [], form("Issue", issue, ...fields), shown);
  /** @param {Offer} offer */
  function follow(offer) {
    if (offer.plans.join() === plans) return;
    plans = offer.plans.join();
    const next = planControl(offer, plan.value, "its own, or the default");
    keepFocus(element, () => plan.replaceWith(next));
    plan = next;
  }
  return { element, follow };
}

/** @param {Offer} offer @param {Account} account @param {() => Promise<void>} onSaved */
function termsForm(offer, account, onSaved) {
  const plan = planControl(offer, account.plan, "the default");
  const unlimited = h("input", { type: "checkbox", checked: account.unlimited });
  const rates = offer.limits.map((limit) => ({
    limit,
    input: Object.assign(textInput(account.rates[limit]), { className: "short", placeholder: "the plan's" }),
  }));

  async function save() {
    const own = rates.filter(({ input }) => input.value.trim()).map(({ limit, input }) => [limit, input.value.trim()]);
    const edit = { plan: plan.value, unlimited: unlimited.checked, rates: Object.fromEntries(own) };
    await call("PATCH", "accounts/" + encodeURIComponent(account.name), edit);
    await onSaved();
    return `${account.name} is changed on every node.`;
  }

  return form("Save", save, labelled("Plan", plan), ...rates.map(({ limit, input }) => labelled("Own rate under " + limit, input)),
    h("label", { className: "switch" }, unlimited, "No limit"));
}

/** One account: its terms, its keys and this month's use. @param {() => Promise<void>} onChanged */
function accountCard(onChanged) {
  const keys = new Table(["Key", "State", "Issued", "Expires", ""], "It has no key.");
  const use = new Table(["Day (UTC)", "Requests", "Spent"], "It has sent no request this month.");
  const terms = h("div");
  const older = button("Older keys", () => showKeys(next));
  const element = card("Account", [], terms, keys.element, row(older));
  if (may("GET /api/usage")) element.append(row(button("Show this month's use", showUse)), use.element);
  element.hidden = true;
  let name = "";
  let next = 0;

  /** @param {Key} key @param {number} page */
  function revokeButton(key, page) {
    if (key.state !== "active" || !may("DELETE /api/keys/{key}")) return "";
    const revoke = async () => {
      await call("DELETE", "keys/" + key.id);
      await showKeys(page);
      /** @type {import("./api.js").Overview} */
      const { nodes } = await call("GET", "overview?after=" + Date.now());
      const silent = nodes.filter((node) => node.silent).map((node) => node.name);
      if (silent.length === 0) return `The key ${key.id} is revoked on every node.`;
      return `The key ${key.id} is revoked, but may still work on ${silent.join(", ")} until Redis is reached from there.`;
    };
    return row(button("Revoke", revoke, `Revoke the key ${key.label || key.id} of ${key.account}? This cannot be undone.`));
  }

  /** @param {number} after */
  async function showKeys(after) {
    /** @type {{keys: Key[], next?: number}} */
    const page = await call("GET", "keys?" + new URLSearchParams({ account: name, after: String(after) }));
    next = page.next ?? 0;
    keepFocus(element, () => (older.hidden = next === 0));
    keys.show(page.keys.map((key) => [key.id, [
      h("span", {}, h("code", {}, key.id), h("small", {}, key.label)), badge(key.state, key.state === "active" ? "good" : "bad"),
      day(key.created), key.expires ? day(key.expires) : "never", revokeButton(key, after),
    ]]));
  }

  async function showUse() {
    /** @type {{usage: Use[]}} */
    const { usage } = await call("GET", "usage?" + new URLSearchParams({ account: name }));
    const spent = (/** @type {Use} */ u) => Object.entries(u.spent).map(([limit, amount]) => `${limit}: ${number(amount)}`).join(", ");
    use.show(usage.map((u) => [u.day, [u.day, number(u.requests), spent(u)]])).element.hidden = false;
  }

  /** @param {string} wanted */
  async function open(wanted) {
    // Saving replaces all its own rates, so the form must have the limits of the latest reload.
    /** @type {[Account, Offer]} */
    const [account, offer] = await Promise.all([call("GET", "accounts/" + encodeURIComponent(wanted)), call("GET", "plans")]);
    name = account.name;
    element.querySelector("h2")?.replaceChildren("Account " + name);
    terms.replaceChildren(may("PATCH /api/accounts/{account}") ? termsForm(offer, account, onChanged) : "");
    use.element.hidden = true;
    await showKeys(0);
    element.hidden = false;
    element.scrollIntoView({ block: "nearest" });
  }

  return { element, open };
}

function exportCard() {
  const today = new Date().toISOString().slice(0, 10);
  const from = h("input", { type: "date", required: true, value: today.slice(0, 8) + "01" });
  const to = h("input", { type: "date", required: true, value: today });
  const save = () => download(`usage?format=csv&from=${from.value}&to=${to.value}`, `usage-${from.value}-${to.value}.csv`);
  return card("Use by account and day", [], form("Download CSV", save, labelled("From", from), labelled("To", to)), quiet("Days are UTC's."));
}

/** @returns {Page} */
export function keysPage() {
  const accounts = new Table(["Account", "Plan", "Own rates", "Keys issued", ""], "No account was found. One is made with its first key.");
  const search = h("input", { type: "search", autocomplete: "off", spellcheck: false });
  const more = h("p", { className: "quiet", hidden: true }, "These are the newest. Search for the others.");
  const details = accountCard(list);
  const issuing = issueCard(async (name) => void (await Promise.all([list(), details.open(name)])));
  let containing = "";

  async function list() {
    /** @type {{accounts: Account[], next?: number}} */
    const page = await call("GET", "accounts?" + new URLSearchParams({ containing }));
    const newest = page.accounts.slice(0, 20);
    more.hidden = newest.length === page.accounts.length;
    accounts.show(newest.map((a) => [a.name, [
      a.name, a.plan || "the default", ownTerms(a), number(a.keys), row(button("Open", () => details.open(a.name))),
    ]]));
  }

  const find = () => {
    containing = search.value.trim();
    return list();
  };
  const element = h("div", {},
    ...(may("POST /api/keys") ? [issuing.element] : []),
    details.element,
    card("Accounts", [], form("Search", find, labelled("Name contains", search)), accounts.element, more),
    ...(may("GET /api/usage") ? [exportCard()] : []),
  );
  const refresh = atMostEvery(5, async () => {
    issuing.follow(await call("GET", "plans"));
    await list();
  });
  return { element, update: () => refresh() };
}
