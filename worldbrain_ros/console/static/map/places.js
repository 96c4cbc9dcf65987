// The places, and as many names as fit without touching.

import { store } from "../lib/store.js";
import { ruleTitle } from "../lib/words.js";

const CROWD = 250; // With more places than this in view, only the ones that matter are named.
const LONGEST_NAME = 26;
const LINE = 13;
const BOLT = new Path2D("M1 -6L-4 1H-.5L-1 6L4 -1H.5z");

/** The place under a robot that is standing. Its name must keep clear of the robot. */
export const restingPlace = (status) => status?.mission?.phase !== "driving" && status?.place;

export function paintPlaces(context, view) {
  const { world, rules, tool, status } = store;
  if (!world) return;
  const inView = [];
  for (const place of world.places) {
    const [x, y] = [view.x(place.x), view.y(place.y)];
    if (place.x !== null && view.shows(x - 9, y - 9, x + 9, y + 9)) inView.push({ ...place, x, y });
  }
  const crowded = inView.length > CROWD;
  const pins = new Map(tool?.pins ?? []);
  const goal = status?.mission?.state === "running" && status.mission.goal;
  const hasMark = (place) => pins.has(place.name) || place.dock || place.name === goal;
  const matters = (place) => hasMark(place) || place.name === restingPlace(status);
  const marked = inView.filter(matters);

  context.textAlign = "center";
  context.textBaseline = "middle";
  paintDots(context, view, inView, crowded);
  for (const place of marked.filter(hasMark)) paintMark(context, view, place, pins.get(place.name));

  const label = labeller(context, view, crowded ? marked : inView);
  const [ink, muted] = [view.colour("ink"), view.colour("muted")];
  const size = view.width < 500 ? 9.5 : 11.5;
  context.font = `600 ${size + 1}px ${view.font}`;
  for (const { name, x, y } of marked.slice(0, CROWD)) label(name, x, y, 22, ink);
  for (const rule of rules) {
    const top = topOf(rule);
    if (top) label(ruleTitle(rule), view.x(top[0]), view.y(top[1]), -11, view.colour(rule.kind));
  }
  context.font = `500 ${size}px ${view.font}`;
  for (const place of crowded ? [] : inView) {
    if (!matters(place)) label(place.name, place.x, place.y, size + 4, muted);
  }
}

function paintDots(context, view, places, crowded) {
  context.fillStyle = view.colour(crowded ? "muted" : "floor");
  if (crowded) {
    const side = Math.min(4, Math.sqrt((view.width * view.height) / places.length) / 6);
    context.globalAlpha = 0.6;
    for (const { x, y } of places) context.fillRect(x - side / 2, y - side / 2, side, side);
    context.globalAlpha = 1;
    return;
  }
  context.strokeStyle = view.colour("muted");
  context.lineWidth = 2;
  for (const { x, y } of places) disc(context, x, y, 4);
}

function paintMark(context, view, { x, y, dock }, pin) {
  context.save();
  context.translate(x, y);
  context.lineWidth = 2;
  context.strokeStyle = view.colour("floor");
  context.fillStyle = view.colour(pin !== undefined ? "ink" : dock ? "good" : "busy");
  disc(context, 0, 0, 10);
  context.fillStyle = context.strokeStyle;
  context.font = `700 11px ${view.font}`;
  if (pin) context.fillText(pin, 0, 0.5, 16);
  else if (dock) context.fill(BOLT);
  else disc(context, 0, 0, 2.5);
  context.restore();
}

function disc(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
}

/** A function that writes a label `gap` below a point, or else above it, if there is room. */
function labeller(context, view, dots) {
  const taken = dots.slice(0, CROWD).map(({ x, y }) => ({ x, y, width: 6, height: 6 }));
  const clear = (a) =>
    taken.every(
      (b) =>
        2 * Math.abs(a.x - b.x) > a.width + b.width ||
        2 * Math.abs(a.y - b.y) > a.height + b.height,
    );
  context.strokeStyle = view.colour("floor");
  context.lineWidth = 3.5;
  context.lineJoin = "round";
  return (name, x, y, gap, colour) => {
    if (!view.shows(x, y - LINE, x, y + LINE)) return;
    const text = name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;
    const width = context.measureText(text).width + 4;
    const within = Math.min(Math.max(x, width / 2), view.width - width / 2);
    const box = [y + gap, y - gap]
      .map((at) => ({ x: within, y: at, width, height: LINE }))
      .find(clear);
    if (!box) return;
    taken.push(box);
    context.fillStyle = colour;
    context.strokeText(text, box.x, box.y);
    context.fillText(text, box.x, box.y);
  };
}

/** Where a rule's label goes: at the middle of the top of its first shape. */
function topOf({ area, discs, lines }) {
  if (!area.length && discs.length) return [discs[0][0], discs[0][1] + discs[0][2]];
  const points = area.length ? area : lines[0];
  if (!points) return null;
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const middle = (values) => (Math.min(...values) + Math.max(...values)) / 2;
  return [middle(xs), area.length ? Math.max(...ys) : middle(ys)];
}

/** The name of the place nearest to a point, if one is within `reach` metres. */
export function placeNear([x, y], reach) {
  let nearest = null;
  for (const place of store.world?.places ?? []) {
    const gap = place.x === null ? Infinity : Math.hypot(place.x - x, place.y - y);
    if (gap < reach) [nearest, reach] = [place.name, gap];
  }
  return nearest;
}
