// What Leaflet draws as vectors: the rules, a panel's sketch and the robot. map.css colours them.

import { dotted, ruleTitle } from "../lib/words.js";
import { latLng } from "./canvas_layer.js";

const { L } = window;

export const line = (points, className) =>
  L.polyline(points.map(latLng), { className, interactive: false, pane: "routes" });

export function ruleShapes(rule) {
  const className = `rule kind-${rule.kind} ${rule.in_force ? "" : "dormant"}`;
  // A path that is ruled both ways comes as two lines, and would be drawn twice as dark.
  const lanes = new Map(rule.lines.map((ends) => [String([...ends].sort()), ends]));
  const shapes = L.featureGroup([
    ...(rule.area.length ? [L.polygon(rule.area.map(latLng), { className })] : []),
    ...rule.discs.map(([x, y, radius]) => L.circle([y, x], { radius, className })),
    ...[...lanes.values()].map((ends) =>
      L.polyline(ends.map(latLng), { className: `${className} lane` }),
    ),
  ]);
  const dormant = !rule.in_force && "not in force now";
  return withTip(shapes, dotted(ruleTitle(rule), rule.reason, dormant));
}

export function withTip(layer, words) {
  const tip = document.createElement("span"); // Leaflet would read a string as HTML.
  tip.textContent = words;
  return layer.bindTooltip(tip, { sticky: true });
}

export function sketchShapes({ area = [], point, routes = [], look = "" }) {
  const options = { interactive: false, pane: "routes" };
  const corner = (at) =>
    L.circleMarker(latLng(at), { ...options, radius: 6, className: `corner ${look}` });
  return [
    area.length > 1 && L.polygon(area.map(latLng), { ...options, className: `sketch ${look}` }),
    ...routes.map((points) => line(points, "preview")),
    ...area.map(corner),
    point && corner(point),
  ].filter(Boolean);
}

export function robotMarker(className) {
  const html = `<svg viewBox="-24 -24 48 48" role="img" aria-label="The robot">
    <circle class="halo" r="23"/><circle class="body" r="13"/><path d="M8 0L-5.5 6-2.5 0-5.5-6z"/>
  </svg>`;
  const icon = L.divIcon({ className, iconSize: [48, 48], html });
  return L.marker([0, 0], { icon, interactive: false, keyboard: false });
}
