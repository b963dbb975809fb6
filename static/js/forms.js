// Conveniences for forms, all of which work without them.
"use strict";

const LEAVE = "You have typed text that is not saved. Go on without it?";
let sending = false;

const unsaved = (except) =>
  [...document.querySelectorAll("textarea")].some(
    (box) => box.form !== except && box.value && (box.value !== box.defaultValue || box.form.matches("[data-unsaved]")),
  );

addEventListener("beforeunload", (event) => {
  if (!sending && unsaved(null)) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.getAttribute("aria-busy") === "true") return event.preventDefault();
  const question = unsaved(form) ? LEAVE : event.submitter?.dataset.confirm;
  if (question && !confirm(question)) return event.preventDefault();
  sending = true;
  form.setAttribute("aria-busy", "true");
  if (event.submitter?.dataset.busy) event.submitter.textContent = event.submitter.dataset.busy;
});

// A page restored by the Back button would keep its busy forms, and its old verdict.
addEventListener("pageshow", (event) => {
  if (event.persisted && document.querySelector("form[aria-busy]")) location.reload();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    event.target.form.requestSubmit();
  }
});

if (navigator.clipboard) {
  for (const button of document.querySelectorAll("[data-copy]")) {
    button.hidden = false;
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
      button.textContent = "Copied";
    });
  }
}
