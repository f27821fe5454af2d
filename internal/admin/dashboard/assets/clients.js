import { call } from "./api.js";
import { badge, button, card, dateAndTime, form, h, labelled, number, quiet, row, setOptions, span, Table } from "./dom.js";

/**
 * @import {Page} from "./api.js"
 * @typedef {{rule: string, client?: string, handle?: string}} Who
 * @typedef {{banned_as?: string, banned_until?: string}} Status
 * @typedef {Status & {client: string, key: string, handle: string, plan?: string, verdict: string, limit: number, remaining: number, reset_seconds: number, retry_after_seconds: number}} Standing
 */

/** The name under which every request is counted by address. */
const allRequests = "_weir";

/** @param {Status} status */
const bannedAs = ({ banned_as, banned_until }) => `as ${banned_as}, ${banned_until ? "until " + dateAndTime(banned_until) : "by the deny list in weir.yaml"}`;

/** @param {Standing} standing */
function nextRequest(standing) {
  switch (standing.verdict) {
    case "banned":
      return h("span", {}, badge("banned", "bad"), h("small", {}, bannedAs(standing)));
    case "refused":
      return badge("refused for " + span(standing.retry_after_seconds), "bad");
    case "would_refuse":
      return h("span", {}, badge("passes", "other"), h("small", {}, "over the limit, but the rule is in shadow"));
    case "exempt":
      return h("span", {}, badge("passes", "good"), h("small", {}, "on the allow list"));
    default:
      return badge("passes", "good");
  }
}

/** @param {string} client */
function banQuestion(client) {
  const bits = /^[\d.]+\/(\d+)$/.exec(client)?.[1];
  const size = bits && Number(bits) < 32 ? ` That is ${number(2 ** (32 - Number(bits)))} addresses.` : "";
  return `Ban ${client}?${size} Everyone behind it will get 403.`;
}

/** @returns {Page} */
export function clientsPage() {
  const heavy = new Table(["Client", "Rule", "Requests/s", "Refused/s", ""], "No client has sent more than one request in the last five seconds.");
  const bans = new Table(["Client", "Where", "Until", ""], "Nobody is banned.");
  const standings = new Table(["Client", "Plan", "Next request", "Remaining", "Whole again in", ""], "");
  const rule = h("select", { required: true });
  const client = h("input", { required: true, autocomplete: "off", spellcheck: false });
  const length = h("select", {}, ...["10m", "1h", "1d", "7d", "30d"].map((value) => h("option", { selected: value === "1h" }, value)));
  const address = h("input", { required: true, placeholder: "198.51.100.0/24", autocomplete: "off" });

  /** @param {Who} who */
  async function ban(who) {
    /** @type {{client: string, until: string, kept?: boolean}} */
    const made = await call("POST", "bans", { ...who, for: length.value });
    await dropVerdict();
    if (made.kept) return `${made.client} already has a longer ban, until ${dateAndTime(made.until)}. To shorten it, lift it first.`;
    return `${made.client} is banned for ${length.value} on every node.`;
  }

  /** @param {Who} who @param {string} name */
  const banButton = (who, name) => button("Ban", () => ban(who), banQuestion(name));

  async function banAddress() {
    const typed = address.value.trim();
    if (confirm(banQuestion(typed))) return ban({ rule: "", client: typed });
  }

  /** @param {import("./api.js").Ban} lifted */
  async function lift(lifted) {
    /** @type {Status} */
    const status = await call("DELETE", "bans/" + lifted.id);
    await dropVerdict();
    return `The ban on ${lifted.client} is lifted` + (status.banned_as ? `, but it is still banned ${bannedAs(status)}.` : ".");
  }

  /** @type {Who | undefined} */
  let shown;

  /** A verdict must not outlast a change of bans. It is asked again, which is audited, only if its row is in use. */
  async function dropVerdict() {
    const isInUse = standings.element.contains(document.activeElement);
    if (shown && isInUse) await inspect(shown, "lookup");
    else standings.show([]);
  }

  /** @param {Who} who @param {"lookup" | "reset"} action */
  async function inspect(who, action) {
    /** @type {{client: string, standings: Standing[]}} */
    const found = await call("POST", "clients/" + action, who);
    shown = who;
    standings.show(found.standings.map((s) => [JSON.stringify([who, s.key, s.plan]), [
      h("span", {}, s.client, h("small", {}, `${who.rule}, by ${s.key}`)), s.plan ?? "–", nextRequest(s),
      `${number(s.remaining)} of ${number(s.limit)}`, span(s.reset_seconds),
      row(button("Reset", () => reset(who)), banButton({ rule: who.rule, handle: s.handle }, s.client)),
    ]]));
    return found;
  }

  /** @param {Who} who */
  async function lookUp(who) {
    standings.show([]);
    shown = undefined;
    const found = await inspect(who, "lookup");
    standings.element.scrollIntoView({ block: "nearest" });
    return found.standings.length ? "" : `${found.client} has no limit under this rule.`;
  }

  /** @param {Who} who */
  async function reset(who) {
    const found = await inspect(who, "reset");
    const barred = found.standings.find((s) => s.banned_as);
    return `${found.client} has a full allowance again` + (barred ? `, but is still banned ${bannedAs(barred)}.` : ".");
  }

  return {
    element: h("div", {},
      card("Look up a client", [], form("Look up", () => lookUp({ rule: rule.value, client: client.value }), labelled("Rule", rule), labelled("Address or key", client)), standings.element),
      card("Bans", [labelled("New bans last", length)], bans.element, form("Ban", banAddress, labelled("Address or range", address))),
      card("Heaviest clients", [], heavy.element, quiet("Over the last five seconds, on all nodes. The figures err on the low side.")),
    ),
    update(overview) {
      setOptions(rule, overview.rules.map(({ name }) => name));
      heavy.show(overview.heavy.map((c) => {
        const who = { rule: c.rule, handle: c.handle };
        const isTotal = c.rule === allRequests; // which has no counters to look up
        const buttons = row(...(isTotal ? [] : [button("Look up", () => lookUp(who))]), banButton(who, c.client));
        return [c.id, [c.client, isTotal ? "all requests" : c.rule, number(c.per_second), number(c.refused_per_second), buttons]];
      }));
      bans.show(overview.bans.map((b) => [b.id, [b.client, b.rule ?? "everywhere", dateAndTime(b.until), row(button("Lift", () => lift(b)))]]));
    },
  };
}
