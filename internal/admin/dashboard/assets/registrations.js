import { atMostEvery, call, may } from "./api.js";
import { countsCard } from "./counts.js";
import { button, card, form, h, labelled, number, quiet, row, stack, Table } from "./dom.js";
import { programmeCard } from "./programme.js";
import { answers, registrationCard, statusText, summary } from "./registration.js";

/**
 * @import {Form, Page} from "./api.js"
 * @import {Field, Registration} from "./registration.js"
 * @typedef {{claim: Registration, registration: Registration | null, others?: Registration[], shared?: string[]}} Contest
 *
 * A Desk is what one form's lists share. Each list reads itself again after any change.
 * @typedef {{name: string, path: string, opener: (record: Registration) => HTMLElement, changed: () => Promise<void>}} Desk
 * @typedef {{element: HTMLElement, read: (force?: boolean) => Promise<void>}} List
 */

/** @param {Desk} desk @param {string} text @param {string} to @param {string} question */
function decision(desk, text, to, question) {
  const decide = async () => {
    /** @type {Registration} */
    const now = await call("POST", `${desk.path}/${to}`).finally(desk.changed);
    return `${now.reference} is now ${statusText(now)}.`;
  };
  return button(text, decide, question);
}

/** @param {Desk} desk @param {string | undefined} unique */
function searchCard(desk, unique) {
  const found = new Table(["Reference", "Answers", ""], "");
  const input = h("input", { required: true, autocomplete: "off", spellcheck: false });
  let text = "";
  /** @type {Registration[]} */
  let records = [];

  async function read() {
    const asked = text;
    /** @type {{records: Registration[]}} */
    const list = asked ? await call("POST", desk.path + "/search", { text: asked }) : { records: [] };
    if (asked !== text) return;
    records = list.records;
    found.show(records.map((record) => [record.reference, [summary(record), answers(record), row(desk.opener(record))]]));
  }
  async function search() {
    found.show([]);
    text = input.value;
    await read().catch((error) => {
      text = "";
      throw error;
    });
    return records.length ? "" : "Nobody has registered with that.";
  }
  const box = form("Find", search, labelled(`Reference${unique ? ", " + unique : ""} or phone`, input));
  return { element: card(`Find a registration: ${desk.name}`, [], box, found.element), read };
}

/** @param {Desk} desk @returns {List} */
function claimsCard(desk) {
  const claims = new Table(["Claim", "It says", "Registration", "It says", ""], "There is no such claim.");
  const which = h("select", {}, h("option", { value: "open" }, "To decide"), h("option", { value: "dismissed" }, "Dismissed or displaced"));

  /** @param {Contest} contest */
  function actions({ claim, registration, others }) {
    const { reference } = claim;
    if (claim.status === "dismissed") return [decision(desk, "Reopen", `registrations/${reference}/reopen`, `Make ${reference} a claim to decide again?`)];
    const displaced = registration ? ", in place of " + [registration, ...(others ?? [])].map((other) => other.reference).join(" and ") : "";
    const warning = claim.status === "rejected" ? "This claim was rejected. " : "";
    return [
      decision(desk, "Uphold", `claims/${reference}/uphold`, `${warning}Make ${reference} the registration${displaced}?`),
      decision(desk, "Dismiss", `claims/${reference}/dismiss`, `Dismiss the claim ${reference}?`),
    ];
  }

  const read = atMostEvery(10, async () => {
    /** @type {{claims: Contest[]}} */
    const list = await call("GET", `${desk.path}/claims?status=${which.value}`);
    claims.show(list.claims.map((contest) => {
      const { claim, registration, shared } = contest;
      return [claim.reference, [
        summary(claim), h("span", {}, answers(claim), h("small", {}, shared ? "Both have the same " + shared.join(", ") : "")),
        registration ? summary(registration) : "None: it was withdrawn, erased or corrected.", registration ? answers(registration) : "",
        row(...actions(contest), desk.opener(claim)),
      ]];
    }));
  });
  // The next update reports a failure.
  which.onchange = () => read(true).catch(() => claims.show([]));
  const note = quiet("The oldest hundred are shown. To undo a decision, reopen the row that lost.");
  return { element: card(`Rival claims: ${desk.name}`, [labelled("Show", which)], note, claims.element), read };
}

/** Shown only while a form has such rows. @param {Desk} desk @returns {List} */
function unconfirmedCard(desk) {
  const rows = new Table(["Reference", "Answers", ""], "");
  const waiveAll = async () => {
    /** @type {{waived: number}} */
    const { waived } = await call("POST", desk.path + "/unconfirmed/waive");
    await desk.changed();
    return `Let in without a code: ${number(waived)}.`;
  };
  const all = button("Let all in", waiveAll, "Let in every unconfirmed registration, though no phone was proved? This cannot be undone.");
  const controls = may("POST /api/forms/{form}/unconfirmed/waive") ? [all] : [];
  const element = card(`Unconfirmed: ${desk.name}`, controls, quiet("These wait for their code, and enter no step or draw. The oldest hundred are shown."), rows.element);
  element.hidden = true;

  const read = atMostEvery(10, async () => {
    /** @type {{records: Registration[]}} */
    const { records } = await call("GET", desk.path + "/unconfirmed");
    rows.show(records.map((record) => {
      const waive = decision(desk, "Let in", `unconfirmed/${record.reference}/waive`, `Let ${record.reference} in, though its phone was not proved?`);
      return [record.reference, [summary(record), answers(record), row(waive, desk.opener(record))]];
    }));
    element.hidden = records.length === 0;
  });
  return { element, read };
}

/** The cards that show people, as far as the role allows. @param {Form} settings @returns {Page} */
function peopleCards({ name, unique }) {
  const path = "forms/" + encodeURIComponent(name);
  /** @type {Field[] | undefined} */
  let fields;
  const readFields = async () => (fields ??= /** @type {Field[]} */ (await call("GET", path + "/fields")));
  const opened = registrationCard(path, readFields, changed);
  const desk = { name, path, opener: opened.opener, changed };
  const search = searchCard(desk, unique);
  const lists = may("GET /api/forms/{form}/claims") ? [claimsCard(desk), unconfirmedCard(desk)] : [];
  const readPeople = () => Promise.all([search.read(), opened.refresh()]);

  // Each look at a person is in the audit log, so the page looks again only when something may have changed:
  // twice after a change of its own, for the checks' verdict, and when the person comes back to the window.
  /** @type {number[]} */
  let looksDue = [];
  addEventListener("focus", () => looksDue.unshift(0));
  async function changed() {
    looksDue = [Date.now() + 1500, Date.now() + 10000];
    await Promise.all([readPeople(), ...lists.map((list) => list.read(true))]);
  }

  return {
    element: h("div", { className: "page" }, search.element, opened.element, ...lists.map((list) => list.element)),
    async update() {
      const isDue = looksDue[0] <= Date.now();
      looksDue = looksDue.filter((at) => at > Date.now());
      await Promise.all([isDue && readPeople(), ...lists.map((list) => list.read())]);
    },
  };
}

/** @param {Form[]} forms @returns {Page} */
export function registrationsPage(forms) {
  const page = stack(forms.flatMap((settings) => [
    ...(may("POST /api/forms/{form}/search") ? [peopleCards(settings)] : []),
    countsCard(settings),
    ...(may("PUT /api/forms/{form}/retention") ? [programmeCard(settings)] : []),
  ]));
  page.element.className = "page";
  return page;
}
