// The forms with which an operator steers a room.

import { atMostEvery, call } from "./api.js";
import { badge, button, dateAndTime, form, h, keepFocus, labelled, localTime, quiet, Table } from "./dom.js";

/**
 * @import {Change, Room} from "./room.js"
 * @typedef {{element: HTMLElement, show: (room: Room) => void}} Control
 * @typedef {{id: string, expires: string, single_use: boolean, used: boolean, revoked: boolean}} Invitation
 */

/** Shows the value in force, but never over what the operator is typing. @param {HTMLInputElement} input */
function follower(input) {
  let last = "";
  /** @param {string} value */
  return (value) => {
    if (value !== last && input.value === last) input.value = value;
    last = value;
  };
}

/**
 * Adds the way back to the file's value, for while a setting is overridden.
 * @param {string} setting @param {HTMLFormElement} element @param {() => Promise<string>} undo
 * @param {(room: Room) => void} [showValue]
 * @returns {Control}
 */
function overridable(setting, element, undo, showValue) {
  const back = button("Use the file's", undo);
  element.append(back);
  return {
    element,
    show(room) {
      keepFocus(element, () => (back.hidden = !room.overridden.includes(setting)));
      showValue?.(room);
    },
  };
}

/** @param {Change} change @param {(room: Room) => string} outlook @returns {Control[]} */
function settingControls(change, outlook) {
  /** @param {string} what @param {Promise<Room>} changing */
  const report = async (what, changing) => `${what} ${outlook(await changing)}`;
  const done = "The change is in force on every node.";
  const undone = "The file's value is in force again.";

  const rate = h("input", { className: "short", required: true, placeholder: "600/1m" });
  const setRate = () => report("The new rate is in force on every node.", change("POST", "/rate", { admit: rate.value }));
  const rateForm = form("Set the rate", setRate, labelled("Admit", rate));

  const capacity = h("input", { className: "short", required: true, type: "number", min: "1", max: "1000000" });
  const setCapacity = () => report(done, change("PATCH", "", { capacity: capacity.valueAsNumber }));
  const capacityForm = form("Set the capacity", setCapacity, labelled("Capacity", capacity));
  const showCapacity = follower(capacity);
  /** @param {string} setting */
  const undo = (setting) => () => report(undone, change("PATCH", "", { [setting]: null }));

  /** @param {"opens" | "closes"} setting @param {string} label @param {string} noun @param {string} verb */
  const timeControl = (setting, label, noun, verb) => {
    const input = h("input", { type: "datetime-local" });
    /** @param {string} value */
    const set = (value) => report(done, change("PATCH", "", { [setting]: value }));
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    const setTyped = () => set(input.value ? new Date(input.value).toISOString() : "none");
    const element = form(`Set the ${noun}`, setTyped, labelled(`${label} (${zone}; empty for none)`, input));
    element.append(button(`${verb} now`, () => set("now"), `${verb} the room now?`));
    const showTime = follower(input);
    return overridable(setting, element, undo(setting), (room) => showTime(localTime(room[setting])));
  };
  return [
    overridable("admit", rateForm, () => report(undone, change("DELETE", "/rate"))),
    overridable("capacity", capacityForm, undo("capacity"), (room) => showCapacity(String(room.capacity ?? ""))),
    timeControl("opens", "Opens", "opening", "Open"),
    timeControl("closes", "Closes", "closing", "Close"),
  ];
}

/** @param {Change} change @returns {Control} */
function messageControl(change) {
  /** @type {Map<string, {input: HTMLInputElement, follow: (value: string) => void}>} */
  const fields = new Map();
  const inputs = h("div", { className: "page" });
  const send = async () => {
    const message = Object.fromEntries([...fields].map(([code, { input }]) => [code, input.value]));
    await change("PUT", "/message", { message });
    return "Everyone waiting is being shown the message.";
  };
  const remove = button("Remove the message", async () => {
    await change("DELETE", "/message");
    return "The message is removed.";
  });
  const element = form("Show the message", send, inputs);
  inputs.style.flexBasis = "100%";
  element.append(remove);
  const names = new Intl.DisplayNames("en", { type: "language" });
  return {
    element,
    show({ languages, message }) {
      if (languages.join() !== [...fields.keys()].join()) {
        fields.clear();
        inputs.replaceChildren(...languages.map((code) => {
          const input = h("input", { dir: "auto", lang: code, maxLength: 500 });
          fields.set(code, { input, follow: follower(input) });
          return labelled("Message in " + names.of(code), input);
        }));
      }
      for (const [code, { follow }] of fields) follow(message[code] ?? message[""] ?? "");
      keepFocus(element, () => (remove.hidden = Object.keys(message).length === 0));
    },
  };
}

/** @param {Invitation} invitation */
function invitationState({ single_use: singleUse, used, revoked }) {
  if (revoked) return badge("revoked", "bad");
  if (used) return badge("used", "plain");
  return badge(singleUse ? "for one use" : "for any number", "good");
}

/** @param {string} path @param {Change} change @returns {Control} */
function invitationsSection(path, change) {
  const table = new Table(["Invitation", "State", "Expires", ""], "There are no invitations.");
  const made = quiet();
  made.style.overflowWrap = "anywhere";
  const trouble = quiet();
  /** @param {Invitation} invitation */
  const revokeButton = ({ id }) => button("Revoke", async () => {
    await change("DELETE", "/invitations/" + id);
    await list(true);
    return "The invitation no longer works.";
  }, "Revoke this invitation? Anyone using it must queue.");
  const list = atMostEvery(2, async () => {
    /** @type {Invitation[]} */
    const invitations = await call("GET", path + "/invitations");
    table.show(invitations.map((each) => {
      return [each.id, [each.id, invitationState(each), dateAndTime(each.expires), each.revoked ? "" : revokeButton(each)]];
    }));
  });
  const validFor = h("input", { className: "short", required: true, value: "24h" });
  const singleUse = h("input", { type: "checkbox", checked: true });
  const invite = async () => {
    const { query } = await call("POST", path + "/invitations", { valid_for: validFor.value, single_use: singleUse.checked });
    made.replaceChildren("Add this to a link into the room. It is shown only now: ", h("code", {}, "?" + query));
    await list(true);
  };
  const choice = h("label", { className: "switch" }, singleUse, "For one use");
  const making = form("Make an invitation", invite, labelled("Valid for", validFor), choice);
  const element = section("Invitations", making, made, trouble, table.element);
  async function show() {
    if (!element.open) return;
    trouble.textContent = await list().then(() => "", (error) => "The list may be out of date: " + error.message);
    trouble.hidden = !trouble.textContent;
  }
  element.ontoggle = show;
  return { element, show };
}

/** @param {string} title @param {HTMLElement[]} children */
function section(title, ...children) {
  const body = h("div", { className: "page" }, ...children);
  body.style.marginTop = ".75rem";
  return h("details", {}, h("summary", {}, title), body);
}

/** @param {string} path @param {Change} change @param {(room: Room) => string} outlook @returns {Control} */
export function roomControls(path, change, outlook) {
  const [rate, ...settings] = settingControls(change, outlook);
  const message = messageControl(change);
  const invitations = invitationsSection(path, change);
  const lasting = quiet("A change outlasts reloads and restarts, until that same setting is changed in the file.");
  const fallback = quiet("A language that you leave empty is shown the text of another.");
  return {
    element: h("div", { className: "page" },
      rate.element,
      section("Capacity, opening and closing", ...settings.map((control) => control.element), lasting),
      section("Message to everyone waiting", message.element, fallback),
      invitations.element,
    ),
    show(room) {
      for (const control of [rate, ...settings, message, invitations]) control.show(room);
    },
  };
}
