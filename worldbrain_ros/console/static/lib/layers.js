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

export function keepLayersFresh() {
  const problems = {};
  for (const [layer, load] of Object.entries(LAYERS)) {
    let loaded, loading;
    watch(async () => {
      if (store.link !== "live") loaded = undefined; // The robot may restart meanwhile.
      const version = store.versions[layer];
      if (store.link !== "live" || loading || version === loaded) return;
      loading = true;
      const changes = {};
      try {
        changes[layer] = await load();
        [loaded, loading] = [version, false];
        delete problems[layer];
      } catch (error) {
        problems[layer] = error.message;
        setTimeout(() => (loading = false), RETRY_MS);
      }
      update({ ...changes, layerProblem: Object.values(problems)[0] ?? "" });
    });
  }
}

/** The positions of those of the named places that have one. */
export function positions(names) {
  const places = names.map((name) => store.world?.byName.get(name));
  return places.filter((place) => place && place.x !== null).map(({ x, y }) => [x, y]);
}
