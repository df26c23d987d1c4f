// The browser's half of acting.py. Streamlit's sanitiser drops a script with a less-than sign in it.
window.ragauditActing ??= (() => {
  const FIELD = /st-key-typed-(\w+-\w+)-(\w+)-\d+(-focus)?/;
  const TYPING_MS = 700;

  // Typed text is kept for this tab, and for a later one in case this is closed.
  const stores = ["sessionStorage", "localStorage"].flatMap(name => {
    try { return [window[name]]; } catch { return []; }
  });
  const initials = new Map();
  const met = new WeakSet();
  const handled = new Set();

  const valueOf = input => (input.type === "checkbox" ? input.checked : input.value);
  const isList = input => input.getAttribute("role") === "combobox";
  const frame = () => new Promise(requestAnimationFrame);

  function fieldOf(input) {
    const box = input.closest?.('[class*="st-key-typed-"]');
    const [, name, version, focus] = box?.className.match(FIELD) ?? [];
    return name && { box, name: `ragaudit-${name}`, version, focus, start: name + version };
  }

  const draftOf = field => JSON.parse(stores.map(store => store.getItem(field.name)).find(Boolean) ?? "null");

  function forget(name) {
    const own = stores[0]?.getItem(name);
    for (const store of stores) if (store.getItem(name) === own) store.removeItem(name);
  }

  function keep(input) {
    const field = fieldOf(input);
    if (!field || !met.has(input)) return;
    const value = valueOf(input);
    if (value === initials.get(field.start)) {
      field.box.querySelector(".ra-kept")?.remove();
      return forget(field.name);
    }
    // The version that the typing started from, to tell when the stored text has changed under it.
    const version = draftOf(field)?.version ?? field.version;
    for (const store of stores) store.setItem(field.name, JSON.stringify({ value, version }));
  }

  function type(input, text) {
    // React ignores a value that is set through its own setter.
    Object.getOwnPropertyDescriptor(Object.getPrototypeOf(input), "value").set.call(input, text);
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  let choosing = Promise.resolve();

  async function choose(input, label) {
    if (input.value === label || input === document.activeElement) return;
    const before = document.activeElement;
    input.focus({ preventScroll: true });
    type(input, label);
    for (let tries = 60; tries && input.isConnected; tries--) {
      await frame();
      const option = [...document.querySelectorAll("[role=option]")].find(each => each.textContent === label);
      if (option) {
        option.click();
        break;
      }
    }
    await frame();
    input.blur();
    before?.focus({ preventScroll: true });
  }

  function remark(field, textContent, style = "") {
    field.box.querySelector(".ra-kept")?.remove();
    field.box.append(Object.assign(document.createElement("div"), { textContent, className: `ra-kept ${style}` }));
  }

  function restore(input) {
    const field = fieldOf(input);
    if (!field || met.has(input) || input.closest("[data-testid=stMultiSelect]")) return;
    if (input.dataset.text) input.value = decodeURIComponent(input.dataset.text);
    // A widget gets its text a moment after it appears.
    if (input.value === "" && (field.version !== "empty" || isList(input))) return;
    met.add(input);
    if (!initials.has(field.start)) initials.set(field.start, valueOf(input));
    if (field.focus) input.focus({ preventScroll: true });
    const draft = draftOf(field);
    const initial = initials.get(field.start);
    if (!draft) return;
    // From now on it is this tab's too, and so is forgotten when this tab saves it.
    stores[0].setItem(field.name, JSON.stringify(draft));
    if (draft.value === initial) return forget(field.name);
    if (draft.version !== field.version) {
      remark(field, `Above is your unsaved text. What is stored has changed, and is now:\n${initial}`, "ra-clash");
    } else if (input.tagName === "TEXTAREA") {
      remark(field, "Not saved yet.");
    }
    // A new widget resets itself once, at the latest on its first change. So that change is one to throw away.
    if (!isList(input) && input.type !== "checkbox") type(input, `${draft.value} `);
    for (const wait of [0, 300]) setTimeout(fill, wait, input, field);
  }

  function fill(input, field) {
    const value = draftOf(field)?.value ?? valueOf(input);
    if (!input.isConnected || value === valueOf(input)) return;
    if (input.type === "checkbox") input.click();
    else if (isList(input)) choosing = choosing.then(() => choose(input, value));
    else type(input, value);
  }

  function firstSight(selector, pattern, then) {
    for (const element of document.querySelectorAll(selector)) {
      const found = element.className.match(pattern);
      if (found && !handled.has(found[0])) {
        handled.add(found[0]);
        then(element, found[1]);
      }
    }
  }

  let trace;

  function look() {
    // On a phone the next trace is read from its top.
    const shown = document.querySelector("[data-testid=stMain] .ra-answers ~ .ra-trace");
    if (shown && trace && shown.textContent !== trace && 640 >= innerWidth) shown.scrollIntoView();
    trace = shown?.textContent;
    firstSight(".ra-desk", /ra-spent-(\w+)-\w+/, (_, scope) => {
      Object.keys(stores[0] ?? {}).filter(name => name.startsWith(`ragaudit-${scope}`)).forEach(forget);
    });
    document.querySelectorAll('[class*="st-key-typed-"] :is(input, textarea)').forEach(restore);
    firstSight(".ra-outcome", /ra-turn-\S+/, outcome => {
      // Again once the elements around it have taken their heights.
      for (const wait of [0, 400]) setTimeout(() => outcome.scrollIntoView({ block: "nearest" }), wait);
    });
  }

  new MutationObserver(look).observe(document.body, {
    childList: true,
    subtree: true,
    characterData: true,
    attributeFilter: ["class", "value"],
  });
  look();
  addEventListener("input", event => event.isTrusted && !isList(event.target) && keep(event.target), true);
  // A list gives no sign of a choice, so it is read when it is left.
  const keepList = input => input?.getAttribute && isList(input) && keep(input);
  addEventListener("focusout", event => setTimeout(keepList, 50, event.target), true);
  addEventListener("pagehide", () => keepList(document.activeElement));

  let typedAt = -TYPING_MS;
  addEventListener("keydown", event => {
    const inField = event.target.matches?.("input, textarea");
    const plain = event.key?.length === 1 && !event.ctrlKey && !event.metaKey;
    // Streamlit takes each repeat of a held key for a new press.
    const commands = event.key === "Enter" || (event.ctrlKey && event.key.match(/^Arrow(Up|Down)/));
    if (event.repeat && (commands || !inField)) return event.stopImmediatePropagation();
    if (inField || !plain) return;
    // A sentence that misses its field is not a row of shortcuts.
    const shortcuts = [...document.querySelectorAll("button kbd")].map(each => each.textContent.toLowerCase());
    const typing = TYPING_MS > event.timeStamp - typedAt;
    if (typing || ![" ", ...shortcuts].includes(event.key.toLowerCase())) typedAt = event.timeStamp;
    if (typing) event.stopImmediatePropagation();
  }, true);
  // Between React and the shortcuts: Esc in a list closes only that list.
  document.documentElement.addEventListener("keydown", event => {
    if (event.key === "Escape" && event.target.closest?.("[role=combobox], [role=listbox]")) {
      event.stopPropagation();
    }
  });
  addEventListener("click", event => {
    const button = event.target.closest?.('[class*="st-key-act-"] button');
    if (!button) return;
    if (event.detail > 1) event.stopImmediatePropagation();
    // With the focus, it would take each space for a click.
    if (event.detail) button.blur();
    for (const each of document.querySelectorAll("[data-pressed]")) delete each.dataset.pressed;
    // A row's answers are quick, and the mark would cost them a frame.
    if (!button.closest(".ra-buttons")) button.dataset.pressed = "";
  }, true);
  return true;
})();
