// Everything that the page knows, and the way to follow it.

import { useLayoutEffect, useReducer, useRef } from "./preact.js";

/** The parts of the store that are about the selected robot. */
export const NOTHING_KNOWN = {
  // The latest overview. It is old unless `link` is live.
  status: null,
  now: null,
  queue: [],
  job: null,
  route: [],
  route_beyond: [],
  blocked: [],
  blocked_elsewhere: [],
  frame: null,
  floor: null, // the robot's
  floors: [],
  versions: {},
  chosenFloor: null, // Null follows the robot.
  // Fetched again whenever their versions change. What they draw is all on `world.floor`.
  world: null,
  grid: null,
  gridNote: "",
  rules: [],
  layerProblem: "",
  tool: null, // what the shown panel draws on the map, and does with a tap there
};

export const store = {
  ...NOTHING_KNOWN,
  link: "connecting", // to the selected robot. Or live, lost, locked.
  lostBecause: "",
  role: null, // operator or viewer
  robots: [], // each with its `name`, `link`, `lostBecause`, and its overview as `state`
  selected: null, // its name. A lone robot has none.
  tab: "Robot",
  reports: new Map(),
};

const watchers = new Set();

export function update(changes) {
  Object.assign(store, changes);
  for (const watcher of [...watchers]) {
    try {
      watcher();
    } catch (error) {
      console.error(error); // One part's fault must not leave the others showing old data.
    }
  }
}

/** Calls `watcher` after each update, until the function that it returns is called. */
export function watch(watcher) {
  watchers.add(watcher);
  return () => watchers.delete(watcher);
}

/** `next`, with every part that has not changed taken from `old`, so that `===` tells. */
export function reuse(old, next) {
  if (!old || !next || typeof old !== "object" || typeof next !== "object") return next;
  const keys = Object.keys(next);
  for (const key of keys) next[key] = reuse(old[key], next[key]);
  const same = keys.length === Object.keys(old).length && keys.every((k) => next[k] === old[k]);
  return same ? old : next;
}

/** A part of the store. The view is drawn again only when that part changes. */
export function useStore(select) {
  const [, redraw] = useReducer((count) => count + 1, 0);
  const latest = useRef();
  latest.current = { select, value: select(store) };
  useLayoutEffect(() => {
    const check = () => {
      if (latest.current.select(store) !== latest.current.value) redraw();
    };
    check();
    return watch(check);
  }, []);
  return latest.current.value;
}

export const useOperator = () => useStore((s) => s.role === "operator");
export const useSeveral = () => useStore((s) => s.selected !== null);

/**
 * Lends the map to a panel while `shown`. A tool may have `onPlace(name)`, `onPoint(at, floor)`,
 * a `hint`, and things to draw: `pins`, a `point`, `routes`, and an `area` with its `look`.
 * The map moves to show the points in `focus`. Points lie on `drawnOn`, and show on no other floor.
 * The map keeps to the floor in `staysOn`, unless a person chooses another.
 */
export function useMapTool(shown, makeTool, inputs) {
  const own = useRef();
  useLayoutEffect(() => {
    if (shown) update({ tool: (own.current = makeTool()) });
  }, [shown, ...inputs]);
  // Not between two tools of one panel, or the map would leave the floor in `staysOn`.
  useLayoutEffect(() => () => store.tool === own.current && update({ tool: null }), [shown]);
}
