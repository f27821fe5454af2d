import { atMostEvery, call } from "./api.js";
import { badge, button, card, dateAndTime, form, h, labelled, quiet, row, stack, Table } from "./dom.js";

/**
 * @import {Form, Page} from "./api.js"
 * @typedef {{reference: string, received_at: string, status: string, reason?: string, rival?: boolean, answers: Record<string, string>}} Registration
 */

/** @param {Registration} record */
const answers = (record) => h("span", {}, ...Object.entries(record.answers).map(([name, value]) => h("div", {}, h("span", { className: "quiet" }, name + ": "), h("bdi", {}, value))));

/** @param {Registration} record */
const heading = (record) => h("span", {}, record.reference, h("small", {}, dateAndTime(record.received_at)));

/** @param {Form} settings @returns {Page} */
function formCards({ name, unique }) {
  const path = "forms/" + encodeURIComponent(name);
  const found = new Table(["Reference", "Status", "Answers"], "");
  const claims = new Table(["Claim", "It says", "Registration", "It says", ""], "There is no claim to decide.");
  const [reference, id] = [0, 1].map(() => h("input", { required: true, autocomplete: "off", spellcheck: false }));

  /** @param {() => Promise<Registration[]>} find */
  const search = (find) => async () => {
    found.show([]);
    const records = await find();
    found.show(records.map((r) => [r.reference, [heading(r), h("span", {}, badge(r.rival ? "claim, " + r.status : r.status, r.rival ? "warn" : "info"), h("small", {}, r.reason ?? "")), answers(r)]]));
    return records.length ? "" : "Nobody has registered with that.";
  };
  const searches = [form("Find", search(async () => [await call("GET", `${path}/registrations/${encodeURIComponent(reference.value.trim())}`)]), labelled("Reference", reference))];
  if (unique) {
    const byID = async () => /** @type {{records: Registration[] | null}} */ (await call("POST", path + "/person/lookup", { [unique]: id.value })).records ?? [];
    searches.push(form("Find", search(byID), labelled(unique, id)));
  }

  /** @param {Registration} claim @param {string} action @param {string} done */
  const decide = (claim, action, done) => async () => {
    await call("POST", `${path}/claims/${encodeURIComponent(claim.reference)}/${action}`);
    await readClaims(true);
    return done;
  };
  const readClaims = atMostEvery(10, async () => {
    /** @type {{claims: {claim: Registration, registration: Registration | null}[]}} */
    const list = await call("GET", path + "/claims");
    claims.show(list.claims.map(({ claim, registration }) => [claim.reference, [
      heading(claim), answers(claim), registration ? heading(registration) : "none", registration ? answers(registration) : "",
      row(
        button("Uphold", decide(claim, "uphold", "The claim is now the registration."), `Make ${claim.reference} the registration, in place of the present one?`),
        button("Dismiss", decide(claim, "dismiss", "The claim is dismissed."), `Dismiss the claim ${claim.reference}?`),
      ),
    ]]));
  });

  const element = h("div", { className: "page" }, card(`Find a registration: ${name}`, [], row(...searches), found.element));
  if (unique) element.append(card(`Rival claims: ${name}`, [], quiet(`The same ${unique} with other proof. The oldest hundred are shown.`), claims.element));
  return { element, update: () => (unique ? readClaims() : undefined) };
}

/** @param {Form[]} forms @returns {Page} */
export function registrationsPage(forms) {
  return stack(forms.map(formCards));
}
