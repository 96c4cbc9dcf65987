// Buttons, and what became of a press.

import { html, useEffect, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { useStore } from "../lib/store.js";
import { Icon } from "./icon.js";

const DOUBLE_TAP_MS = 600;

/** While `off` it ignores presses. Unlike a disabled button, it keeps the focus. */
export function Button({ look = "", icon, label, off, onClick, children, ...rest }) {
  const press = (event) => (off ? event.preventDefault() : onClick?.(event));
  return html`<button type="button" class="button ${look} ${children ? "" : "square"}"
    aria-label=${label} title=${label} aria-disabled=${Boolean(off)} onClick=${press} ...${rest}>
    ${icon && html`<${Icon} name=${icon} />`}${children && html`<span>${children}</span>`}
  </button>`;
}

/**
 * A button that changes something. It is off while its `task` runs, and without a live link to the
 * selected robot, unless it is on `always`.
 */
export function Act({ task, does, off, always, ...rest }) {
  const live = useStore((s) => s.link === "live") || always;
  // The second tap of a double one may land on a button that the first has put there.
  const press = ({ detail: taps }) => does && taps < 2 && task.run(does);
  return html`<${Button} off=${off || !live || task.busy} onClick=${press} ...${rest} />`;
}

/** An `Act` that asks `question` first. A double tap cannot answer it. */
export function AreYouSure({ question, yes, task, does, ...rest }) {
  const [step, setStep] = useState("unasked");
  const box = useRef();
  useLayoutEffect(() => {
    if (step === "asking" || step === "declined") box.current.querySelector("button").focus();
  }, [step]);
  useEffect(() => {
    if (step !== "asking") return;
    const timer = setTimeout(setStep, DOUBLE_TAP_MS, "armed");
    return () => clearTimeout(timer);
  }, [step]);
  if (step === "unasked" || step === "declined") {
    return html`<div class="sure-opener" ref=${box}>
      <${Act} task=${task} onClick=${() => setStep("asking")} ...${rest} />
    </div>`;
  }
  return html`<div class="sure" role="group" aria-label=${question} ref=${box}>
    <p>${question}</p>
    <div class="row">
      <${Button} onClick=${() => setStep("declined")}>No<//>
      <${Act} look="primary" task=${task} does=${does} off=${step !== "armed"}
        always=${rest.always}>${yes}<//>
    </div>
  </div>`;
}

export function Outcome({ task }) {
  const box = useRef();
  useEffect(() => {
    if (task.error) box.current.scrollIntoView({ block: "nearest" });
  }, [task.error]);
  return html`<div class="outcome" role="status" ref=${box}>
    ${task.busy && html`<p class="notice late">Waiting for the robot…</p>`}
    ${task.error && html`<p class="notice bad">${task.error}</p>`}
    ${task.done && html`<p class="notice good">${task.done}</p>`}
  </div>`;
}
