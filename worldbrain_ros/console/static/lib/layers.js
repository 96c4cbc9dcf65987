// The large, slow parts of the picture. Each is fetched again when its version changes.

import { ask } from "./api.js";
import { wantedFloor } from "./floors.js";
import { store, update, watch } from "./store.js";

const RETRY_MS = 2000;

const LAYERS = {
  async world(floor) {
    const world = await ask("world_layer", { floor });
    const places = world.places.map(([name, x, y]) => ({ name, x, y, floor: world.floor }));
    const elsewhere = world.elsewhere.map(([name, floor]) => ({ name, floor }));
    for (const index of world.docks) places[index].dock = true;
    const byName = new Map(places.map((place) => [place.name, place]));
    return { ...world, places, everywhere: [...places, ...elsewhere], byName };
  },
  async grid(floor) {
    const { png, corners, note } = await ask("grid_layer", { floor });
    if (!png) return { note };
    const bytes = Uint8Array.from(atob(png), (character) => character.charCodeAt(0));
    return { image: await createImageBitmap(new Blob([bytes], { type: "image/png" })), corners };
  },
  rules: async (floor) => (await ask("list_rules", { floor })).rules,
};

let current = {}; // how far the selected robot's layers have got

export function keepLayersFresh() {
  watch(() => {
    if (current.robot !== store.selected) {
      current = { robot: store.selected, loaded: {}, loading: {}, problems: {}, got: {} };
    }
    if (store.link !== "live") current.loaded = {}; // The robot may restart meanwhile.
    else for (const layer of Object.keys(LAYERS)) refresh(layer, current);
  });
}

async function refresh(layer, progress) {
  const { loading, problems, got } = progress;
  const floor = wantedFloor(store);
  // Without a live grid, a floor has the map file that the world names.
  const live = layer !== "grid" || floor === store.floor;
  const version = `${(live && store.versions[layer]) || store.versions.world}/${floor}`;
  if (loading[layer] || version === progress.loaded[layer]) return;
  loading[layer] = true;
  try {
    got[layer] = { floor, value: await LAYERS[layer](floor) };
    [progress.loaded[layer], loading[layer]] = [version, false];
    delete problems[layer];
  } catch (error) {
    problems[layer] = error.message;
    setTimeout(() => (loading[layer] = false), RETRY_MS);
  }
  if (progress !== current) return;
  update({ ...onOneFloor(got), layerProblem: Object.values(problems)[0] ?? "" });
}

/** The layers arrive one by one. Those of another floor than the world's draw nothing. */
function onOneFloor({ world, grid, rules }) {
  const fits = (layer) => layer && (!world || layer.floor === world.floor);
  const undrawn = (rule) => ({ ...rule, area: [], discs: [], lines: [] });
  return {
    world: world?.value ?? null,
    grid: fits(grid) && grid.value.image ? grid.value : null,
    gridNote: (fits(grid) && grid.value.note) || "",
    rules: fits(rules) ? rules.value : (rules?.value.map(undrawn) ?? []),
  };
}

/** A route's lines on the floor that is drawn. One ends where the route leaves that floor. */
export function stretches(names) {
  const parts = [[]];
  for (const name of names) {
    if (store.world?.byName.has(name)) parts.at(-1).push(name);
    else parts.push([]);
  }
  return parts.map(positions).filter((points) => points.length > 1);
}

/** The positions of those of the named places that have one. */
export function positions(names) {
  const places = names.map((name) => store.world?.byName.get(name));
  return places.filter((place) => place && place.x !== null).map(({ x, y }) => [x, y]);
}
