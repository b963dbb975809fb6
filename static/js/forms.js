// Conveniences for forms, all of which work without them.
"use strict";

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.getAttribute("aria-busy") === "true") return event.preventDefault();
  if (event.submitter?.dataset.confirm && !confirm(event.submitter.dataset.confirm)) return event.preventDefault();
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
