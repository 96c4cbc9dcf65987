// The live feed: keeps a socket open, and the store honest about whether it is live.

import { secret, takeSecret } from "./secret.js";
import { reuse, store, update } from "./store.js";

const SILENCE_MS = 1500; // The server speaks about ten times a second.
const FIRST_WORD_MS = 5000;
const RETRY_MS = 700;
const WRONG_SECRET = 4401;
const NO_ANSWER = "This device cannot reach the robot's console.";

let socket = null;
let deadline = 0; // By the wall clock, which also runs while the device sleeps.
let retry = 0;

export function keepLinked() {
  const start = () => {
    takeSecret();
    update({ link: secret() ? "connecting" : "locked", role: null });
    if (secret()) connect();
  };
  addEventListener("hashchange", start);
  addEventListener("offline", () => socket && lose());
  document.addEventListener("visibilitychange", checkSilence);
  setInterval(checkSilence, 200);
  start();
}

function connect() {
  hangUp();
  const address = new URL("api/live", location.href);
  address.protocol = address.protocol.replace("http", "ws");
  deadline = Date.now() + FIRST_WORD_MS;
  socket = new WebSocket(address);
  socket.onopen = () => socket.send(secret());
  // What arrives after a silence may have waited in a buffer, so it is not shown.
  socket.onmessage = ({ data }) => (Date.now() > deadline ? lose() : hear(JSON.parse(data)));
  socket.onclose = ({ code }) => (code === WRONG_SECRET ? lock() : lose());
}

function hear(message) {
  if (message.type === "hello") return update({ role: message.role });
  deadline = Date.now() + SILENCE_MS;
  if (message.type === "lost") update({ link: "lost", lostBecause: message.reason });
  if (message.type === "state") {
    const parts = Object.entries(message.state).map(([k, part]) => [k, reuse(store[k], part)]);
    update({ ...Object.fromEntries(parts), link: "live" });
  }
}

function checkSilence() {
  if (socket && Date.now() > deadline) lose();
}

function lose() {
  hangUp();
  retry = setTimeout(connect, RETRY_MS);
  update({ link: "lost", lostBecause: NO_ANSWER });
}

function lock() {
  hangUp();
  update({ link: "locked", role: null, status: null });
}

function hangUp() {
  clearTimeout(retry);
  if (!socket) return;
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
  socket = null;
}
