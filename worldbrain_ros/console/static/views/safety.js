// Stop and Hold. Every press is sent at once, whatever is pending and whatever the link's state.

import { Button } from "../controls/button.js";
import { Icon } from "../controls/icon.js";
import { call } from "../lib/api.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { store, useStore } from "../lib/store.js";

const OVERDUE_MS = 1500;
const GIVE_UP_MS = 5000; // so that presses which hang do not keep the next one from a connection
const SHOWN_MS = 2500;

/** A function to press with, and a toast for the latest press. A failure stays until it is read. */
function usePress(word, operation, request, done) {
  const [result, setResult] = useState(null);
  const latest = useRef({ number: 0, timer: 0 }).current;

  function later(next, delay) {
    clearTimeout(latest.timer);
    latest.timer = setTimeout(setResult, delay, next);
  }
  async function press() {
    const answer = call(operation, request, GIVE_UP_MS);
    const number = ++latest.number;
    if (!latest.waiting) later({ why: "No answer has come." }, OVERDUE_MS);
    latest.waiting = true;
    const why = await answer.then(
      () => "",
      (error) => error.message,
    );
    if (number !== latest.number) return;
    latest.waiting = false;
    clearTimeout(latest.timer);
    setResult({ why });
    if (!why) later(null, SHOWN_MS);
  }

  const toast = result?.why
    ? html`<div class="toast failed">
        <${Icon} name="alarm" />
        <p>
          <b>${word} did not get through.</b>
          ${result.why} Press again, or use the robot's emergency stop.
        </p>
        <${Button} look="bare" icon="cross" label="Dismiss" onClick=${() => setResult(null)} />
      </div>`
    : result && html`<p class="toast"><${Icon} name="check" />${done}</p>`;
  return [press, toast];
}

export function Safety() {
  const viewer = useStore((s) => s.role === "viewer");
  const held = useStore((s) => s.link === "live" && Boolean(s.status.hold));
  const reason = useStore((s) => s.status?.held?.reason ?? ""); // A second press keeps it.
  const [stop, stopToast] = usePress("Stop", "stop", {}, "The robot was told to stop.");
  // This button only ever turns the hold on. It is lifted from its card.
  const [hold, holdToast] = usePress("Hold", "set_hold", { on: true, reason }, "The hold is on.");

  useLayoutEffect(() => {
    function onKey({ key, repeat }) {
      if (key === "Escape" && !repeat && store.role !== "viewer") stop();
    }
    addEventListener("keydown", onKey, true);
    return () => removeEventListener("keydown", onKey, true);
  }, []);

  if (viewer) return html`<div class="safety viewing"><${Icon} name="eye" />View only</div>`;
  return html`<div class="safety" role="group" aria-label="Stop and hold">
    <button class="hold ${held ? "on" : ""}" onClick=${hold}
      title="Stop the robot, and keep it from setting off again">
      <${Icon} name="hold" />${held ? "On hold" : "Hold"}
    </button>
    <button class="stop" aria-keyshortcuts="Escape" onClick=${stop}>
      <${Icon} name="stop" />Stop<kbd aria-hidden="true">Esc</kbd>
    </button>
    <div class="toasts" role="alert">${stopToast}${holdToast}</div>
  </div>`;
}
