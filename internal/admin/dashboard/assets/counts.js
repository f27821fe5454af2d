import { atMostEvery, call, download } from "./api.js";
import { button, card, Figures, h, labelled, number, row, Table } from "./dom.js";

/**
 * @import {Form, Page} from "./api.js"
 * @import {Field} from "./registration.js"
 * @typedef {{total: Record<string, number>, rows: {value: string, label: string, counts: Record<string, number>}[]}} Counts
 */

const columns = Object.entries({
  registrations: "Registered", received: "Received", checking: "Checking", accepted: "Accepted", rejected: "Rejected",
  unconfirmed: "Unconfirmed", claim: "Claims", dismissed: "Dismissed", withdrawn: "Withdrawn",
});

/** @param {Form} settings @returns {Page} */
export function countsCard({ name }) {
  const path = "forms/" + encodeURIComponent(name);
  const by = h("select", {}, h("option", { value: "" }, "status only"));
  const totals = new Figures();
  const table = new Table(["Answer", ...columns.map(([, title]) => title)], "");
  const query = () => "?by=" + encodeURIComponent(by.value);
  let hasFields = false;

  const read = atMostEvery(2, async () => {
    if (!hasFields) {
      /** @type {Field[]} */
      const fields = await call("GET", path + "/fields");
      if (!hasFields) by.append(...fields.filter((field) => field.options).map((field) => h("option", {}, field.name)));
      hasFields = true;
    }
    const asked = query();
    /** @type {Counts} */
    const { total, rows } = await call("GET", `${path}/counts${asked}`);
    if (asked !== query()) return;
    totals.show(columns.map(([key, title]) => [title, number(total[key])]));
    table.show(rows.map(({ value, label, counts }) => [value + label, [h("bdi", {}, label), ...columns.map(([key]) => number(counts[key]))]]));
  });
  // The next update reports a failure.
  by.onchange = () => read(true).catch(() => table.show([]));
  const save = button("Download CSV", () => download(`${path}/counts.csv${query()}`, `${name}-${by.value || "status"}.csv`));
  return { element: card(`Counts: ${name}`, [], totals.element, row(labelled("Count by", by), save), table.element), update: () => read() };
}
