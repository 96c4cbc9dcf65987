// The doors, lift cabins and slow lanes of the floor that is drawn. map.css colours them.

import { capital, dotted } from "../lib/words.js";
import { latLng } from "./canvas_layer.js";
import { withTip } from "./shapes.js";

const { L } = window;
const DOOR_M = 1; // how wide a door is drawn whose posts are not known

/** `holding` has the labels of those that the robot has asked for. */
export function buildingShapes({ doors, cabins, slow_lanes: lanes }, holding) {
  function shape(make, points, look, { label, worked }) {
    const held = holding.includes(label);
    const className = `${look} ${held ? "in-use" : ""} ${worked ? "" : "unworked"}`;
    const tip = dotted(capital(label), held && "held by the robot", !worked && "not set up");
    return withTip(make(points, { className }), tip);
  }
  const sills = ({ line, lanes }) => (line.length ? [line] : lanes.map(across));
  const lines = (door) => sills(door).map((ends) => ends.map(latLng));
  return [
    ...slowLanes(lanes),
    ...cabins.map((cabin) => shape(L.polygon, corners(cabin).map(latLng), "cabin", cabin)),
    ...doors.map((door) => shape(L.polyline, lines(door), "door", door)),
  ];
}

/** One shape for each speed, since a world may limit every lane. */
function slowLanes(lanes) {
  const bySpeed = new Map();
  for (const { line, max_speed: speed, percent } of lanes) {
    const words = speed === null ? `${percent}% of top speed` : `${speed} m/s`;
    if (!bySpeed.has(words)) bySpeed.set(words, []);
    bySpeed.get(words).push(line.map(latLng));
  }
  return [...bySpeed].map(([words, lines]) =>
    withTip(L.polyline(lines, { className: "slow-lane" }), `Speed limit: ${words}`),
  );
}

function across([[ax, ay], [bx, by]]) {
  const half = DOOR_M / 2 / (Math.hypot(bx - ax, by - ay) || 1);
  const [x, y] = [(ax + bx) / 2, (ay + by) / 2];
  return [-half, half].map((share) => [x + share * (ay - by), y + share * (bx - ax)]);
}

export function corners({ at: [x, y], yaw, size: [width, depth] }) {
  const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
  const along = [-width, width, width, -width];
  const aside = [-depth, -depth, depth, depth];
  return along.map((a, n) => [
    x + (a * cos - aside[n] * sin) / 2,
    y + (a * sin + aside[n] * cos) / 2,
  ]);
}
