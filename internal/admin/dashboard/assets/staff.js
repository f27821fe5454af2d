import { atMostEvery, call } from "./api.js";
import { button, card, dateAndTime, form, h, labelled, quiet, row, Table } from "./dom.js";

/** @typedef {import("./api.js").Person & {added: string}} Account */

const roles = {
  viewer: "sees the figures",
  helpdesk: "also finds and reads registrations",
  caseworker: "also corrects and decides",
  operator: "does everything",
};

/** @returns {import("./api.js").Page} */
export function staffPage() {
  const table = new Table(["Name", "Role", "Added", ""], "There are no accounts. Only the admin token opens the dashboard.");
  const name = h("input", { name: "staff-name", required: true, autocomplete: "off", maxLength: 64 });
  const role = h("select", {}, ...Object.entries(roles).map(([value, text]) => h("option", { value }, `${value}: ${text}`)));
  const made = h("p", { role: "status" });

  /** @param {Account} account */
  const revoke = (account) => async () => {
    await call("DELETE", "staff/" + encodeURIComponent(account.name));
    made.replaceChildren();
    await read(true);
    return `${account.name} is revoked, on every node.`;
  };
  const read = atMostEvery(5, async () => {
    /** @type {Account[]} */
    const accounts = await call("GET", "staff");
    table.show(accounts.map((account) => [account.name, [
      h("bdi", {}, account.name), account.role, dateAndTime(account.added),
      row(button("Revoke", revoke(account), `Revoke ${account.name}? Their token stops working at once.`)),
    ]]));
  });
  const add = form("Add", async () => {
    /** @type {Account & {token: string}} */
    const account = await call("POST", "staff", { name: name.value, role: role.value });
    made.replaceChildren("The token of ", h("bdi", {}, account.name), ", which is shown only now: ", h("code", {}, account.token));
    name.value = "";
    await read(true);
  }, labelled("Name", name), labelled("Role", role));

  return {
    element: h("div", {},
      card("Add an account", [], add, made),
      card("Accounts", [], table.element, quiet("To change a role or replace a lost token, revoke the account and add it again.")),
    ),
    update: () => read(),
  };
}
