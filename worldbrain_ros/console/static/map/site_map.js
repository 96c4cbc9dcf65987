// The Leaflet map, kept in step with the store. Its coordinates are the world's, in metres.

import * as floors from "../lib/floors.js";
import { store, watch } from "../lib/store.js";
import { buildingShapes, corners } from "./building.js";
import { CanvasLayer, latLng } from "./canvas_layer.js";
import { paintGround } from "./ground.js";
import { OtherRobots } from "./other_robots.js";
import { paintPlaces, placeNear, restingPlace } from "./places.js";
import { line, robotMarker, ruleShapes, sketchShapes } from "./shapes.js";

const { L } = window;
const FINGER_PX = 28;
const PANES = { ground: 300, routes: 410, places: 450 }; // Leaflet has the rules at 400.
const FIT = {
  paddingTopLeft: [12, 14],
  paddingBottomRight: [62, 14],
  maxZoom: 7.5,
  animate: false,
};

export class SiteMap {
  #following = false;
  #fitted = true; // Until someone moves the map, it keeps the whole site in view.
  #seen = {};

  constructor(element, onFollowChange) {
    const animated = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    const map = (this.map = L.map(element, {
      crs: L.CRS.Simple,
      center: [0, 0],
      zoom: 5,
      minZoom: -6,
      maxZoom: 10,
      zoomSnap: 0,
      zoomAnimation: animated,
      zoomControl: false,
      attributionControl: false,
      doubleClickZoom: false, // Two quick taps are two corners.
      trackResize: false,
    }));
    for (const [name, zIndex] of Object.entries(PANES)) {
      Object.assign(map.createPane(name).style, { zIndex, pointerEvents: "none" });
    }
    L.control.scale({ imperial: false }).addTo(map);
    this.onFollowChange = onFollowChange;
    this.ground = new CanvasLayer("ground", paintGround).addTo(map);
    this.places = new CanvasLayer("places", paintPlaces).addTo(map);
    this.building = L.layerGroup().addTo(map);
    this.rules = L.layerGroup().addTo(map);
    this.blocked = line([], "blocked").addTo(map);
    this.route = line([], "route").addTo(map);
    this.sketch = L.layerGroup().addTo(map);
    this.robot = robotMarker("robot");
    this.others = new OtherRobots(map);

    map.on("click", ({ latlng }) => this.#tap([latlng.lng, latlng.lat]));
    map.on("dragstart", () => this.follow(false));
    map.on("movestart", () => (this.#fitted = false));
    const resizes = new ResizeObserver(() => {
      const fitted = this.#fitted;
      map.invalidateSize();
      if (fitted) this.fit();
    });
    resizes.observe(element);
    const dark = matchMedia("(prefers-color-scheme: dark)");
    dark.onchange = () => this.#repaint();
    const unwatch = watch(() => this.#sync());
    this.#sync();
    this.close = () => {
      unwatch();
      resizes.disconnect();
      dark.onchange = null;
      map.remove();
    };
  }

  fit() {
    const { world, grid } = store;
    const places = (world?.places ?? []).filter(({ x }) => x !== null).map(({ x, y }) => [x, y]);
    const robot = [shownPose()].filter(Boolean).map(({ x, y }) => [x, y]);
    const cabins = world?.cabins.flatMap(corners) ?? [];
    const bounds = L.latLngBounds([...places, ...cabins, ...robot].map(latLng));
    if (!bounds.isValid()) return;
    // A map that reaches far beyond the places would shrink them to a speck.
    const walls = grid && L.latLngBounds(grid.corners.map(latLng));
    const whole =
      walls && bounds.pad(0.6).contains(walls) ? bounds.extend(walls) : bounds.pad(0.08);
    this.follow(false);
    this.map.fitBounds(whole, FIT);
    this.#fitted = true;
  }

  follow(on) {
    this.onFollowChange((this.#following = on));
    if (on) floors.chooseFloor(store.floor);
    if (on && this.map.hasLayer(this.robot)) {
      this.map.setView(this.robot.getLatLng(), Math.max(this.map.getZoom(), 5));
    }
  }

  #tap(point) {
    const { onPoint, onPlace } = store.tool ?? {};
    const floor = floors.drawnFloor(store);
    if (floor !== floors.wantedFloor(store)) return;
    const rounded = point.map((metres) => Math.round(100 * metres) / 100);
    if (onPoint) return onPoint(rounded, floor);
    const name = placeNear(point, FINGER_PX / 2 ** this.map.getZoom());
    if (name !== null) onPlace?.(name);
  }

  #repaint() {
    this.ground.redraw();
    this.places.redraw();
  }

  #sync() {
    const { world, grid, rules, blocked, route, tool, status, robots } = store;
    const mission = status?.mission;
    const floor = floors.drawnFloor(store);
    const sketch = tool && (tool.drawnOn ?? floor) === floor ? tool : {};
    const now = {
      ...{ world, grid, rules, blocked, route, tool, robots, floor },
      robotsFloor: store.floor,
      beyond: store.route_beyond,
      elsewhere: store.blocked_elsewhere,
      holding: status?.holding,
      selected: store.selected,
      site: world?.name ?? this.#seen.site, // The view stays while another robot's map loads.
      walls: String(grid?.corners),
      focus: sketch.focus && String(sketch.focus),
      pose: shownPose(),
      goal: mission?.state === "running" && mission.goal,
      resting: restingPlace(status),
      asking: status?.approval?.kind === "rule" ? status.approval.number : undefined,
    };
    const before = this.#seen;
    const changed = (...parts) => parts.some((part) => now[part] !== before[part]);
    this.#seen = now;

    // Floors may lie anywhere, so another one is shown whole, unless the view is on the robot.
    const lost = world && changed("floor") && !(this.#following && now.pose);
    if (changed("site") || lost || (this.#fitted && world && changed("world", "walls"))) this.fit();
    if (changed("world", "grid")) this.ground.redraw();
    if (changed("world", "rules", "tool", "goal", "resting")) this.places.redraw();
    if (changed("world", "holding")) {
      refill(this.building, world ? buildingShapes(world, now.holding ?? []) : []);
    }
    if (changed("rules")) refill(this.rules, rules.map(ruleShapes));
    if (changed("tool", "floor")) refill(this.sketch, sketchShapes(sketch));
    if (changed("blocked", "elsewhere", "floor", "robotsFloor")) {
      setLines(this.blocked, floors.blockedLines(store));
    }
    if (changed("route", "beyond", "floor", "robotsFloor")) {
      setLines(this.route, floors.routeLines(store));
    }
    if (changed("pose")) this.#moveRobot(now.pose);
    if (changed("robots", "selected", "floor")) this.others.sync();
    if (changed("focus") && now.focus) this.#reveal(sketch.focus);
    if (changed("asking")) {
      this.route.getElement().classList.toggle("asking", now.asking !== undefined);
      // Never from under a finger that is drawing.
      if (now.asking !== undefined && !tool?.onPoint) this.#reveal(floors.routeLines(store).flat());
    }
  }

  #reveal(points) {
    const bounds = L.latLngBounds(points.map(latLng));
    if (!bounds.isValid() || this.map.getBounds().contains(bounds)) return;
    this.follow(false);
    this.map.fitBounds(bounds.pad(0.1), { ...FIT, maxZoom: this.map.getZoom() });
  }

  #moveRobot(pose) {
    const { map, robot } = this;
    if (!pose) return robot.remove();
    robot.setLatLng([pose.y, pose.x]).addTo(map);
    robot.getElement().firstElementChild.style.rotate = `${-pose.yaw}rad`;
    const strays = this.#following && !map.getBounds().pad(-0.3).contains(robot.getLatLng());
    if (strays) map.panTo(robot.getLatLng());
  }
}

const shownPose = () => (floors.showsTheRobot(store) ? store.status?.pose : null);

const setLines = (layer, lines) => layer.setLatLngs(lines.map((points) => points.map(latLng)));

function refill(group, layers) {
  group.clearLayers();
  for (const layer of layers) group.addLayer(layer);
}
