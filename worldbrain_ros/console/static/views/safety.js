// The Stop and Hold buttons. The big ones act on every robot.

import { Icon } from "../controls/icon.js";
import { hold, stop } from "../lib/halts.js";
import { html, useLayoutEffect } from "../lib/preact.js";
import { isHeld } from "../lib/robots.js";
import { store, useSeveral, useStore } from "../lib/store.js";

export function Safety() {
  const viewer = useStore((s) => s.role === "viewer");
  const held = useStore((s) => s.link === "live" && s.robots.every(isHeld));
  const words = useSeveral()
    ? { stop: "Stop all", hold: held ? "All held" : "Hold all", whom: "every robot" }
    : { stop: "Stop", hold: held ? "On hold" : "Hold", whom: "the robot" };

  useLayoutEffect(() => {
    function onKey({ key, repeat }) {
      if (key === "Escape" && !repeat && store.role !== "viewer") stop();
    }
    addEventListener("keydown", onKey, true);
    return () => removeEventListener("keydown", onKey, true);
  }, []);

  if (viewer) return html`<div class="safety viewing"><${Icon} name="eye" />View only</div>`;
  // Hold only ever turns the hold on. It is lifted from its card.
  return html`<div class="safety" role="group" aria-label="Stop and hold">
    <button class="hold ${held ? "on" : ""}" onClick=${() => hold()}
      title="Stop ${words.whom}, and keep it from setting off again">
      <${Icon} name="hold" />${words.hold}
    </button>
    <button class="stop" aria-keyshortcuts="Escape" onClick=${() => stop()}>
      <${Icon} name="stop" />${words.stop}<kbd aria-hidden="true">Esc</kbd>
    </button>
  </div>`;
}

/** Says whose cards and panels follow, and stops or holds that robot alone. */
export function SelectedRobot({ name }) {
  const operator = useStore((s) => s.role === "operator");
  const held = useStore((s) => s.robots.some((robot) => robot.name === name && isHeld(robot)));
  const word = held ? "On hold" : "Hold";
  return html`<div class="selected">
    <h2>${name}</h2>
    ${
      operator &&
      html`<button class="hold ${held ? "on" : ""}" onClick=${() => hold(name)}
          aria-label="${word}${held ? ":" : ""} ${name}">${word}</button>
        <button class="stop" aria-label="Stop ${name}" onClick=${() => stop(name)}>Stop</button>`
    }
  </div>`;
}
