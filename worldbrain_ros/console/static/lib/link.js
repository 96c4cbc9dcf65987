// The live feed: keeps a socket open, and the store honest about whether it is live.

import { setLive, setLost, setRobots } from "./robots.js";
import { secret, takeSecret } from "./secret.js";
import { NOTHING_KNOWN, update } from "./store.js";

const SILENCE_MS = 1500; // The server speaks about ten times a second.
const FIRST_WORD_MS = 5000;
const RETRY_MS = 700;
const WRONG_SECRET = 4401;
const NO_ANSWER = "This device cannot reach the robot's console.";
const NO_NEWS = "The console has sent nothing about this robot.";

let socket = null;
let deadline = 0; // By the wall clock, which also runs while the device sleeps.
let retry = 0;
const deadlines = new Map(); // for each robot, since word of one says nothing of another

export function keepLinked() {
  const start = () => {
    takeSecret();
    if (!secret()) return lock();
    update({ role: null, robots: [] });
    setRobots();
    connect();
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

function hear({ type, role, robots, robot = null, state, reason }) {
  if (type === "hello") {
    for (const name of robots ?? []) deadlines.set(name, deadline);
    setRobots(robots);
    return update({ role });
  }
  deadline = Date.now() + SILENCE_MS;
  deadlines.set(robot, deadline);
  if (type === "lost") setLost((name) => name === robot, reason);
  if (type === "state") setLive(robot, state);
}

function checkSilence() {
  if (socket && Date.now() > deadline) lose();
  const silent = (name) => Date.now() > deadlines.get(name);
  if ([...deadlines.keys()].some(silent)) setLost(silent, NO_NEWS);
}

function lose() {
  hangUp();
  retry = setTimeout(connect, RETRY_MS);
  setLost(() => true, NO_ANSWER);
}

function lock() {
  hangUp();
  update({ ...NOTHING_KNOWN, link: "locked", role: null, robots: [] });
}

function hangUp() {
  clearTimeout(retry);
  deadlines.clear();
  if (!socket) return;
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
  socket = null;
}
