// Solves a challenge when a <form data-weir-challenge> is submitted.

import { preload, solveInto } from "./solve.js";

/** @type {WeakMap<HTMLFormElement, "solving" | "solved">} */
const progress = new WeakMap();

document.addEventListener("focusin", ({ target }) => {
  if (target instanceof Element && target.closest("form[data-weir-challenge]")) void preload();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.hasAttribute("data-weir-challenge")) return;
  if (progress.get(form) === "solved") return;
  event.preventDefault();
  event.stopPropagation();
  if (progress.has(form)) return;
  progress.set(form, "solving");
  try {
    await solveInto(form);
    progress.set(form, "solved");
    form.requestSubmit(event.submitter);
  } finally {
    progress.delete(form);
  }
}, { capture: true });
