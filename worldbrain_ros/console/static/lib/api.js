// Calls to the table of operations.
//
// A browser opens six connections to a host. Questions get two and orders two, so that a stop
// and a hold always find one free.

import { useEffect, useRef, useState } from "./preact.js";
import { report } from "./reports.js";
import { secret } from "./secret.js";
import { store, useStore, watch } from "./store.js";
import { plain } from "./words.js";

const PATIENCE_MS = 60_000;
const MOST_ORDERS = 2;
const questionLanes = [Promise.resolve(), Promise.resolve()];
const ordersOut = new Set();

// Questions to a robot end when another is selected, so that a slow one keeps no lane.
let asking = { robot: null, end: new AbortController() };
watch(() => {
  if (asking.robot === store.selected) return;
  asking.end.abort();
  asking = { robot: store.selected, end: new AbortController() };
});

/**
 * Sends at once. Throws an Error whose message can be shown. For a call to every robot, its
 * `robots` has the result of each.
 */
export async function call(name, request, signal) {
  let response, answer;
  try {
    response = await fetch(`api/call/${name}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${secret()}`, "Content-Type": "application/json" },
      body: JSON.stringify(request),
      signal,
    });
    answer = await response.json();
  } catch {
    throw new Error("No answer came from the robot.");
  }
  if (response.ok) return answer;
  const error = new Error(plain(answer.reason.replace(`${name}: `, "")));
  throw Object.assign(error, { robots: answer.robots });
}

/** A call to one robot, which gives up when `ended` is aborted or patience runs out. */
async function callRobot(robot, name, request, ended) {
  const end = new AbortController();
  const abort = () => end.abort();
  const timer = setTimeout(abort, PATIENCE_MS);
  ended.addEventListener("abort", abort);
  try {
    ended.throwIfAborted();
    return await call(name, { ...request, robot: robot ?? undefined }, end.signal);
  } finally {
    clearTimeout(timer);
    ended.removeEventListener("abort", abort);
  }
}

/** For an operation that only reads. It waits its turn, and is dropped if no longer `wanted`. */
export function ask(name, request, wanted = () => true) {
  const { robot, end } = asking;
  const send = () => (wanted() ? callRobot(robot, name, request, end.signal) : null);
  const answer = questionLanes.shift().then(send);
  questionLanes.push(answer.catch(() => {}));
  return answer;
}

/** For one that changes something. It never waits here, where a later stop could overtake it. */
export async function order(name, request, robot = store.selected) {
  if (ordersOut.size >= MOST_ORDERS) {
    // Another robot's answer is given up on, rather than have this robot wait for it.
    const other = [...ordersOut].find((out) => out.robot !== robot);
    if (!other) throw new Error("Not sent: earlier orders still await an answer.");
    other.end.abort();
    ordersOut.delete(other);
  }
  const out = { robot, end: new AbortController() };
  const began = asking;
  ordersOut.add(out);
  try {
    const answer = await callRobot(robot, name, request, out.end.signal);
    if (answer.state === "refused") throw new Error(plain(answer.reason));
    return answer;
  } catch (error) {
    // Its form, which would have shown this, went when another robot was selected.
    if (asking !== began) {
      const causes = [{ robot, reason: error.message }];
      report(`order ${robot}`, { failed: "An order was not confirmed.", causes });
    }
    throw error;
  } finally {
    ordersOut.delete(out);
  }
}

/** The course of what a person asked for. `run` takes a function, which may give a sentence. */
export function useTask() {
  const [state, setState] = useState({});
  const busy = useRef(false);
  async function run(work) {
    if (busy.current) return;
    busy.current = true;
    setState({ busy: true });
    try {
      const said = await work();
      setState({ done: typeof said === "string" ? said : "" });
    } catch (error) {
      setState({ error: error.message });
    } finally {
      busy.current = false;
    }
  }
  return { ...state, run, clear: () => busy.current || setState({}) };
}

/**
 * `{answer}`, `{error}`, or neither while it waits. A null `request` asks nothing. A new `version`
 * asks again, and the last answer to the same request stays until the next one comes.
 */
export function useAnswer(name, request, version) {
  const key = request && JSON.stringify(request);
  const live = useStore((s) => s.link === "live");
  const [result, setResult] = useState({});
  useEffect(() => {
    if (!request || !live) return;
    let wanted = true;
    ask(name, request, () => wanted).then(
      (answer) => wanted && setResult({ key, answer }),
      (error) => wanted && setResult({ key, error: error.message }),
    );
    return () => (wanted = false);
  }, [key, version, live]);
  return key && result.key === key ? result : {};
}
