// The robot's answers, in words for someone who is no engineer.

import { liveOrder } from "./fleet.js";
import { isChangingFloor } from "./floors.js";
import { when } from "./times.js";

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const jobName = (job) => job.name || "Unnamed job";

export function who(caller) {
  const role = (caller ?? "").split(":")[0];
  const known = {
    operator: "the operator",
    agent: "an agent",
    button: "the robot's button",
    fleet: "the fleet's master",
  };
  return known[role] ?? "the robot itself";
}

const ID = "[0-9a-f]{8,12}(?:-\\d+)?\\b";
const PLAINER = [
  [`\\b(closed|avoid|slow|ask) rule ${ID}`, (_, kind) => `the rule “${RULE_KINDS[kind].word}”`],
  [`\\b(Job|Mission|Rule|Trip) ${ID}`, (_, noun) => `The ${noun.toLowerCase()}`],
  [`'s (job|mission) ${ID}`, "'s $1"],
  [`\\bfleet:${ID}`, who],
  [`\\b(job|mission|rule) ${ID}`, "a $1"],
  ["\\b(?:the )?((?:operator|agent):[\\w-]+)", (_, caller) => who(caller)],
  ["^(?:operator|agent)(?= )", (caller) => who(caller)],
  ["^(?:the operator|an agent)", (start) => capital(start)],
  ["\\d{4}-\\d\\d-\\d\\dT[\\d:]{8}[+-]\\d\\d:\\d\\d", (iso) => (Date.parse(iso) ? when(iso) : iso)],
  [" \\([a-z_]+\\):", ":"],
  ["(^|: )(?:goal|id|number|place|places|edges|area|floor): ", "$1"],
  ["\\buse set_floor\\b", "set its floor on the Robot tab"],
  ["^stops\\.(\\d+)\\S*: ", (_, index) => `Stop ${Number(index) + 1}: `],
].map(([pattern, words]) => [new RegExp(pattern, "g"), words]);

/** One of the robot's sentences, less the ids and codes that are meant for programs. */
export const plain = (sentence) =>
  PLAINER.reduce((text, [pattern, words]) => text.replace(pattern, words), sentence ?? "");

/** For each state of a job, an order, a mission or a stop: its word, and its colour. */
export const STATES = {
  queued: ["Queued", "quiet"],
  pending: ["To do", "quiet"],
  running: ["Running", "busy"],
  active: ["Now", "busy"],
  waiting: ["Waiting", "warn"],
  paused: ["Paused", "warn"],
  halted: ["Halted", "warn"],
  succeeded: ["Done", "good"],
  skipped: ["Skipped", "quiet"],
  stopped: ["Stopped", "quiet"],
  cancelled: ["Cancelled", "quiet"],
  failed: ["Failed", "bad"],
  refused: ["Refused", "bad"],
};

export const RULE_KINDS = {
  closed: { word: "Closed", means: "The robot never goes there." },
  avoid: { word: "Avoid", means: "The robot goes there only if there is no other way." },
  slow: { word: "Slow", means: "The robot keeps under a speed there." },
  ask: { word: "Ask first", means: "The robot goes round if it can, or else waits for approval." },
};

export const ruleTitle = (rule) =>
  RULE_KINDS[rule.kind].word + (rule.max_speed ? ` ${rule.max_speed} m/s` : "");

export function ruleTimes(rule) {
  const next =
    rule.changes_at &&
    rule.hours &&
    `${rule.in_force ? "ends" : "starts"} ${when(rule.changes_at)}`;
  return capital(
    dotted(rule.hours, next, rule.until && `until ${when(rule.until)}`) || "until lifted",
  );
}

/** What the robot is doing, as `{title, detail, eta}`. */
export function activity({ status, job, floor }) {
  const changing = isChangingFloor({ status, floor });
  const mission = status.mission?.state === "running" ? status.mission : null;
  const working =
    ["running", "waiting"].includes(job?.state) && (!mission || mission.job) ? job : null;
  const work = working ?? mission;
  if (status.estop)
    return { title: "Emergency stop", detail: "Nothing moves until it is released." };
  if (!work) return resting(status, changing);
  const waits =
    working?.state === "waiting" ||
    /^(awaiting_approval|awaiting_release|waiting)$/.test(mission?.phase) ||
    liveOrder(status)?.horizon.length > 0;
  return {
    title: mission ? onATrip(mission, status.approval, changing) : atAStop(working, status),
    detail: dotted(`For ${who(work.caller)}`, working?.name, work.purpose),
    eta: waits ? null : work.eta_s,
  };
}

function onATrip({ phase, goal }, approval, changing) {
  const to = goal || "a dock";
  const help = { door: "Needs a door opened", lift: "Needs help with a lift" }[approval?.kind];
  const titles = {
    planning: changing ? `Changing floor, to go to ${to}` : `Finding a way to ${to}`,
    waiting: `Waiting for a clear way to ${to}`,
    awaiting_approval: help ?? `Asking to go to ${to}`,
    awaiting_door: `Waiting for a door, to go to ${to}`,
    awaiting_lift: `Waiting for a lift, to go to ${to}`,
    awaiting_release: `Waiting at ${to} for the master`,
    riding: `Riding a lift, to go to ${to}`,
    operating: `Working, on the way to ${to}`,
    undocking: `Undocking, to go to ${to}`,
    docking: `Docking at ${to}`,
  };
  return titles[phase] ?? `Driving to ${to}`;
}

function atAStop(job, status) {
  const at = status.place ? ` at ${status.place}` : "";
  if (job.state === "waiting") return `Waiting for a person${at}`;
  const titles = { planning: "Planning a job", charging: `Charging${at}`, acting: `Working${at}` };
  return titles[job.phase] ?? `Waiting${at}`;
}

function resting(status, changing) {
  const at = status.place ? ` at ${status.place}` : "";
  const { in_charge: inFleet, paused } = status.fleet ?? {};
  // A trip that the master called off is no news.
  const last = inFleet && status.mission?.code === "recalled" ? null : status.mission;
  if (status.carrier === "none") return { title: "No robot is attached", detail: "" };
  if (status.hold) return { title: `On hold${at}`, detail: "Only the operator's orders move it." };
  if (changing) return { title: "Floor not confirmed", detail: "It does not move until it is." };
  if (!status.pose) return { title: "Position unknown", detail: status.unknown[0] ?? "" };
  const order = liveOrder(status);
  if (order?.code) return { title: `Order halted${at}`, detail: plain(order.reason) };
  if (paused) return { title: `Paused${at}`, detail: "By the fleet's master." };
  if (order) {
    const acts = order.base.length > 0 || order.horizon.length === 0;
    const title = acts ? `Working${at}` : `Waiting${at} for the master`;
    return { title, detail: `For the fleet's master · Order ${order.order_id}` };
  }
  if (last?.code === "estop") return { title: `Stopped${at}`, detail: "By the emergency stop." };
  if (last?.code === "held") return { title: `Standing by${at}`, detail: "The hold was lifted." };
  if (last?.state === "stopped") return { title: `Stopped${at}`, detail: plain(last.reason) };
  if (last?.state === "failed") {
    return { title: `Did not reach ${last.goal || "a dock"}`, detail: plain(last.reason) };
  }
  const title = status.charging ? "Charging" : status.docked ? "Docked" : "Standing by";
  const ready = inFleet ? "Ready for the master's orders." : "Ready for work.";
  return { title: title + at, detail: status.battery_low ? "The battery is low." : ready };
}
