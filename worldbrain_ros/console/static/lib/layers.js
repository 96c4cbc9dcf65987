// The large, slow parts of the picture. Each is fetched again when its version changes.

import { ask } from "./api.js";
import { store, update, watch } from "./store.js";

const RETRY_MS = 2000;

const LAYERS = {
  async world() {
    const world = await ask("world_layer");
    const places = world.places.map(([name, x, y]) => ({ name, x, y }));
    for (const index of world.docks) places[index].dock = true;
    return { ...world, places, byName: new Map(places.map((place) => [place.name, place])) };
  },
  async grid() {
    const { png, corners } = await ask("grid_layer");
    if (!png) return null;
    const bytes = Uint8Array.from(atob(png), (character) => character.charCodeAt(0));
    return { image: await createImageBitmap(new Blob([bytes], { type: "image/png" })), corners };
  },
  rules: async () => (await ask("list_rules")).rules,
};

let current = {}; // how far the selected robot's layers have got

export function keepLayersFresh() {
  watch(() => {
    if (current.robot !== store.selected) {
      current = { robot: store.selected, loaded: {}, loading: {}, problems: {} };
    }
    if (store.link !== "live") current.loaded = {}; // The robot may restart meanwhile.
    else for (const layer of Object.keys(LAYERS)) refresh(layer, current);
  });
}

async function refresh(layer, progress) {
  const { loading, problems } = progress;
  const version = store.versions[layer];
  if (loading[layer] || version === progress.loaded[layer]) return;
  loading[layer] = true;
  const changes = {};
  try {
    changes[layer] = await LAYERS[layer]();
    [progress.loaded[layer], loading[layer]] = [version, false];
    delete problems[layer];
  } catch (error) {
    problems[layer] = error.message;
    setTimeout(() => (loading[layer] = false), RETRY_MS);
  }
  if (progress === current) update({ ...changes, layerProblem: Object.values(problems)[0] ?? "" });
}

/** The positions of those of the named places that have one. */
export function positions(names) {
  const places = names.map((name) => store.world?.byName.get(name));
  return places.filter((place) => place && place.x !== null).map(({ x, y }) => [x, y]);
}
