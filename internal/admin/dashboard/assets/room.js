import { call, lately, may } from "./api.js";
import { Chart } from "./chart.js";
import { badge, button, card, dateAndTime, Figures, h, number, pair, quiet, span } from "./dom.js";
import { roomControls } from "./roomcontrols.js";

/**
 * @import {Page, Point} from "./api.js"
 *
 * @typedef {object} Room
 * @property {string} name
 * @property {string} state
 * @property {boolean} paused
 * @property {boolean} sold_out
 * @property {number} waiting
 * @property {number} inside
 * @property {number} [capacity]
 * @property {number} admitted
 * @property {number} admit_per_minute
 * @property {number} wait_seconds
 * @property {string} [opens]
 * @property {string} [closes]
 * @property {string[]} overridden
 * @property {string[]} languages
 * @property {Record<string, string>} message by language, or under "" for all
 *
 * @typedef {(method: string, path: string, body?: object) => Promise<Room>} Change
 */

/** Returns everything that keeps people out, each as a badge's text and as a reason. @param {Room} room */
function obstacles(room) {
  /** @type {[applies: boolean, label: string, reason: string][]} */
  const all = [
    [room.state === "delayed", "delayed", "the line cannot be reached"],
    [room.sold_out, "sold out", "the room is sold out"],
    [room.state === "closed", "closed", "the room has closed"],
    [room.state === "early", "not open yet", `the room opens on ${room.opens && dateAndTime(room.opens)}`],
    [room.paused, "paused", "the room is paused"],
    [room.state !== "delayed" && room.admit_per_minute === 0, "rate 0", "the rate is 0"],
  ];
  return all.filter(([applies]) => applies).map(([, label, reason]) => ({ label, reason }));
}

/** Says whether people go in, and if not, why. @param {Room} room */
function outlook(room) {
  const reasons = obstacles(room).map(({ reason }) => reason);
  if (reasons.length) return `Nobody is let in: ${reasons.join(", and ")}.`;
  if (room.capacity && room.inside >= room.capacity) return "The room is full, so people are let in as seats free.";
  return "People are let in.";
}

/** @param {Room} room The first report. */
function roomCard(room) {
  const { name } = room;
  const path = "rooms/" + encodeURIComponent(name);
  const state = h("span");
  const summary = quiet();
  const message = h("p", { dir: "auto" });
  const figures = new Figures();
  const line = new Chart("People");
  const flow = new Chart("Admissions per second");
  /** @param {string} series */
  const gauge = (series) => (/** @type {Point} */ point) => point.gauges[`room_${series}:${name}`] ?? 0;
  /** @param {Point} point */
  const admissions = (point) => point.rates["room_admitted_total:" + name] ?? 0;
  let changedAt = 0;

  /** @type {Change} */
  const change = async (method, action, body) => {
    const changed = await call(method, path + action, body);
    changedAt = performance.now();
    show(changed);
    return changed;
  };
  const pause = button("Pause", async () => {
    if (room.paused) return "The pause is over. " + outlook(await change("POST", "/resume"));
    await change("POST", "/pause");
    return "Nobody is let in until you resume. Everyone keeps their place.";
  });
  const sellOut = button("Sold out", async () => {
    if (room.sold_out) return "The line is back, with everyone's place. " + outlook(await change("POST", "/reopen"));
    if (!confirm(`Tell everyone waiting for ${name} that it is sold out? Those inside can finish.`)) return;
    await change("POST", "/sold-out");
    return "The line has ended, and those waiting are being told.";
  });
  const isOperator = may("POST /api/rooms/{room}/pause");
  const controls = roomControls(path, change, outlook);

  /** @param {Room} latest */
  function show(latest) {
    room = latest;
    pause.textContent = room.paused ? "Resume" : "Pause";
    sellOut.textContent = room.sold_out ? "Reopen" : "Sold out";
    const badges = obstacles(room).map(({ label }) => badge(label, "warn"));
    state.replaceChildren(...(badges.length ? badges : [badge("open", "good")]).flatMap((each) => [each, " "]));
    const willClose = room.closes && room.state !== "closed";
    summary.textContent = outlook(room) + (willClose ? ` It closes on ${dateAndTime(String(room.closes))}.` : "");
    const shown = room.message.en ?? Object.values(room.message)[0];
    message.hidden = !shown;
    message.textContent = "Those waiting are told: " + shown;
    controls.show(room);
  }

  const buttons = isOperator ? [pause, sellOut] : [];
  const parts = [summary, message, figures.element, pair(line.element, flow.element)];
  return {
    element: card("Room: " + name, [state, ...buttons], ...parts, ...(isOperator ? [controls.element] : [])),
    /** @param {Room} latest @param {number} askedAt @param {Point[]} points */
    update(latest, askedAt, points) {
      line.follow(points, [["Waiting", "info", gauge("waiting")], ["Inside", "good", gauge("inside")]]);
      flow.follow(points, [["Admitted", "good", admissions], ["Rate in force", "plain", gauge("admit_per_second")]]);
      // A report that was asked for before the last change would put back the old buttons.
      if (askedAt > changedAt) show(latest);
      figures.show([
        ["Waiting", number(room.waiting)],
        ["A newcomer waits", room.state === "open" ? span(room.wait_seconds) : "–"],
        [room.capacity ? "Inside, of " + number(room.capacity) : "Inside", number(room.inside)],
        ["Admitted a minute", number(60 * lately(points, admissions))],
        ["Rate a minute", number(room.admit_per_minute)],
        ["Admitted in all", number(room.admitted)],
      ]);
    },
  };
}

/** Returns a card for each room, and follows the reloads that add and remove them. @returns {Page} */
export function roomCards() {
  const element = h("div", { className: "page", hidden: true });
  /** @type {Map<string, ReturnType<typeof roomCard>>} */
  let cards = new Map();
  return {
    element,
    async update({ points }) {
      const askedAt = performance.now();
      /** @type {Room[]} */
      const rooms = await call("GET", "rooms");
      if (rooms.map((room) => room.name).join() !== [...cards.keys()].join()) {
        cards = new Map(rooms.map((room) => [room.name, cards.get(room.name) ?? roomCard(room)]));
        element.replaceChildren(...[...cards.values()].map((each) => each.element));
      }
      element.hidden = rooms.length === 0;
      for (const room of rooms) cards.get(room.name)?.update(room, askedAt, points);
    },
  };
}
