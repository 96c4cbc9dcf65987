// Stop and Hold. Every press is sent at once, whatever is pending and whatever the link's state.

import { call, order } from "./api.js";
import { report } from "./reports.js";
import { shortName } from "./robots.js";
import { store } from "./store.js";

const OVERDUE_MS = 1500;
const GIVE_UP_MS = 5000; // so that presses which hang do not keep the next one from a connection
const NEXT_LIFT_MS = 500; // A robot that takes longer to answer is not waited for.

const STOP = {
  operation: "stop",
  word: "Stop",
  state: "stopped",
  done: (subject) => `${subject ?? "The robot"} was told to stop.`,
};
const HOLD = {
  operation: "set_hold",
  word: "Hold",
  state: "held",
  done: (subject) => (subject ? `${subject} is on hold.` : "The hold is on."),
};

const waiting = new Map(); // the latest press of each button, until it is answered
let presses = 0;

/** With no `robot`, each of these goes to every robot, in one request. */
export const stop = (robot) => press(STOP, { robot });
export const hold = (robot) => press(HOLD, { robot, on: true });

async function press(kind, request) {
  const answer = call(kind.operation, request, AbortSignal.timeout(GIVE_UP_MS));
  const { robot } = request;
  const key = `${kind.operation} ${robot ?? ""}`;
  const overdue = () => report(key, failure(kind, robot, { message: "No answer has come." }));
  const mine = { timer: waiting.get(key)?.timer ?? setTimeout(overdue, OVERDUE_MS) };
  waiting.set(key, mine);
  presses += 1;
  const outcome = await answer.then(
    ({ robots }) => ({ done: kind.done(robots ? "Every robot" : robot) }),
    (error) => failure(kind, robot, error),
  );
  if (waiting.get(key) !== mine) return;
  waiting.delete(key);
  clearTimeout(mine.timer);
  report(key, outcome);
}

function failure({ word, state }, robot, { message, robots }) {
  const advice = "Press again, or use the robot's emergency stop.";
  if (robots) return { ...tally(robots, state), advice };
  const whom = robot ?? (store.selected && "all robots");
  const failed = whom ? `NOT ${state}: ${whom}` : `${word} did not get through.`;
  return { failed, causes: [{ reason: message }], advice };
}

function tally(results, state) {
  const causes = results.filter(({ ok }) => !ok);
  const reached = results.filter(({ ok }) => ok).map(({ robot }) => shortName(robot));
  return {
    failed: causes.length > 0 && `NOT ${state}: ${causes.length} of ${results.length} robots`,
    causes,
    done: reached.length > 0 && `Confirmed by ${reached.join(", ")}.`,
  };
}

/** Lifts the hold of each of `robots`. A press on Stop or Hold ends it where it has got to. */
export async function lift(robots) {
  const [before, results] = [presses, []];
  async function liftOne({ name, link }) {
    if (link !== "live") throw new Error("Not sent: it is not answering.");
    if (presses !== before) throw new Error("Not sent: Stop or Hold was pressed meanwhile.");
    await order("set_hold", { on: false }, name);
  }
  for (const robot of robots) {
    const result = liftOne(robot).then(
      () => ({ robot: robot.name, ok: true }),
      (error) => ({ robot: robot.name, ok: false, reason: error.message }),
    );
    results.push(result);
    await Promise.race([result, new Promise((resolve) => setTimeout(resolve, NEXT_LIFT_MS))]);
  }
  const outcome = tally(await Promise.all(results), "lifted");
  report("lift", outcome.failed ? outcome : { done: "The holds are lifted." });
}
