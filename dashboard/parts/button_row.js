// The browser's half of button_row.py.
export default function ({ setTriggerValue }) {
  const rowOf = (element) => element.closest?.(".ra-buttons");

  function press(event) {
    const button = event.target.closest?.(".ra-buttons button");
    if (!button || !document.querySelector('[data-test-connection-state="CONNECTED"]')) return;
    const typed = [...rowOf(button).querySelectorAll("input")].map((input) => [input.name, input.value]);
    setTriggerValue("press", { button: button.name, typed: Object.fromEntries(typed) });
  }

  function shortcut(event) {
    const inField = event.target.matches?.("input, textarea");
    // Frees the keys for the buttons.
    if (event.key === "Enter" && inField && !event.isComposing && rowOf(event.target)) event.target.blur();
    if (inField || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
    // A keyboard of another alphabet has no P, and its key in that place counts.
    const letter = /^[ -~]+$/.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
    const buttons = [...document.querySelectorAll(".ra-buttons button")];
    buttons.find((each) => each.getAttribute("aria-keyshortcuts") === letter)?.click();
  }

  window.raButtonRow?.abort();
  const listening = (window.raButtonRow = new AbortController());
  document.addEventListener("click", press, { signal: listening.signal });
  document.addEventListener("keydown", shortcut, { signal: listening.signal });
  return () => listening.abort();
}
