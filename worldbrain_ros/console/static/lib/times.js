// Times in words, always by the robot's clock and in its zone.

import { store } from "./store.js";

const DAY_MS = 86_400_000;
const DATE = { weekday: "short", day: "numeric", month: "short", timeZone: "UTC" };

function offsetMs(iso) {
  const [, sign, hours, minutes] = /([+-])(\d\d):(\d\d)$/.exec(iso) ?? [];
  return sign ? Number(`${sign}1`) * (hours * 60 + Number(minutes)) * 60_000 : 0;
}

/** A Date whose UTC fields read as the robot's wall clock. */
const onTheWall = (iso) => new Date(Date.parse(iso) + (offsetMs(iso) || offsetMs(store.now)));

export const clock = (iso, seconds = false) =>
  onTheWall(iso)
    .toISOString()
    .slice(11, seconds ? 19 : 16);

/** Such as "14:30", "tomorrow 06:00" or "Mon 4 Jan 06:00". */
export function when(iso) {
  const [day, today] = [iso, store.now].map((time) => Math.floor(onTheWall(time) / DAY_MS));
  const near = { 0: "", 1: "tomorrow ", "-1": "yesterday " }[day - today];
  return (near ?? `${onTheWall(iso).toLocaleDateString("en-GB", DATE)} `) + clock(iso);
}

export const fromNow = (seconds) =>
  when(new Date(Date.parse(store.now) + 1000 * seconds).toISOString());

export function duration(seconds) {
  if (seconds < 59.5) return `${Math.max(1, Math.round(seconds))} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}
