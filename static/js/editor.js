// Line numbers for the editor, and a way from a finding to its place.
"use strict";

const text = document.querySelector(".editor textarea");
const gutter = document.querySelector(".editor pre");
const MIN_ROWS = 18;

function fit() {
  const lines = text.value.split("\n").length;
  gutter.textContent = Array.from({ length: lines }, (_, index) => index + 1).join("\n");
  text.rows = Math.max(lines + 1, MIN_ROWS);
}

text.addEventListener("input", fit);

// A finding's place puts the caret there.
document.addEventListener("click", (event) => {
  const place = event.target.closest("a[data-line]");
  if (!place) return;
  event.preventDefault();
  const lines = text.value.split("\n");
  const line = Number(place.dataset.line) - 1;
  const before = [...lines.slice(0, line), [...(lines[line] ?? "")].slice(0, place.dataset.column - 1).join("")];
  const caret = before.join("\n").length;
  text.setSelectionRange(caret, caret);
  text.focus();
});

fit();
