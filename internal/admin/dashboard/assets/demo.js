import { call } from "./api.js";
import { Chart } from "./chart.js";
import { card, Figures, form, h, number, pair, quiet, Table, timeOfDay } from "./dom.js";

/**
 * @typedef {{served: number, failed: number, wasted: number}} Second
 * @typedef {{url: string, arrived: number, served: number, gave_up: number, requests: number, seconds: Second[]}} Side
 * @typedef {{running: boolean, error?: string, people: number, capacity: number, form_url: string, bare: Side, guarded: Side, inbox: {at: string, to: string, text: string}[]}} Demo
 */

/** @param {string} title @param {string} tone */
function sideCard(title, tone) {
  const [link, figures, chart] = [h("a", { target: "_blank" }, "Visit it"), new Figures(), new Chart("The origin’s replies per second")];
  return {
    element: card(title, [link], figures.element, chart.element),
    /** @param {Side} side @param {number} top @param {boolean} running */
    show(side, top, running) {
      link.href = side.url;
      const unserved = side.arrived - side.served - side.gave_up;
      figures.show([
        ["Arrived", number(side.arrived)],
        ["Served", number(side.served), tone],
        ["Gave up", number(side.gave_up)],
        [running ? "Still trying" : "Not served in time", number(unserved)],
        ["Requests", number(side.requests)],
      ]);
      const seconds = side.seconds.length ? side.seconds : [{ served: 0, failed: 0, wasted: 0 }];
      chart.show({
        stacked: true,
        top,
        labels: seconds.map((_, i) => i + " s"),
        lines: [
          { name: "Served", tone: "good", values: seconds.map((s) => s.served) },
          { name: "Too late for the visitor", tone: "warn", values: seconds.map((s) => s.wasted) },
          { name: "Errors", tone: "bad", values: seconds.map((s) => s.failed) },
        ],
      });
    },
  };
}

/** @returns {import("./api.js").Page} */
export function demoPage() {
  const [bare, guarded] = [sideCard("Without Weir", "bad"), sideCard("With Weir", "good")];
  const story = h("p", { className: "lead" });
  const register = h("a", { target: "_blank" }, "Open the housing form");
  const inbox = new Table(["Received", "To", "Text"], "No SMS yet.");
  let running = false;
  const send = form("Send a crowd", async () => {
    if (running) return "The last crowd is still here.";
    await call("POST", "demo/crowd");
    return "The crowd is on its way.";
  });
  return {
    element: h("div", {},
      card("1. Send the same crowd at two copies of a fragile site", [send], story),
      pair(bare.element, guarded.element),
      card("2. Queue and register in person", [],
        h("p", {}, register, " while the crowd is in line. Any 18 digits will do for the ID, and 0550 12 34 56 for the phone. Your code arrives below."),
        inbox.element),
      card("3. Be the operator", [], quiet(h("a", { href: "#live" }, "Live"), " shows the line and lets you pause it. ", h("a", { href: "#clients" }, "Clients"), " shows the bots, and ", h("a", { href: "#registrations" }, "Registrations"), " finds yours.")),
    ),
    async update() {
      /** @type {Demo} */
      const demo = await call("GET", "demo");
      running = demo.running;
      /** @type {HTMLElement} */ (send.lastChild).textContent = demo.running ? "The crowd is here…" : "Send a crowd";
      story.textContent = demo.error ?? `Each copy can serve ${demo.capacity} requests a second. ${number(demo.people)} impatient people arrive at once, with some bots, and refresh when it is slow.`;
      register.href = demo.form_url;
      bare.show(demo.bare, demo.capacity, demo.running);
      guarded.show(demo.guarded, demo.capacity, demo.running);
      inbox.show(demo.inbox.map((sms) => [sms.at, [timeOfDay(sms.at), sms.to, h("bdi", {}, sms.text)]]));
    },
  };
}
