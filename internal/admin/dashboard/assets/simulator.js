import { call } from "./api.js";
import { Chart } from "./chart.js";
import { card, h, labelled, pair, quiet, row, Table } from "./dom.js";

/**
 * @typedef {{title: string, columns?: string[], rows?: string[][], charts?: (import("./chart.js").Plot & {title: string})[], notes?: string[]}} Section
 * @typedef {{headline: string, warnings?: string[], notes?: string[], sections: Section[]}} Simulation
 */

const defences = {
  cdn: "Page on a CDN",
  queue: "Queue and workers",
  idempotency: "Idempotency",
  room: "Waiting room",
  limits: "Limits",
  challenge: "Challenge",
  pooler: "Connection pooler",
};

/** @param {Section} section */
function sectionCard({ title, columns, rows, charts, notes }) {
  const element = card(title, []);
  if (charts) element.append(pair(...charts.map((plot) => new Chart(plot.title, false).show(plot).element)));
  if (rows) element.append(new Table(columns ?? [], "").show(rows.map((cells, i) => [String(i), cells])).element);
  if (notes) element.append(h("ul", { className: "notes" }, ...notes.map((note) => h("li", {}, note))));
  return element;
}

/** @returns {import("./api.js").Page} */
export function simulatorPage() {
  /** @param {number} value @param {number} max */
  const amount = (value, max) => h("input", { type: "number", className: "short", required: true, min: "1", max: String(max), value: String(value) });
  const [people, capacity] = [amount(140000, 2000000), amount(10, 1000000)];
  const switches = Object.keys(defences).map((name) => h("input", { type: "checkbox", name, checked: true }));
  const headline = h("p", { className: "lead", role: "status" });
  const notes = h("ul", { className: "notes" });
  const results = h("div", { className: "page" });
  /** @type {AbortController | undefined} */
  let running;

  async function simulate() {
    if (!controls.reportValidity()) return;
    running?.abort();
    const { signal } = (running = new AbortController());
    headline.textContent = "Simulating the night…";
    try {
      const body = { people: people.valueAsNumber, capacity: capacity.valueAsNumber, defences: switches.filter((box) => box.checked).map((box) => box.name) };
      /** @type {Simulation} */
      const night = await call("POST", "simulate", body, signal);
      headline.textContent = [night.headline, ...(night.warnings ?? [])].join(" ");
      notes.replaceChildren(...(night.notes ?? []).map((note) => h("li", {}, note)));
      // The night's charts come first, so that a switch's effect shows without scrolling.
      /** @param {Section} section */
      const rank = (section) => (section.charts && !section.rows ? 0 : 1);
      results.replaceChildren(...night.sections.sort((a, b) => rank(a) - rank(b)).map(sectionCard));
    } catch (error) {
      if (!signal.aborted) headline.textContent = "That failed: " + (error instanceof Error ? error.message : error);
    }
  }

  const controls = h("form", { className: "page", onchange: simulate, onsubmit: (event) => event.preventDefault() },
    row(labelled("People", people), labelled("Server’s requests/s", capacity)),
    row(...Object.values(defences).map((text, i) => h("label", { className: "switch" }, switches[i], text))),
  );
  const about = quiet("A model of the night, in virtual time. It sends no traffic, but it uses this node’s processor for a few seconds, so leave it alone during a rush.");
  return {
    element: h("div", {}, card("Switch a defence, and watch the night change", [], about, controls, headline, notes), results),
    update: () => (running ? undefined : simulate()),
  };
}
