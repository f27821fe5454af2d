// Where each form's draw stands, and the staff's answers for its winners.

import { atMostEvery, call, may } from "./api.js";
import { Figures, Table, badge, card, dateAndTime, form, h, labelled, number, quiet, span, stack } from "./dom.js";

/** @import {Features, Page} from "./api.js" */

/**
 * @typedef {"places" | "accepted" | "unanswered" | "vacant" | "reserve" | "promoted" | "declined" | "lapsed" | "left"} Count
 * @typedef {Record<Count, number> & {group: string}} Group
 * @typedef {{state: string, entries: number, left_out: number, not_drawn: number, notices_waiting: number,
 *   accept_by?: string, accept_within?: number, groups: Group[]}} Draw
 */

/** @type {[Count, string][]} */
const counts = [
  ["places", "Places"],
  ["accepted", "Accepted"],
  ["unanswered", "Yet to answer"],
  ["vacant", "Vacant"],
  ["reserve", "Still in reserve"],
  ["promoted", "From the reserve"],
  ["declined", "Declined"],
  ["lapsed", "Lapsed"],
  ["left", "Left the list"],
];

/** The server stops counting here. */
const mostNotices = 100_000;

/** @type {Record<string, string>} */
const nextSteps = {
  open: "The list is not sealed yet. Seal it with weir draw seal.",
  closed: "The form is closed, and its list is not sealed. Run weir draw seal again.",
  sealed: "The list is sealed. Once its randomness is out, run weir draw run.",
  drawn: "The draw is made, but its results are not on the receipts. Run weir draw run again, with the same randomness.",
};

/** @param {Draw} draw */
function describe(draw) {
  if (draw.state !== "announced") return nextSteps[draw.state];
  if (!draw.accept_by) return "Winners have no date to accept by, so no place lapses.";
  return `Winners must accept by ${dateAndTime(draw.accept_by)}. Whoever is promoted has at least ${span(draw.accept_within ?? 0)}.`;
}

/** @param {Draw} draw @returns {[string, string][]} */
function figuresOf(draw) {
  if (!draw.entries) return [];
  /** @type {[string, string][]} */
  const figures = [["Entries", number(draw.entries)], ["Left out", number(draw.left_out)]];
  if (draw.state === "announced") {
    figures.push(["Not drawn", number(draw.not_drawn)]);
    for (const [key, name] of counts) figures.push([name, number(draw.groups.reduce((total, group) => total + group[key], 0))]);
  }
  figures.push(["SMS to send", number(draw.notices_waiting) + (draw.notices_waiting >= mostNotices ? "+" : "")]);
  return figures;
}

/** Writes a local time with its offset, so that winners read the same hour. @param {string} local */
function withOffset(local) {
  const zone = new Intl.DateTimeFormat("en", { timeZoneName: "longOffset" }).format(new Date(local));
  return `${local}:00${zone.split("GMT")[1] || "Z"}`;
}

/** @param {string} path @param {() => Promise<void>} refresh */
function deadlineForm(path, refresh) {
  const by = h("input", { type: "datetime-local", required: true });
  const save = async () => {
    if (!confirm("Winners who have yet to answer are told this date, and it cannot be brought forward. Set it?")) return;
    await call("PUT", path + "/draw/deadline", { accept_by: withOffset(by.value) });
    await refresh();
    return "The date is set.";
  };
  return form("Set the date", save, labelled("Accept by", by));
}

/** @param {string} path @param {() => Promise<void>} refresh */
function answerForm(path, refresh) {
  const reference = h("input", { name: "place-reference", required: true, autocomplete: "off" });
  const answer = h("select", {}, h("option", { value: "accept" }, "Accepts the place"), h("option", { value: "decline" }, "Declines"));
  const reason = h("input", { name: "place-reason", dir: "auto", required: true, autocomplete: "off" });
  const save = async () => {
    if (answer.value === "decline" && !confirm(`Decline for ${reference.value}? This cannot be undone.`)) return;
    await call("POST", `${path}/places/${encodeURIComponent(reference.value.trim())}/${answer.value}`, { reason: reason.value });
    reference.value = "";
    reason.value = "";
    await refresh();
    return "The answer is recorded.";
  };
  return form("Record the answer", save, labelled("Reference", reference), labelled("Answer", answer), labelled("Reason", reason));
}

/** @param {string} name @returns {Page} */
function drawCard(name) {
  const path = "forms/" + encodeURIComponent(name);
  const state = h("span");
  const summary = quiet();
  const figures = new Figures();
  const groups = new Table(["Group", ...counts.map(([, column]) => column)], "");
  const controls = h("div", { className: "page", hidden: true });
  const update = atMostEvery(5, async () => {
    const draw = /** @type {Draw} */ (await call("GET", path + "/draw"));
    state.replaceChildren(badge(draw.state, draw.state === "announced" ? "good" : ""));
    summary.textContent = describe(draw);
    figures.show(figuresOf(draw));
    groups.show(draw.groups.map((group) => [group.group, [group.group, ...counts.map(([key]) => number(group[key]))]]));
    groups.element.hidden = draw.groups.length < 2;
    controls.hidden = draw.state !== "announced";
  });
  const refresh = () => update(true);
  if (may("POST /api/forms/{form}/places/{reference}/accept")) controls.append(answerForm(path, refresh));
  if (may("PUT /api/forms/{form}/draw/deadline")) controls.append(deadlineForm(path, refresh));
  return { element: card("The draw of " + name, [state], summary, figures.element, controls, groups.element), update: () => update() };
}

/** @param {Features} features */
export const drawsPage = ({ forms }) => stack(forms.filter(({ draw }) => draw).map(({ name }) => drawCard(name)));
