import { may } from "./api.js";
import { auditPage } from "./audit.js";
import { clientsPage } from "./clients.js";
import { demoPage } from "./demo.js";
import { drawsPage } from "./draws.js";
import { keysPage } from "./keys.js";
import { livePage } from "./live.js";
import { registrationsPage } from "./registrations.js";
import { simulatorPage } from "./simulator.js";
import { staffPage } from "./staff.js";

/** @import {Features, Page} from "./api.js" */

/**
 * A tab shows if the node has the call that it needs, and the person may use it.
 * @type {{name: string, needs: string, when?: (features: Features) => boolean, make: (features: Features) => Page}[]}
 */
const tabs = [
  { name: "Demo", needs: "GET /api/demo", make: demoPage },
  { name: "Live", needs: "GET /api/overview", make: livePage },
  { name: "Clients", needs: "POST /api/clients/lookup", make: clientsPage },
  { name: "Keys", needs: "GET /api/keys", make: keysPage },
  { name: "Registrations", needs: "GET /api/forms/{form}/counts", make: ({ forms }) => registrationsPage(forms) },
  { name: "Draws", needs: "GET /api/forms/{form}/draw", when: ({ forms }) => forms.some((form) => form.draw), make: drawsPage },
  { name: "Simulator", needs: "POST /api/simulate", make: simulatorPage },
  { name: "Staff", needs: "GET /api/staff", make: staffPage },
  { name: "Audit", needs: "GET /api/audit", make: auditPage },
];

/** @param {Features} features @returns {[string, Page][]} */
export function tabsFor(features) {
  return tabs.filter((tab) => may(tab.needs) && (tab.when?.(features) ?? true)).map((tab) => [tab.name, tab.make(features)]);
}
