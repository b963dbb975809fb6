// Keeps what is typed on a change set's pages until it has been sent, in the storage of this tab.
// A form's draft is known by its `data-draft`, which names the version that the text is based on, or by its box's id.
"use strict";

const drafts = (() => {
  const main = document.querySelector("main");
  const account = `draft ${main.dataset.account} `;
  const scope = `${account}${main.dataset.drafts} `;
  // Such a page holds text that is on its way, and has no say in what becomes of it.
  const carried = document.querySelector("[data-carried]");
  const isOn = Boolean(main.dataset.drafts) && !carried;
  // Fields that the server handed back. A live update keeps the field, but not its form.
  const handedBack = new Set(document.querySelectorAll("[data-unsaved] :is(textarea, input)"));
  let followed = null;
  let sent = null;

  const boxOf = (form) => form?.querySelector("textarea:not([readonly])");
  const forms = () => [...document.forms].filter(boxOf);
  const fieldsOf = (form) => [...form.querySelectorAll("textarea, input[type=text]:not([list])")];
  const keyOf = (form) => scope + (form.dataset.draft ?? boxOf(form).id);
  const isTyped = (field) => field.value !== field.defaultValue || (field.value && handedBack.has(field));
  const unsaved = () => forms().filter((form) => fieldsOf(form).some(isTyped));
  const plain = (text) => text.replaceAll("\r\n", "\n").trim();

  // Storage may be full, or switched off.
  function storing(use) {
    try {
      return isOn && use(sessionStorage);
    } catch {
      return false;
    }
  }

  const forget = (key) => storing((storage) => storage.removeItem(key));
  const stored = (prefix) =>
    storing((storage) => Object.keys(storage).filter((key) => key.startsWith(prefix)).map((key) => [key, JSON.parse(storage[key])])) || [];

  // Whether the form's text is safe now.
  function keep(form) {
    const typed = fieldsOf(form).filter(isTyped);
    const box = boxOf(form);
    const draft = {
      values: Object.fromEntries(typed.map((field) => [field.name, field.value])),
      label: form.dataset.draftLabel ?? box.labels[0]?.textContent ?? box.ariaLabel,
      url: form.dataset.draft && form.action,
      isSent: keyOf(form) === sent,
    };
    forget(keyOf(form));
    const isKept = !typed.length || storing((storage) => Boolean((storage[keyOf(form)] = JSON.stringify(draft))));
    // On Back, the browser would put its own copy, which may be older, over the draft.
    if (isOn) for (const field of fieldsOf(form)) field.autocomplete = isKept ? "off" : "on";
    return isKept;
  }

  function fill(field, value) {
    if (field.value === value) return;
    field.value = value;
    field.dispatchEvent(new Event("input"));
  }

  function discard(form) {
    for (const field of fieldsOf(form)) fill(field, field.defaultValue);
    forget(keyOf(form));
  }

  // A form that was taken is answered with a redirect. One that was refused comes back with its text, perhaps in another box.
  function settle() {
    const wasTaken = performance.getEntriesByType("navigation")[0]?.redirectCount > 0;
    for (const [key, draft] of stored(account).filter(([, each]) => each.isSent)) {
      const texts = Object.values(draft.values).map(plain);
      const back = forms().find((form) => handedBack.has(boxOf(form)) && texts.includes(plain(boxOf(form).value)));
      if (wasTaken || back) forget(key);
      else storing((storage) => storage.setItem(key, JSON.stringify({ ...draft, isSent: false })));
      const own = back && new Map(stored(scope)).get(keyOf(back))?.values[boxOf(back).name];
      if (own) {
        fill(boxOf(back), `${own}\n\n${boxOf(back).value}`);
        keep(back);
      }
    }
  }

  function restore() {
    for (const note of main.querySelectorAll(":scope > .draft")) note.remove();
    const homeless = new Map(stored(scope));
    for (const form of forms()) {
      const draft = homeless.get(keyOf(form));
      homeless.delete(keyOf(form));
      const fields = fieldsOf(form).filter((field) => field.name in (draft?.values ?? {}));
      // Where a box starts with text of its own, a draft in it could be taken for what is saved.
      if (fields.some((field) => field.defaultValue && !isTyped(field))) {
        form.prepend(notice(["This form holds text that you typed earlier and did not save."], () => discard(form)));
      }
      for (const field of fields) fill(field, draft.values[field.name]);
      keep(form);
    }
    for (const [key, draft] of homeless) {
      const text = element("p", Object.values(draft.values).join("\n\n"), { className: "typed", tabIndex: 0 });
      const name = draft.url ? element("a", draft.label, { href: draft.url }) : draft.label;
      main.prepend(notice([element("b", "Not sent yet: "), name], () => forget(key), draft.url ? [] : [text]));
    }
  }

  function element(tag, content, properties = {}) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...[content].flat());
    return made;
  }

  function notice(words, onDiscard, more = []) {
    const button = element("button", "Discard", { type: "button", className: "button small push" });
    const head = element("p", [element("span", words), button], { className: "row" });
    const made = element("div", element("div", [head, ...more]), { className: "draft notice tone-warn" });
    button.addEventListener("click", () => {
      onDiscard();
      made.remove();
    });
    return made;
  }

  function send(form) {
    sent = boxOf(form) && keyOf(form);
    if (sent) keep(form);
  }

  document.addEventListener("input", ({ target }) => boxOf(target.form) && keep(target.form));
  document.addEventListener("htmx:afterSwap", restore);

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    const form = link?.closest("form");
    // Cancel: it leaves the form, or takes it off the page.
    if (boxOf(form) && link.matches("[data-discard], [hx-boost]")) discard(form);
    followed = link;
    setTimeout(() => (followed = null), 1000);
  }, true);

  settle();
  restore();
  addEventListener("pageshow", (event) => {
    if (!event.persisted) return;
    sent = null;
    restore();
  });

  const unkept = (except) => unsaved().some((form) => form !== except && !keep(form));
  const home = location.href.match(/^.*?\/change-sets\/[^/]+\//)?.[0];
  const staysHome = () => isOn && home && followed?.href.startsWith(home);
  const wouldBeLost = () => (staysHome() ? unkept(null) : Boolean(carried || unsaved().length || stored(scope).length));
  return { unsaved, unkept, send, wouldBeLost };
})();
