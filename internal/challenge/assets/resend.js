// Solves a challenge for a held submission, and sends it again.

import { solveInto } from "./solve.js";

const form = /** @type {HTMLFormElement} */ (document.getElementById("held"));
const button = /** @type {HTMLButtonElement} */ (document.querySelector("#held > button"));

button.hidden = true;
solveInto(form).then(
  // A field named "submit" would hide the method.
  () => HTMLFormElement.prototype.submit.call(form),
  () => (button.hidden = false),
);
