import { lately, sum } from "./api.js";
import { Chart } from "./chart.js";
import { badge, card, h, number, pair, quiet, span, Table } from "./dom.js";

/** @import {FleetNode, Page, Point} from "./api.js" */

const limitPrefix = "protect_limit:";

/** @param {string} result @param {string} [upstream] All of them, if left out. */
function requests(result, upstream) {
  const prefix = `protect_requests_total:${result}:`;
  return (/** @type {Point} */ point) => sum(point.rates, (series) => (upstream ? series === prefix + upstream : series.startsWith(prefix)));
}

/** @param {string} name */
const total = (name) => (/** @type {Point} */ point) => sum(point.gauges, (series) => series.startsWith(`protect_${name}:`));

/** Each node learns its own share, so counts add up and times are averaged. @param {string} upstream @param {FleetNode[]} nodes @param {Point[]} points */
function cellsOf(upstream, nodes, points) {
  /** @param {string} name */
  const values = (name) => nodes.map((node) => node.gauges[`protect_${name}:${upstream}`]).filter((value) => value > 0);
  /** @param {string} name */
  const added = (name) => values(name).reduce((a, b) => a + b, 0);
  /** @param {string} name */
  const time = (name) => (added(name) ? span(added(name) / values(name).length) : "–");
  const refused = lately(points, requests("refused", upstream));
  const isQueueing = lately(points, requests("delayed", upstream)) > 0;
  const calmState = isQueueing ? badge("queueing", "warn") : badge("has room", "good");
  return [
    h("span", {}, upstream),
    refused > 0 ? badge("full", "bad") : calmState,
    number(added("limit")),
    added("capacity_per_second") ? number(added("capacity_per_second")) : "not reached",
    time("latency_seconds"),
    time("baseline_seconds"),
    number(added("waiting")),
    number(refused),
  ];
}

/** Shows only while some upstream is protected. @returns {Page} */
export function protectCard() {
  const [slots, results] = [new Chart("Requests at once"), new Chart("Requests per second")];
  const table = new Table(["Upstream", "State", "Limit", "Capacity/s", "Latency", "At ease", "Waiting", "Refused/s"], "");
  const note = quiet("The limit is how many requests the upstream works on at once. Weir learns it from latency and errors.");
  const element = card("Protection", [], pair(slots.element, results.element), table.element, note);
  element.hidden = true;
  return {
    element,
    update({ nodes, points }) {
      const heard = nodes.filter((node) => !node.silent);
      const series = heard.flatMap((node) => Object.keys(node.gauges)).filter((name) => name.startsWith(limitPrefix));
      const upstreams = [...new Set(series.map((name) => name.slice(limitPrefix.length)))].sort();
      element.hidden = upstreams.length === 0;
      slots.follow(points, [["Limit", "info", total("limit")], ["In flight", "good", total("in_flight")]]);
      results.follow(points, [
        ["Passed", "good", requests("passed")],
        ["Waited", "warn", requests("delayed")],
        ["Refused", "bad", requests("refused")],
        ["Left", "other", requests("left")],
      ], true);
      table.show(upstreams.map((upstream) => [upstream, cellsOf(upstream, heard, points)]));
    },
  };
}
