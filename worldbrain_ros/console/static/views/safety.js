// Stop and Hold. One press sends at once, whatever else is pending and whatever the link's state.

import { Button } from "../controls/button.js";
import { Icon } from "../controls/icon.js";
import { call } from "../lib/api.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { store, useStore } from "../lib/store.js";

const OVERDUE_MS = 1500;
const SHOWN_MS = 3000;

// A press on Hold only ever turns it on. It is lifted from its card.
const ORDERS = {
  Stop: { name: "stop", request: {}, done: "The robot was told to stop." },
  Hold: { name: "set_hold", request: { on: true }, done: "The robot is on hold." },
};

export function Safety() {
  const viewer = useStore((s) => s.role === "viewer");
  const held = useStore((s) => s.link === "live" && Boolean(s.status.hold));
  const [result, setResult] = useState(null);
  const presses = useRef({ count: 0, timer: 0, out: {} }).current;

  async function press(word) {
    const { name, request, done } = ORDERS[word];
    // A press that hangs gives its connection up to the next one.
    presses.out[word]?.abort();
    const attempt = (presses.out[word] = new AbortController());
    const answer = call(name, request, attempt.signal);
    const number = ++presses.count;
    const show = (next, then, delay) => {
      if (number !== presses.count) return;
      clearTimeout(presses.timer);
      setResult(next);
      if (delay) presses.timer = setTimeout(setResult, delay, then);
    };
    show(result?.failed ? result : null, { failed: word, why: "No answer has come." }, OVERDUE_MS);
    try {
      await answer;
      show({ done }, null, SHOWN_MS);
    } catch (error) {
      show({ failed: word, why: error.message });
    }
  }

  useLayoutEffect(() => {
    const onKey = ({ key, repeat }) => key === "Escape" && !repeat && store.role !== "viewer" && press("Stop");
    addEventListener("keydown", onKey, true);
    return () => removeEventListener("keydown", onKey, true);
  });

  if (viewer) return html`<div class="safety viewing"><${Icon} name="eye" />View only</div>`;
  return html`<div class="safety" role="group" aria-label="Stop and hold">
    <button class="hold ${held ? "on" : ""}" onClick=${() => press("Hold")}
      title="Stop the robot, and keep it from setting off again">
      <${Icon} name="hold" />${held ? "On hold" : "Hold"}
    </button>
    <button class="stop" aria-keyshortcuts="Escape" onClick=${() => press("Stop")}>
      <${Icon} name="stop" />Stop<kbd aria-hidden="true">Esc</kbd>
    </button>
    <div class="toasts" role="alert">
      ${result?.done && html`<p class="toast"><${Icon} name="check" />${result.done}</p>`}
      ${result?.failed && html`<div class="toast failed">
        <${Icon} name="alarm" />
        <p><b>${result.failed} did not get through.</b> ${result.why} Press again, or use the
          ${" "}emergency stop on the robot.</p>
        <${Button} look="bare" icon="cross" label="Dismiss" onClick=${() => setResult(null)} />
      </div>`}
    </div>
  </div>`;
}
