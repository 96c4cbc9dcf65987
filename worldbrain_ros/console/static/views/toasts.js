// The reports, over the map.

import { Button } from "../controls/button.js";
import { Icon } from "../controls/icon.js";
import { html } from "../lib/preact.js";
import { report } from "../lib/reports.js";
import { useStore } from "../lib/store.js";

/** Each reason once, after the robots that share it. */
function Causes({ causes }) {
  return [...new Set(causes.map(({ reason }) => reason))].map((reason) => {
    const robots = causes.filter((cause) => cause.robot && cause.reason === reason);
    const names = robots.map(({ robot }) => robot).join(", ");
    return html`<p>${names && html`<strong>${names}: </strong>`}${reason}</p>`;
  });
}

function Toast({ failed, causes, advice, done, dismiss }) {
  if (!failed) return html`<p class="toast"><${Icon} name="check" />${done}</p>`;
  return html`<div class="toast failed">
    <${Icon} name="alarm" />
    <div>
      <b>${failed}</b>
      <${Causes} causes=${causes} />
      <p>${advice}</p>
      ${done && html`<p class="others">${done}</p>`}
    </div>
    <${Button} look="bare" icon="cross" label="Dismiss" onClick=${dismiss} />
  </div>`;
}

export function Toasts() {
  const reports = [...useStore((s) => s.reports)];
  return html`<div class="toasts" role="alert">
    ${reports.map(
      ([key, content]) =>
        html`<${Toast} key=${key} ...${content} dismiss=${() => report(key, null)} />`,
    )}
  </div>`;
}
