// What became of a stop, a hold, or an order whose robot is no longer shown.

import { store, update } from "./store.js";

const SHOWN_MS = 2500;

/**
 * Replaces the report under `key`. One is `{done}`, a sentence that goes by itself, or `{failed,
 * causes, advice, done}`, which stays until it is read. A cause is `{robot, reason}`.
 */
export function report(key, content) {
  const older = [...store.reports].filter(([other]) => other !== key);
  update({ reports: new Map(content ? [[key, content], ...older] : older) });
  if (content && !content.failed) {
    setTimeout(() => store.reports.get(key) === content && report(key, null), SHOWN_MS);
  }
}
