// What the robot is doing, and its battery. Nothing here is ever old.

import { Name } from "../controls/fields.js";
import { Icon } from "../controls/icon.js";
import { needCount, pressingNeeds } from "../lib/needs.js";
import { html } from "../lib/preact.js";
import { select } from "../lib/robots.js";
import { store, useStore } from "../lib/store.js";
import { duration, fromNow } from "../lib/times.js";
import { activity } from "../lib/words.js";

const NOT_LIVE = {
  connecting: { title: "Connecting…", detail: "" },
  lost: { title: "No link to the robot", detail: "It may still be moving. Trying again…" },
};

function Battery({ status }) {
  const level = status?.battery ?? null;
  const note =
    level === null
      ? "Unknown"
      : status.charging
        ? "Charging"
        : status.battery_low
          ? "Low"
          : "Battery";
  const tone = level === null ? "quiet" : status.battery_low ? "bad" : "good";
  return html`<div class="battery ${tone}" role="group" aria-label="Battery">
    <svg viewBox="0 0 30 16" aria-hidden="true">
      <path d="M4 1h19a3 3 0 0 1 3 3v8a3 3 0 0 1-3 3H4a3 3 0 0 1-3-3V4a3 3 0 0 1 3-3zM29 6v4" />
      <rect x="3.5" y="3.5" rx="1.2" height="9" width=${Math.round(level ?? 0) / 5} />
    </svg>
    <b>${level === null ? "–" : `${Math.floor(level)}%`}</b><small>${note}</small>
  </div>`;
}

/** The selected robot's cards, or if nothing presses there, those of the next robot in need. */
function showNeeds() {
  const inNeed = store.robots.filter((robot) => pressingNeeds(robot).length);
  const answering = inNeed.filter(({ link }) => link === "live");
  const names = (answering.length ? answering : inNeed).map(({ name }) => name);
  if (names.length && !names.includes(store.selected)) select(names[0]);
  setTimeout(() => document.getElementById("needs").focus()); // once they are drawn
}

export function Header() {
  const selected = useStore((s) => s.selected);
  const link = useStore((s) => s.link);
  const status = useStore((s) => s.status);
  useStore((s) => s.job);
  const live = link === "live";
  const { title, detail, eta } = live ? activity(store) : (NOT_LIVE[link] ?? {});
  const waiting = useStore(needCount);
  return html`<header class="header">
    <div class="brand">
      <img src="icon.svg" alt="" /><div><b>WorldBrain</b><small>${status?.world}</small></div>
    </div>
    <div class="activity">
      ${selected && html`<${Name} name=${selected} />`}
      <h1 aria-live="polite">${title}</h1>
      <p class="detail">${detail}</p>
      <p class="ends">${eta ? `Done in ${duration(eta)}, at ${fromNow(eta)}` : ""}</p>
    </div>
    ${
      waiting > 0 &&
      html`<button class="bell" aria-label="Show what needs you: ${waiting}"
      onClick=${showNeeds}><${Icon} name="alarm" />${waiting}</button>`
    }
    <${Battery} status=${live ? status : null} />
  </header>`;
}
