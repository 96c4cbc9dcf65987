// The link's secret. It leaves the address bar at once, and lives as long as the tab.

const KEY = "worldbrain-secret";
let held = "";

export const secret = () => held;

/** Takes up the secret in the address, or else the one from before a reload. */
export function takeSecret() {
  const given = location.hash.slice(1);
  if (given) {
    held = given;
    history.replaceState(null, "", location.pathname);
  }
  try {
    held ||= sessionStorage.getItem(KEY) ?? "";
    sessionStorage.setItem(KEY, held);
  } catch {
    // The browser forbids storage, so a reload will ask for the link again.
  }
}
