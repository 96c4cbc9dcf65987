// What is known of each robot, and which one the rest of the page is about.

import { drawnFloor } from "./floors.js";
import { NOTHING_KNOWN, reuse, store, update } from "./store.js";

const KEY = "worldbrain-robot";

/** The robots that the console serves. A lone one has no name. */
export function setRobots(names = [null]) {
  const known = (name) => store.robots.find((robot) => robot.name === name);
  const fresh = (name) => ({ name, link: "connecting", lostBecause: "", state: null });
  const robots = names.map((name) => known(name) ?? fresh(name));
  const wanted = store.selected ?? withStorage((storage) => storage.getItem(KEY));
  show(robots, names.includes(wanted) ? wanted : names[0]);
}

export function select(name) {
  withStorage((storage) => storage.setItem(KEY, name));
  show(store.robots, name);
}

export function setLive(name, state) {
  const live = (robot) => ({ ...robot, link: "live", state: reuse(robot.state, state) });
  show(store.robots.map((robot) => (robot.name === name ? reuse(robot, live(robot)) : robot)));
}

/** Of every robot whose name passes `which`. */
export function setLost(which, lostBecause) {
  const lost = (robot) => reuse(robot, { ...robot, link: "lost", lostBecause });
  show(store.robots.map((robot) => (which(robot.name) ? lost(robot) : robot)));
}

/** In one update, so that nothing of one robot is ever shown under the name of another. */
function show(robots, selected = store.selected) {
  const { link, lostBecause, state } = robots.find(({ name }) => name === selected);
  const forgotten = selected === store.selected ? {} : NOTHING_KNOWN;
  update({ ...forgotten, ...state, robots, selected, link, lostBecause });
}

export const others = ({ robots, selected }) => robots.filter(({ name }) => name !== selected);

export const isHeld = ({ link, state }) => link === "live" && Boolean(state.status.hold);

export const sharesTheSite = ({ state }, { status, frame }) =>
  Boolean(frame) && state?.frame === frame && state.status.world === status.world;

/** Whether a robot's position means anything on the floor that is drawn. */
export const sharesTheMap = (robot, shown) =>
  sharesTheSite(robot, shown) && robot.state.floor === drawnFloor(shown);

/** As many whole words of a long name as fit, from a part of it that no other name has. */
export function shortName(name, longest = 12) {
  if (name.length <= longest) return name;
  const words = name.match(/[^/_]+[/_]?|[/_]/g);
  const rivals = store.robots.filter((robot) => robot.name !== name);
  for (let end = words.length; end > 0; end--) {
    let start = end - 1;
    while (start > 0 && words.slice(start - 1, end).join("").length < longest) start--;
    const part = words.slice(start, end).join("");
    if (rivals.some((robot) => robot.name?.includes(part))) continue;
    return `${start ? "…\u2060" : ""}${part}${end < words.length ? "…" : ""}`;
  }
  return name;
}

function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // The browser forbids storage, so a reload selects the first robot.
  }
}
