// Calls to the table of operations.
//
// A browser opens six connections to a host. Questions get two and orders two, so that a stop
// and a hold always find one free.

import { useEffect, useRef, useState } from "./preact.js";
import { secret } from "./secret.js";
import { useStore } from "./store.js";
import { plain } from "./words.js";

const PATIENCE_MS = 60_000;
const MOST_ORDERS = 2;
const questionLanes = [Promise.resolve(), Promise.resolve()];
let ordersOut = 0;

/** Sends at once. Throws an Error whose message can be shown. */
export async function call(name, request = {}, patience = PATIENCE_MS) {
  let response, answer;
  try {
    response = await fetch(`api/call/${name}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${secret()}`, "Content-Type": "application/json" },
      body: JSON.stringify(request),
      signal: AbortSignal.timeout(patience),
    });
    answer = await response.json();
  } catch {
    throw new Error("No answer came from the robot.");
  }
  if (!response.ok) throw new Error(plain(answer.reason.replace(`${name}: `, "")));
  return answer;
}

/** For an operation that only reads. It waits its turn, and is dropped if no longer `wanted`. */
export function ask(name, request, wanted = () => true) {
  const answer = questionLanes.shift().then(() => (wanted() ? call(name, request) : null));
  questionLanes.push(answer.catch(() => {}));
  return answer;
}

/** For one that changes something. It never waits here, where a later stop could overtake it. */
export async function order(name, request) {
  if (ordersOut >= MOST_ORDERS) throw new Error("Not sent: earlier orders still await an answer.");
  ordersOut += 1;
  try {
    const answer = await call(name, request);
    if (answer.state === "refused") throw new Error(plain(answer.reason));
    return answer;
  } finally {
    ordersOut -= 1;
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
