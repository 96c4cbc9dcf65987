// With several robots: those that share the selected one's map, and the name of each.

import { sharesTheMap, shortName } from "../lib/robots.js";
import { store } from "../lib/store.js";
import { robotMarker } from "./shapes.js";

const { L } = window;
const NARROW_PX = 600;
const LINE_PX = 16;
const LETTER_PX = 7;

export class OtherRobots {
  #drawn = new Map(); // by name: its marker and its label

  constructor(map) {
    this.map = map;
    map.on("zoomend", () => this.sync());
  }

  sync() {
    const here = store.robots.filter(
      (robot) => robot.name !== null && sharesTheMap(robot, store) && robot.state.status.pose,
    );
    for (const [name, layers] of this.#drawn) {
      if (here.some((robot) => robot.name === name)) continue;
      for (const layer of layers) layer.remove();
      this.#drawn.delete(name);
    }
    const taken = [];
    for (const robot of here) this.#draw(robot, taken);
  }

  #draw({ name, link, state }, taken) {
    if (!this.#drawn.has(name)) this.#drawn.set(name, [robotMarker("other-robot"), nameTag()]);
    const [marker, tag] = this.#drawn.get(name);
    const { x, y, yaw } = state.status.pose;
    const [selected, lost] = [name === store.selected, link !== "live"];
    if (selected) marker.remove(); // The map draws that one itself.
    else {
      const element = marker.setLatLng([y, x]).setZIndexOffset(-500).addTo(this.map).getElement();
      element.classList.toggle("lost", lost);
      element.firstElementChild.style.rotate = `${-yaw}rad`;
      element.firstElementChild.ariaLabel = name;
    }
    const label = tag.setLatLng([y, x]).addTo(this.map).getElement().firstElementChild;
    const narrow = this.map.getSize().x < NARROW_PX;
    const text = shortName(name, narrow ? 6 : 12) + (!lost ? "" : narrow ? "?" : " (last seen)");
    if (label.textContent !== text) label.textContent = text;
    label.classList.toggle("selected-name", selected);

    // The names of robots that stand together are stacked.
    const at = this.map.project([y, x]);
    const box = { x: at.x, y: at.y, width: LETTER_PX * (text.length + 2) };
    const touches = (other) =>
      2 * Math.abs(other.x - box.x) < other.width + box.width &&
      Math.abs(other.y - box.y) < LINE_PX - 0.5;
    while (taken.some(touches)) box.y = taken.find(touches).y - LINE_PX;
    taken.push(box);
    label.style.setProperty("--raised", `${at.y - box.y}px`);
  }
}

function nameTag() {
  const icon = L.divIcon({ className: "name-tag", iconSize: [0, 0], html: "<span></span>" });
  return L.marker([0, 0], { icon, interactive: false, keyboard: false, zIndexOffset: 500 });
}
