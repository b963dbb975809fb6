// The diff stays where it is while a line is chosen or a gap is opened, and a long one is a single tab stop.
"use strict";

(() => {
  const LINES = ".diff .at a";
  // By file: the id of the line that Tab lands on.
  const stops = new Map();
  let held = null;

  const linesOf = (table) => [...table.querySelectorAll(LINES)];

  function setStops(tables = document.querySelectorAll(".diff[data-long]")) {
    for (const table of tables) {
      const lines = linesOf(table);
      const stop = lines.find((line) => line.id === stops.get(table.dataset.long)) ?? lines[0];
      for (const line of lines) line.tabIndex = line === stop ? 0 : -1;
    }
  }

  document.addEventListener("focusin", ({ target }) => {
    const table = target.matches(LINES) && target.closest("[data-long]");
    if (!table) return;
    stops.set(table.dataset.long, target.id);
    setStops([table]);
  });

  document.addEventListener("keydown", (event) => {
    if (!event.target.matches(LINES) || event.altKey || event.ctrlKey || event.metaKey) return;
    const lines = linesOf(event.target.closest(".diff"));
    const at = lines.indexOf(event.target);
    const next = lines[{ ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: lines.length - 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    next.focus();
  });

  // A link's fragment is for browsers without scripts: htmx would scroll it to the top.
  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (detail.elt.closest(".diff")) detail.path = detail.path.split("#")[0];
  });

  document.addEventListener("htmx:beforeSwap", ({ detail }) => {
    const row = detail.requestConfig.elt.closest(".diff tr");
    const line = row?.matches(".aside") ? row.previousElementSibling : row;
    const id = line?.dataset.opens ?? (line?.id || line?.querySelector(".at a")?.id);
    held = id && { id, top: line.getBoundingClientRect().top };
  });

  document.addEventListener("htmx:afterSwap", () => {
    setStops();
    const line = held && document.getElementById(held.id);
    if (!line) return;
    scrollBy(0, line.getBoundingClientRect().top - held.top);
    document.querySelector(".aside form:focus-within")?.scrollIntoView({ block: "nearest" });
    line.scrollIntoView({ block: "nearest" });
    held = null;
  });

  setStops();
})();
