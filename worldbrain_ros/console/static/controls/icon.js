// Line icons on a grid of 24.

import { html } from "../lib/preact.js";

const RING = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";
const PATHS = {
  robot: "M12 3l7.5 17.5L12 17l-7.5 3.5z",
  jobs: "M10 6h10M10 12h10M10 18h10M3.5 6l1.2 1.3L7 4.7M3.5 12l1.2 1.3L7 10.7M5 18h.1",
  rules: "M12 3l8 3v6c0 4.5-3.2 7.7-8 9-4.8-1.3-8-4.5-8-9V6z",
  places:
    "M12 21c-4.5-4-7-7.5-7-11a7 7 0 0 1 14 0c0 3.5-2.5 7-7 11zM12 8a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  history: `${RING}M12 7v5l3.5 2`,
  stop: "M8.3 3h7.4L21 8.3v7.4L15.7 21H8.3L3 15.7V8.3zM8 12h8",
  hold: "M9 5v14M15 5v14",
  play: "M7 4.5l12 7.5-12 7.5z",
  ask: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.7 2.2c-.8.5-1.2 1-1.2 1.8M12 17h.01`,
  closed: `${RING}M5.7 5.7l12.6 12.6`,
  avoid: "M4 19v-6a7 7 0 0 1 14 0v6M14.5 15.5L18 19l3.5-3.5M11 15h.01",
  slow: "M4.5 18a9 9 0 1 1 15 0M12 14L8 9.5",
  alarm: "M12 4l9.5 16h-19zM12 10v4.5M12 17.3h.01",
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  up: "M6 14l6-6 6 6",
  back: "M14 6l-6 6 6 6",
  more: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4.5v5M9 14.5v5",
  bolt: "M13 3L5.5 13.5H11L10.5 21 18.5 10H13z",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  follow: "M12 6a6 6 0 1 0 0 12 6 6 0 0 0 0-12zM12 2v4M12 18v4M2 12h4M18 12h4M12 12h.01",
  taller: "M8 8l4-4 4 4M8 16l4 4 4-4M12 4v16",
  door: "M6 21V4h12v17M3 21h18M14.5 13h.01",
  lift: "M5 3h14v18H5zM9.5 10L12 7l2.5 3M9.5 14l2.5 3 2.5-3",
  eye: "M2 12c5-9 15-9 20 0-5 9-15 9-20 0zM12 9.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z",
};

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
