// Conveniences for forms, all of which work without them.
"use strict";

const LEAVE = "You have typed text that is not saved. Go on without it?";
let sending = false;

// A draft lasts only as long as its tab, so leaving the pages that show it takes a question.
addEventListener("beforeunload", (event) => {
  if (!sending && drafts.wouldBeLost()) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.getAttribute("aria-busy") === "true") return event.preventDefault();
  const questions = [drafts.unkept(form) && LEAVE, event.submitter?.dataset.confirm].filter(Boolean);
  if (!questions.every((question) => confirm(question))) return event.preventDefault();
  sending = true;
  drafts.send(form);
  form.setAttribute("aria-busy", "true");
  if (event.submitter?.dataset.busy) event.submitter.textContent = event.submitter.dataset.busy;
});

// A page restored by the Back button would keep its busy forms, and its old verdict.
addEventListener("pageshow", (event) => {
  sending = false;
  if (event.persisted && document.querySelector("form[aria-busy]")) location.reload();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    event.target.form.requestSubmit();
  }
});

if (navigator.clipboard) {
  const offerCopies = () => document.querySelectorAll("[data-copy]").forEach((button) => (button.hidden = false));
  offerCopies();
  document.addEventListener("htmx:afterSwap", offerCopies);
  document.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-copy]");
    if (!button) return;
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}
