// The robot's part in a fleet, read from its status.

export const isTheMasters = (work) => /^fleet(:|$)/.test(work?.caller ?? "");

export const liveOrder = (status) =>
  status?.fleet?.order?.state === "running" ? status.fleet.order : null;

/** A running order with a code has halted, and goes on only when someone says so. */
export const orderState = ({ state, code }, paused) =>
  state !== "running" ? state : code ? "halted" : paused ? "paused" : state;
