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
// The browser puts typed text back only after this script has run.
addEventListener("pageshow", fit);

// Typing moves lines, so the nearest that still reads the same is taken.
function nearest(lines, wanted, index) {
  const same = [...lines.keys()].filter((each) => lines[each] === wanted);
  return same.sort((a, b) => Math.abs(a - index) - Math.abs(b - index))[0] ?? index;
}

// A finding's place puts the caret there.
document.addEventListener("click", (event) => {
  const place = event.target.closest("a[data-line]");
  if (!place) return;
  event.preventDefault();
  const lines = text.value.split("\n");
  const line = nearest(lines, place.closest("[data-line-text]").dataset.lineText, place.dataset.line - 1);
  const before = [...lines.slice(0, line), [...(lines[line] ?? "")].slice(0, place.dataset.column - 1).join("")];
  const caret = before.join("\n").length;
  text.setSelectionRange(caret, caret);
  text.focus();
});

fit();
