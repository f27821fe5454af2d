import { atMostEvery, call, may, sum } from "./api.js";
import { Chart } from "./chart.js";
import { button, card, dateAndTime, Figures, h, number, pair, row, span, Table } from "./dom.js";

/**
 * @import {Form, Page, Point} from "./api.js"
 * @typedef {{registrations: number, unconfirmed: number, open_claims: number}} Counts
 * @typedef {{step: string, waiting: number, running: number, retrying: number, awaiting_outcome: number, failed: number}} Step
 * @typedef {{daily_budget: number, used_today: number, prompt_waiting: number, late_waiting: number, held_by_gateway: number, wait_seconds: number | null, gateway_up: boolean}} SMS
 * @typedef {{workers: number, forms: {form: string, backlog: number, steps: Step[]}[], sms?: SMS}} Jobs
 * @typedef {{id: string, reference: string, attempts: number, gave_up: boolean, error: string, at: string}} Failure
 */

/** @param {SMS} sms @returns {[string, string, string?][]} */
function queueFigures(sms) {
  const waiting = sms.prompt_waiting + sms.late_waiting + sms.held_by_gateway;
  const stopped = sms.gateway_up ? "no worker" : "gateway down";
  const wait = sms.wait_seconds;
  return [
    ["Codes waiting", number(waiting)],
    wait === null ? ["A new code waits", stopped, "bad"] : ["A new code waits", span(wait), wait > 60 ? "bad" : ""],
  ];
}

/** @param {Form[]} forms @returns {Page} */
export function workCard(forms) {
  const figures = new Figures();
  const [submissions, backlog] = [new Chart("Submissions per second"), new Chart("Jobs")];
  const steps = new Table(["Step", "Waiting", "Running", "Retrying", "Awaiting outcome", "Failed", ""], "No form has steps.");
  const failures = new Table(["Reference", "Attempts", "When", "Error", ""], "");
  /** @type {Counts[] | undefined} */
  let counts;
  /** @type {Jobs | undefined} */
  let jobs;

  /** @param {string} text @param {string} path @param {string} query */
  const retry = (text, path, query) =>
    button(text, async () => {
      /** @type {{retried: number}} */
      const { retried } = await call("POST", path + "/retry" + query);
      failures.show([]);
      await readJobs(true);
      return `Jobs queued again: ${number(retried)}.`;
    });

  /** @param {string} path */
  async function listFailures(path) {
    /** @type {{failures: Failure[] | null}} */
    const list = await call("GET", path + "/failures");
    failures.show((list.failures ?? []).map((f) => [f.id, [f.reference, String(f.attempts), dateAndTime(f.at), f.error, retry("Retry", path, "?id=" + encodeURIComponent(f.id))]]));
  }

  const readCounts = atMostEvery(2, async () => {
    counts = await Promise.all(forms.map((form) => /** @type {Promise<Counts>} */ (call("GET", "forms/" + encodeURIComponent(form.name)))));
  });
  const readJobs = atMostEvery(5, async () => {
    jobs = /** @type {Jobs} */ (await call("GET", "jobs"));
    steps.show(jobs.forms.flatMap(({ form, steps }) => (steps ?? []).map((step) => {
      const path = `forms/${encodeURIComponent(form)}/steps/${encodeURIComponent(step.step)}`;
      const actions = step.failed + step.retrying > 0 && may("POST /api/forms/{form}/steps/{step}/retry") ? row(button("Show failures", () => listFailures(path)), retry("Retry all", path, "")) : "";
      const cells = [step.waiting, step.running, step.retrying, step.awaiting_outcome, step.failed].map(number);
      return /** @type {[string, (Node | string)[]]} */ ([path, [h("span", {}, step.step, h("small", {}, form)), ...cells, actions]]);
    })));
  });

  /** @param {string[]} results */
  const submitted = (...results) => (/** @type {Point} */ point) =>
    sum(point.rates, (series) => series.startsWith("form_submissions_total:") && results.includes(series.slice(series.lastIndexOf(":") + 1)));
  /** @param {Point} point */
  const allSubmitted = (point) => sum(point.rates, (series) => series.startsWith("form_submissions_total:"));
  /** @param {Point} point */
  const failed = (point) => sum(point.gauges, (series) => /^jobs:[^:]*:failed:/.test(series));
  /** @param {Point} point */
  const unfinished = (point) => sum(point.gauges, (series) => /^(jobs|form_backlog):/.test(series)) - failed(point);
  /** @param {Point} point */
  const codesWaiting = (point) => sum(point.gauges, (series) => series.startsWith("sms_queue_length:"));
  const [stored, resent, unavailable] = [submitted("registered", "rival", "unconfirmed", "rehearsed"), submitted("resent"), submitted("unavailable", "failed")];

  /** @param {Point[]} points */
  function showFigures(points) {
    const now = points[points.length - 1] ?? { at: 0, rates: {}, gauges: {} };
    /** @param {keyof Counts} name */
    const total = (name) => (counts ? number(counts.reduce((all, count) => all + count[name], 0)) : "–");
    const sms = jobs?.sms;
    figures.show([
      ["Registered", total("registrations")],
      ["Unconfirmed", total("unconfirmed")],
      ["Claims to decide", total("open_claims")],
      ["Backlog", number(unfinished(now))],
      ["Failed jobs", number(failed(now)), failed(now) ? "bad" : ""],
      ["Workers", jobs ? number(jobs.workers) : "–"],
      sms ? ["SMS today, of " + number(sms.daily_budget), number(sms.used_today), sms.used_today >= 0.8 * sms.daily_budget ? "bad" : ""] : ["SMS", jobs ? "off" : "–"],
      ...(sms ? queueFigures(sms) : []),
    ]);
  }

  return {
    element: card("Registrations and work", [], figures.element, pair(submissions.element, backlog.element), steps.element, failures.element),
    async update({ points }) {
      submissions.follow(points, [
        ["Stored", "good", stored],
        ["Resent", "info", resent],
        ["Not stored", "warn", (point) => Math.max(allSubmitted(point) - stored(point) - resent(point) - unavailable(point), 0)],
        ["Unavailable", "bad", unavailable],
      ], true);
      backlog.follow(points, [["Backlog", "info", unfinished], ["Codes waiting", "warn", codesWaiting], ["Failed", "bad", failed]]);
      showFigures(points);
      await Promise.all([readCounts(), readJobs()]);
      showFigures(points);
    },
  };
}
