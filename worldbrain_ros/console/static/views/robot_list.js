// Every robot at a glance. A press selects one.

import { Name } from "../controls/fields.js";
import { Icon } from "../controls/icon.js";
import { hasFloors, isChangingFloor } from "../lib/floors.js";
import { pressingNeeds } from "../lib/needs.js";
import { html } from "../lib/preact.js";
import { isHeld, others, select, sharesTheSite, shortName } from "../lib/robots.js";
import { store, useStore } from "../lib/store.js";
import { activity, dotted } from "../lib/words.js";

const MOST_ROWS = 4;
const FLAGS = {
  lost: ["Not answering", "bad"],
  alarm: ["Alarm", "bad"],
  estop: ["E-stop", "bad"],
  approval: ["Needs approval", "kind-ask"],
  door: ["Open a door", "kind-ask"],
  lift: ["Work a lift", "kind-ask"],
  confirmation: ["Please confirm", "kind-ask"],
  job: ["A job waits", "warn"],
};

function flagsOf(robot) {
  const kinds = new Set(pressingNeeds(robot).map(({ kind }) => kind));
  return [...kinds].map((kind) => FLAGS[kind]);
}

function whereabouts({ place, pose, mission }) {
  if (place) return `At ${place}`;
  const passed = mission?.state === "running" && mission.visited.at(-1);
  if (passed) return `Past ${passed}`;
  return pose ? `At ${pose.x.toFixed(1)}, ${pose.y.toFixed(1)}` : "";
}

/** Nothing here is ever old. */
function summary(robot) {
  if (robot.link === "connecting") return { doing: "Connecting…" };
  if (robot.link === "lost") return { where: "It may still be moving" };
  const { status } = robot.state;
  const floor = hasFloors(robot.state) && status.floor;
  const apart = store.frame && !sharesTheSite(robot, store);
  return {
    doing: activity({ ...robot.state, status: { ...status, place: null } }).title,
    where: dotted(
      isChangingFloor(robot.state) ? "Changing floor" : dotted(floor, whereabouts(status)),
      apart && "on another map",
    ),
    battery: status.battery === null ? "" : `${Math.floor(status.battery)}%`,
    low: status.battery_low,
  };
}

function Row({ robot, selected }) {
  const { doing, where, battery, low } = summary(robot);
  const [flags, held] = [flagsOf(robot), isHeld(robot)];
  const [flag, tone] = flags[0] ?? [];
  const more = flags.length > 1 ? ` +${flags.length - 1}` : "";
  const said = dotted(
    ...[robot.name, ...flags.map(([words]) => words), held && "Held", doing, where],
    battery && `Battery ${battery}${low ? ", low" : ""}`,
  );
  return html`<button class=${tone} aria-pressed=${selected} aria-label=${said} title=${said}
    tabindex=${selected ? 0 : -1} onClick=${() => select(robot.name)}>
    <span class="top">
      <${Name} name=${shortName(robot.name)} />
      ${held && html`<span class="held"><${Icon} name="hold" /></span>`}
      <span class="charge ${low ? "low" : ""}">${battery}</span>
    </span>
    <span class="state">
      ${flag && html`<span class="flag">${flag}${more}</span>`}
      <span class="doing">${doing}</span>
      <span class="where">${where}</span>
    </span>
  </button>`;
}

/** The arrows only move the focus, since selecting another robot empties the forms. */
function onKeyDown(event) {
  const rows = [...event.currentTarget.querySelectorAll("button")];
  const [back, on] = [-1, 1].map((step) => rows.indexOf(event.target) + step);
  const keys = { ArrowLeft: back, ArrowUp: back, ArrowRight: on, ArrowDown: on, Home: 0, End: -1 };
  if (!(event.key in keys)) return;
  event.preventDefault();
  rows.at(keys[event.key] % rows.length).focus();
}

export function RobotList() {
  const robots = useStore((s) => s.robots);
  const selected = useStore((s) => s.selected);
  const spoken = others(store).flatMap((robot) =>
    flagsOf(robot).map(([words]) => `${robot.name}: ${words}.`),
  );
  return html`<div class="robots" role="toolbar" aria-label="Robots" onKeyDown=${onKeyDown}
    style=${{ "--columns": Math.max(2, Math.ceil(robots.length / MOST_ROWS)) }}>
    ${robots.map(
      (robot) =>
        html`<${Row} key=${robot.name} robot=${robot} selected=${robot.name === selected} />`,
    )}
    <p class="unseen" aria-live="assertive">${spoken.join(" ")}</p>
  </div>`;
}
