import { atMostEvery, call } from "./api.js";
import { badge, card, dateAndTime, form, h, labelled, quiet, Table } from "./dom.js";

/** @typedef {{at: string, node: string, from: string, sentence: string, note?: string, references?: string[], status: number}} Entry */

/** @type {Record<number, string>} */
const failures = { 400: "not valid", 403: "not allowed", 404: "not found", 409: "refused", 422: "not valid" };

/** @param {Entry} entry */
function details({ sentence, note = "", references = [] }) {
  return [note, references.filter((reference) => !sentence.includes(reference)).join(", ")].join(" ").trim();
}

/** @returns {import("./api.js").Page} */
export function auditPage() {
  const table = new Table(["When", "What", "Result", "From"], "There is no such entry.");
  const text = h("input", { type: "search", autocomplete: "off" });
  let search = "";
  const read = atMostEvery(2, async () => {
    const asked = search;
    /** @type {Entry[]} */
    const entries = await call("GET", "audit?search=" + encodeURIComponent(asked));
    if (asked !== search) return;
    table.show(entries.map((e) => [e.at + e.node, [
      dateAndTime(e.at),
      h("span", {}, e.sentence, h("small", {}, details(e))),
      e.status < 300 ? badge("done", "good") : badge(failures[e.status] ?? "failed", "bad"),
      h("span", {}, e.from, h("small", {}, "on " + e.node)),
    ]]));
  });
  const find = form("Search", () => {
    search = text.value;
    return read(true);
  }, labelled("Name, reference or word", text));
  const about = quiet("Every change, every export, and every look at one person or client. The newest 200 that match are shown.");
  return { element: h("div", {}, card("Audit log", [find], about, table.element)), update: () => read() };
}
