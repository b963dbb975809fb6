// htmx replaces #live as a whole, so that the verdict, the rows and the buttons always agree.
// This carries the reader's own state across: panels, focus and scrolling.
"use strict";

const panels = new Map();
let focused = null;
let scrolled = [];

const live = () => document.getElementById("live");
const announcement = () => live()?.dataset.announce ?? "";
let announced = announcement();

// Only panels that the reader toggled are kept; the server opens the one that blocks.
document.addEventListener("click", (event) => {
  const panel = event.target.closest("summary")?.parentElement;
  if (panel?.id && !event.target.closest("a")) panels.set(panel.id, !panel.open);
});

document.addEventListener("htmx:beforeSwap", (event) => {
  if (!event.detail.shouldSwap) return;
  focused = live().contains(document.activeElement) ? document.activeElement : null;
  scrolled = [...live().querySelectorAll(".scroll[id]")].map((box) => [box.id, box.scrollLeft]);
});

document.addEventListener("htmx:afterSwap", (event) => {
  for (const [id, open] of panels) document.getElementById(id)?.toggleAttribute("open", open);
  for (const [id, left] of scrolled) document.getElementById(id)?.scrollTo(left, 0);
  const wanted = document.getElementById(event.detail.requestConfig.elt.dataset.focus);
  if (wanted) wanted.focus();
  else if (focused && !live().contains(document.activeElement)) twinOf(focused)?.focus({ preventScroll: true });
  if (announcement() !== announced) {
    announced = announcement();
    document.getElementById("announcer").textContent = announced;
  }
});

// The server answers an ended session with a reload, which must wait while there is text to lose.
document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr } = event.detail;
  if (xhr.getResponseHeader("HX-Refresh") && sending) {
    // It would break off the form that is on its way, such as Sign out's.
    event.preventDefault();
  } else if (xhr.getResponseHeader("HX-Refresh") && drafts.unsaved().length) {
    event.preventDefault();
    stop("signed-out");
  } else if ([403, 404].includes(xhr.status)) {
    stop("stopped");
  }
});

document.addEventListener("htmx:afterRequest", (event) => {
  const { status } = event.detail.xhr;
  document.getElementById("offline").hidden = (status >= 200 && status < 300) || [403, 404].includes(status);
});

// Asking again would get the same answer.
function stop(notice) {
  document.getElementById(notice).hidden = false;
  live().querySelector("[hx-trigger]")?.remove();
}

function twinOf(element) {
  if (element.id) return document.getElementById(element.id);
  const name = ["href", "aria-label"].find((each) => element.hasAttribute(each));
  return name && live().querySelector(`[${name}="${CSS.escape(element.getAttribute(name))}"]`);
}
