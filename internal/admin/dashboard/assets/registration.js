// One registration: how it is shown in a list, and the card on which staff read and change it.

import { call, may } from "./api.js";
import { badge, button, card, dateAndTime, form, h, keepFocus, labelled, quiet, row, Table } from "./dom.js";

/**
 * @typedef {{reference: string, received_at: string, status: string, reason?: string, rival?: boolean, decided?: boolean,
 *   result?: string, reserve_place?: number, place_accepted?: boolean, accept_by?: string, answers: Record<string, string>}} Registration
 * @typedef {{name: string, type: string, options?: {value: string, label: string}[]}} Field
 * @typedef {{at: string, by: string, action: string, was?: string, status?: string, reason?: string, changes?: {field: string, from: string, to: string}[]}} Change
 */

/** @type {Record<string, string>} */
const marks = { _verified: "Its phone was confirmed.", _waived: "It was let in without a code.", _erased: "Its answers were erased." };

/** @type {Record<string, string>} */
const tones = { accepted: "good", rejected: "bad", unconfirmed: "warn", dismissed: "plain", withdrawn: "plain" };

/** @param {Registration} record */
export function answers(record) {
  const lines = Object.entries(record.answers).map(([name, value]) =>
    marks[name] ? h("small", {}, marks[name]) : h("div", {}, h("span", { className: "quiet" }, name + ": "), h("bdi", {}, value)));
  return h("span", {}, ...lines);
}

/** @param {Registration} record */
export const statusText = (record) => (record.rival ? "claim, " : "") + record.status + (record.decided ? " by staff" : "");

/** @param {Registration} record */
function resultText({ result, reserve_place: place, place_accepted: accepted, accept_by: due }) {
  if (!result) return "";
  const details = [place && `reserve place ${place}`, accepted && "place accepted", due && `to accept by ${dateAndTime(due)}`];
  return ["Draw: " + result.replace("_", " "), ...details].filter(Boolean).join(", ");
}

/** @param {Registration} record */
export function summary(record) {
  const status = h("div", {}, badge(statusText(record), tones[record.status] ?? "info"));
  return h("span", {}, record.reference, h("small", {}, dateAndTime(record.received_at)), status, h("small", {}, resultText(record)), h("small", {}, h("bdi", {}, record.reason ?? "")));
}

/** @param {Change} change */
function describe(change) {
  const answers = (change.changes ?? []).map(({ field, from, to }) =>
    h("div", {}, h("span", { className: "quiet" }, field + ": from "), h("bdi", {}, from || "nothing"), h("span", { className: "quiet" }, " to "), h("bdi", {}, to || "nothing")));
  return h("span", {}, change.action.replace("_", " "), h("small", {}, change.was === change.status ? "" : `from ${change.was} to ${change.status}`), ...answers);
}

/** @param {Field} field @param {string} value */
function control(field, value) {
  if (!field.options) return h("input", { value, dir: "auto", autocomplete: "off", spellcheck: false });
  const options = [{ value: "", label: "" }, ...field.options];
  if (!options.some((option) => option.value === value)) options.push({ value, label: value });
  return h("select", {}, ...options.map((option) => h("option", { value: option.value, selected: option.value === value }, option.label)));
}

/** Returns the decisions that a status allows: each one's button, call and question. @param {Registration} record */
function decisionsFor({ reference, status, rival }) {
  const own = `registrations/${reference}/`;
  if (status === "dismissed" || status === "withdrawn") return [["Reopen", own + "reopen", `Reopen ${reference}?`]];
  const withdraw = ["Withdraw", own + "withdraw", `Withdraw ${reference}${rival ? "" : ", and any claim with the same ID"}?`];
  if (status === "unconfirmed") return [["Waive the code", `unconfirmed/${reference}/waive`, `Let ${reference} in, though its phone was not proved?`], withdraw];
  return [
    ["Accept", own + "accept", `Accept ${reference}, whatever the checks say?`],
    ["Reject", own + "reject", `Reject ${reference}? The person will read the reason.`],
    ["Check again", own + "recheck", `Run the checks of ${reference} again? Their verdict replaces this one.`],
    withdraw,
  ];
}

/**
 * @param {string} path The form's.
 * @param {() => Promise<Field[]>} readFields
 * @param {() => Promise<void>} onChange
 */
export function registrationCard(path, readFields, onChange) {
  const shown = new Table(["Reference", "Answers"], "");
  const decisions = row();
  const editor = h("div", { className: "page" });
  const reason = h("input", { dir: "auto", maxLength: 500, autocomplete: "off" });
  const history = new Table(["When", "Who", "What", "Reason"], "");
  const controls = h("div", { className: "page" }, labelled("Reason, for the history. The person reads that of a rejection.", reason), decisions, editor);
  const element = card("Registration", [button("Close", async () => close())], shown.element, controls, h("h3", {}, "History"), history.element);
  element.hidden = true;
  element.tabIndex = -1;
  /** @type {Registration | undefined} */
  let current;

  function close() {
    current = undefined;
    keepFocus(element, () => (element.hidden = true));
  }

  /** @param {string} method @param {string} to @param {object} [body] */
  async function change(method, to, body) {
    /** @type {Registration} */
    const now = await call(method, `${path}/${to}`, { ...body, reason: reason.value });
    reason.value = "";
    await onChange();
    return `${now.reference} is now ${statusText(now)}.`;
  }

  /** @param {Registration} record @param {Field[]} fields */
  function correctionForm(record, fields) {
    const inputs = fields.map((field) => ({ name: field.name, input: control(field, record.answers[field.name] ?? "") }));
    const save = async () => {
      const changed = inputs.filter(({ name, input }) => input.value !== (record.answers[name] ?? ""));
      if (changed.length === 0) return "No answer was changed.";
      return change("PATCH", "registrations/" + record.reference, { answers: Object.fromEntries(changed.map(({ name, input }) => [name, input.value])) });
    };
    return form("Save correction", save, ...inputs.map(({ name, input }) => labelled(name, input)));
  }

  /** @param {Registration} record */
  function eraseButton({ reference }) {
    const erase = async () => {
      await call("DELETE", `${path}/registrations/${reference}`);
      close();
      await onChange();
      return `${reference} is erased.`;
    };
    return button("Erase", erase, `Erase ${reference} and its history? This cannot be undone.`);
  }

  /** @param {string} reference */
  async function read(reference) {
    /** @type {[{record: Registration, history: Change[]}, Field[]]} */
    const [{ record, history: changes }, fields] = await Promise.all([call("GET", `${path}/registrations/${reference}/history`), readFields()]);
    const hasLeft = record.status === "dismissed" || record.status === "withdrawn";
    // What is being typed stays, unless the answers have changed under it.
    const isSame = current?.reference === reference && JSON.stringify(current.answers) === JSON.stringify(record.answers);
    current = record;
    keepFocus(element, () => {
      shown.show([[reference, [summary(record), answers(record)]]]);
      const offered = record.answers._erased ? [] : decisionsFor(record);
      decisions.replaceChildren(...offered.map(([text, to, question]) => button(text, () => change("POST", to), question)));
      if (may("DELETE /api/forms/{form}/registrations/{reference}")) decisions.append(eraseButton(record));
      if (!isSame) editor.replaceChildren(correctionForm(record, fields), quiet("A correction runs the checks again. If the form sends codes, a new phone must be confirmed."));
      editor.hidden = hasLeft || Boolean(record.answers._erased);
      controls.hidden = !may("PATCH /api/forms/{form}/registrations/{reference}");
    });
    history.show(changes.map((entry, i) => [String(i), [dateAndTime(entry.at), entry.by, describe(entry), h("bdi", {}, entry.reason ?? "")]]));
  }

  return {
    element,
    refresh: async () => current && read(current.reference),
    /** @param {Registration} record */
    opener: ({ reference }) =>
      button("Open", async () => {
        await read(reference);
        reason.value = "";
        element.hidden = false;
        element.focus();
      }),
  };
}
