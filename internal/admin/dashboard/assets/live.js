import { call, lately, may, sum } from "./api.js";
import { Chart } from "./chart.js";
import { badge, button, card, h, labelled, number, pair, quiet, setOptions, stack, Table } from "./dom.js";
import { protectCard } from "./protect.js";
import { roomCards } from "./room.js";
import { workCard } from "./work.js";

/** @import {Features, Page, Point, Rule} from "./api.js" */

/** Returns the rate of some verdicts under some rules. @param {string[]} rules @param {string[]} verdicts */
function decisions(rules, ...verdicts) {
  const wanted = new Set(rules.flatMap((rule) => verdicts.map((verdict) => `limit_decisions_total:${rule}:${verdict}`)));
  return (/** @type {Point} */ point) => sum(point.rates, (series) => wanted.has(series));
}

/** @param {Rule} rule */
function modeButton(rule) {
  const action = async () => {
    await call("PUT", `rules/${encodeURIComponent(rule.name)}/mode`, { shadow: !rule.shadow });
    return `${rule.name} is now ${rule.shadow ? "enforced" : "in shadow"} on every node.`;
  };
  return button(rule.shadow ? "Enforce" : "Shadow", action, rule.shadow ? `Enforce ${rule.name}? Clients over it will be refused.` : `Put ${rule.name} in shadow? It will refuse nobody.`);
}

/** @returns {Page} */
function limitsCard() {
  const choice = h("select");
  const chart = new Chart("Decisions per second");
  const table = new Table(["Rule", "Mode", "Passed/s", "Delayed/s", "Refused/s", "Clients", "Near the limit", "Over it", ""], "There are no limits in weir.yaml.");
  const note = quiet("Clients are counted over the last minute or so, to within about 5%. Near means a fifth of the allowance or less was left.");
  const element = card("Limits", [labelled("Chart", choice)], chart.element, table.element, note);
  return {
    element,
    update({ points, rules }) {
      element.hidden = rules.length === 0;
      const names = rules.map(({ name }) => name);
      setOptions(choice, ["", ...names], "All rules");
      const chosen = choice.value ? [choice.value] : names;
      chart.follow(points, [
        ["Passed", "good", decisions(chosen, "passed")],
        ["Delayed", "warn", decisions(chosen, "delayed")],
        ["Refused", "bad", decisions(chosen, "refused", "banned", "failed")],
        ["Shadow would refuse", "other", decisions(chosen, "would_refuse")],
      ], true);
      table.show(rules.map((rule) => {
        /** @param {string[]} verdicts */
        const rate = (...verdicts) => number(lately(points, decisions([rule.name], ...verdicts)));
        return [rule.name, [
          h("span", {}, rule.name, h("small", {}, `${rule.allows}, by ${rule.key}`)),
          h("span", {}, rule.shadow ? badge("shadow", "other") : badge("enforced", "good"), h("small", {}, rule.overridden ? "overrides the file" : "")),
          rate("passed"), rate("delayed"), rule.shadow ? "would: " + rate("would_refuse") : rate("refused", "banned", "failed"),
          number(rule.clients), number(rule.near), number(rule.over), may("PUT /api/rules/{rule}/mode") ? modeButton(rule) : "",
        ]];
      }));
    },
  };
}

/** @returns {Page} */
function upstreamCard() {
  /** @param {string[]} classes */
  const replies = (...classes) => (/** @type {Point} */ point) => sum(point.rates, (series) => classes.some((name) => series === "upstream_replies_total:" + name));
  /** @param {Point} point */
  const latency = ({ rates }) => (1000 * (rates.upstream_duration_seconds_sum ?? 0)) / (rates.upstream_duration_seconds_count ?? 1);
  const [statuses, times] = [new Chart("Replies per second"), new Chart("Mean time to reply, in ms")];
  return {
    element: card("Upstream", [], pair(statuses.element, times.element)),
    update({ points }) {
      statuses.follow(points, [["Fine", "good", replies("1xx", "2xx", "3xx")], ["4xx", "warn", replies("4xx")], ["5xx or no reply", "bad", replies("5xx", "error")]], true);
      times.follow(points, [["Latency", "info", latency]]);
    },
  };
}

/** @returns {Page} */
function fleetCard() {
  const table = new Table(["Node", "State", "Connections", "Version"], "");
  /** @param {Record<string, number>} gauges */
  const faults = (gauges) => Object.keys(gauges).filter((series) => /^[a-z]+_up(:|$)/.test(series) && gauges[series] === 0).map((series) => series.replace("_up", "").replace(":", " "));
  return {
    element: card("Nodes", [], table.element),
    update({ nodes, cut_off }) {
      const unheard = cut_off ? badge("unknown without Redis", "warn") : badge("silent", "bad");
      table.show(nodes.map(({ name, silent, gauges, version }) => {
        const state = silent ? unheard.cloneNode(true) : faults(gauges).length ? badge("cannot reach " + faults(gauges).join(", "), "bad") : badge("well", "good");
        return [name, [name, state, silent ? "" : number(gauges.connections ?? 0), version]];
      }));
    },
  };
}

/** Shows only while some node finds that its clients all count as one. @returns {Page} */
function untrustedProxyCard() {
  const prefix = "untrusted_proxy:";
  const advice = h("p");
  const element = card("trusted_proxies is probably missing an address", [badge("check", "warn")], advice);
  element.hidden = true;
  return {
    element,
    update({ nodes }) {
      const series = nodes.filter((node) => !node.silent).flatMap((node) => Object.keys(node.gauges));
      const addresses = new Set(series.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length)));
      element.hidden = addresses.size === 0;
      const text = `Nearly all requests come through ${[...addresses].join(", ")}, which forwards them for others, ` +
        "so all those people count as one client. If that is your proxy or load balancer, " +
        "add its address or range to trusted_proxies and restart.";
      if (advice.textContent !== text) advice.textContent = text;
    },
  };
}

/** @param {Features} features @returns {Page} */
export function livePage(features) {
  return stack([
    untrustedProxyCard(),
    roomCards(),
    limitsCard(),
    protectCard(),
    ...(features.upstream ? [upstreamCard()] : []),
    ...(features.forms.length ? [workCard(features.forms)] : []),
    fleetCard(),
  ]);
}
