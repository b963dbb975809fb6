// A sync ends before its pushes are judged, so the count beside Warnings is asked for again until they are.
"use strict";

(function follow(wait) {
  const count = document.getElementById("warning-count");
  if (!count.dataset.follow) return;
  setTimeout(async () => {
    const answer = await fetch(count.dataset.follow, { redirect: "manual" }).catch(() => null);
    if (answer?.ok) count.outerHTML = await answer.text();
    // Signed out, or no admin any more.
    else if (answer && answer.status < 429) return;
    follow(Math.min(wait * 1.1, 10000));
  }, wait);
})(400);
