// What needs a person, most pressing first. A need's key changes when its question does.

import { others } from "./robots.js";

export function needs({ status, queue, job: current }) {
  if (!status) return [];
  const { approval } = status;
  const found = [];
  if (approval) {
    const kind = ["door", "lift"].includes(approval.kind) ? approval.kind : "approval";
    found.push({ kind, key: `${approval.id}/${approval.number}`, approval });
  }

  const stuck = queue.filter((job) => job.needs_someone && job.code !== "awaiting_approval");
  // Resuming one job lets the queue behind it go on, so that needs no cards of its own.
  const begun = stuck.filter((job) => job.state !== "queued");
  for (const job of begun.length ? begun : stuck.slice(0, 1)) {
    const stop = job.id === current?.id ? nextStop(current) : undefined;
    const asks = job.state === "waiting" && job.code === "needs_confirmation";
    const key = `${job.id}/${job.state}/${job.code}/${stop?.id}`;
    found.push({ kind: asks ? "confirmation" : "job", key, job, stop });
  }

  // An alarm about a job repeats that job's card.
  const alarms = status.alarms.filter(({ reason }) => !begun.some(({ id }) => reason.includes(id)));
  alarms.forEach((alarm, n) => found.push({ kind: "alarm", key: `${alarm.code}/${n}`, alarm }));
  if (status.estop) found.push({ kind: "estop", key: "estop" });
  if (status.hold) found.push({ kind: "hold", key: "hold", held: status.held });
  return found.sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind));
}

const ORDER = ["alarm", "estop", "approval", "door", "lift", "confirmation", "hold", "job"];

/** Of a robot in the list: all but its hold, which is no news. A silent one needs a person too. */
export function pressingNeeds({ link, state }) {
  if (link !== "live") return link === "lost" ? [{ kind: "lost" }] : [];
  return needs(state).filter(({ kind }) => kind !== "hold");
}

/** How many things wait for a person, on all the robots. */
export const needCount = (store) =>
  (store.link === "live" ? needs(store).length : 0) + others(store).flatMap(pressingNeeds).length;

/** The stop that a job is at, or on its way to. */
export const nextStop = (job) =>
  job.stops.find((stop) => stop.state === "active" || stop.state === "pending");
