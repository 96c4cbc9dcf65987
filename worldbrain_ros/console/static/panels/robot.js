// The trip under way, and sending the robot somewhere.

import { Act, AreYouSure, Button, Outcome } from "../controls/button.js";
import { Empty, Field, Form, Heading, Path, useDraft } from "../controls/fields.js";
import { PlaceSearch } from "../controls/place_search.js";
import { order, useAnswer, useTask } from "../lib/api.js";
import { liveOrder } from "../lib/fleet.js";
import { chooseFloor, drawnFloor, floorOf, hasFloors } from "../lib/floors.js";
import { positions, stretches } from "../lib/layers.js";
import { html, useState } from "../lib/preact.js";
import { store, update, useMapTool, useOperator, useStore } from "../lib/store.js";
import { duration } from "../lib/times.js";
import { plain, who } from "../lib/words.js";
import { Fleet } from "./fleet.js";
import { FloorForm } from "./floor_form.js";

const MOST_SUGGESTED = 16;
const running = (s) => (s.status?.mission?.state === "running" ? s.status.mission : null);

function Trip() {
  const mission = useStore(running);
  const asking = useStore((s) => Boolean(s.status?.approval));
  const operator = useOperator();
  const failure = useStore((s) => s.status?.mission?.state === "failed" && s.status.mission.reason);
  if (failure) return html`<p class="notice bad">The last trip failed. ${plain(failure)}</p>`;
  if (!mission) return !operator && html`<${Empty} icon="robot">The robot is not on a trip.<//>`;
  if (asking) return null; // Its card says it all.
  const { goal, caller, purpose, path, visited, reason, speed_limit: limit } = mission;
  return html`<div class="item">
    <h3>To ${goal || "a dock"}, for ${who(caller)}</h3>
    ${purpose && html`<p class="quote">${purpose}</p>`}
    <progress aria-label="Places passed" max=${path.length} value=${visited.length}></progress>
    <${Path} names=${path.slice(Math.max(0, visited.length - 1))} />
    ${limit && html`<p class="hint">Slowed to ${limit} m/s here.</p>`}
    ${reason && html`<p class="hint">${plain(reason)}</p>`}
  </div>`;
}

function Holding() {
  const holding = useStore((s) => !s.status?.approval && s.status?.holding) || [];
  return holding.length > 0 && html`<p class="hint">The robot holds ${holding.join(", ")}.</p>`;
}

function Doubts() {
  const unknown = useStore((s) => s.status?.unknown) ?? [];
  return unknown.map((sentence) => html`<p class="notice warn">${plain(sentence)}</p>`);
}

function Forecast({ answer, error }) {
  if (error) return html`<p class="notice bad">${error}</p>`;
  if (!answer) return html`<p class="hint">Finding a route…</p>`;
  if (!answer.path.length) {
    return html`<p class="notice warn">${answer.reason.map(plain).join(" ")}</p>`;
  }
  const { metres, seconds } = answer.forecast ?? {};
  const length = metres > 0 && `${metres.toFixed(1)} m, about ${duration(seconds.mean)}`;
  return html`<p class="hint">${length || "No distance to drive"}</p>`;
}

/** What sending the robot somewhere means for a fleet's master. Empty if none is in charge. */
function takesItAway({ status }) {
  if (!status?.fleet?.in_charge) return "";
  const ends = liveOrder(status) ? ", and ends its order" : "";
  return `Sending the robot takes it from the master for that trip${ends}.`;
}

function Send({ shown }) {
  const [{ goal, purpose }, change, bind] = useDraft({ goal: null, purpose: "" });
  const task = useTask();
  const world = useStore((s) => s.world);
  const replace = useStore((s) => Boolean(running(s)));
  const takes = useStore(takesItAway);
  const outlook = useStore((s) => [s.versions.world, s.versions.rules, s.status?.place].join());
  const preview = useAnswer("reason", shown && goal ? { goal } : null, outlook);
  function choose(name) {
    change({ goal: name });
    if (name && !world.byName.has(name)) chooseFloor(floorOf(name));
    task.clear();
  }
  useMapTool(shown, () => {
    const routes = stretches(preview.answer?.path ?? []);
    const drawnOn = drawnFloor(store);
    return { onPlace: choose, pins: [[goal, ""]], routes, focus: positions([goal]), drawnOn };
  }, [goal, preview.answer, world]);
  async function send(where) {
    await order("execute", { ...where, purpose, replace });
    change({ goal: "", purpose: "" });
    update({ chosenFloor: null });
  }
  if (goal) {
    const floor = hasFloors(store) && floorOf(goal);
    const title = floor ? `To ${goal}, on ${floor}` : `To ${goal}`;
    return html`<${Form} task=${task} does=${() => send({ goal })}>
      <${Heading} key=${goal} title=${title} back=${() => choose("")} />
      <${Forecast} ...${preview} />
      <${Field} label="What for? (optional)" maxlength="500" ...${bind("purpose")} />
      ${takes && html`<p class="notice warn">${takes}</p>`}
      <${Act} look="primary" icon="robot" type="submit" task=${task}>
        ${takes ? "Take it and send it here" : replace ? "Send it here instead" : "Send it here"}
      <//>
      <${Outcome} task=${task} />
      <${Path} names=${preview.answer?.path ?? []} />
    <//>`;
  }
  const suggested = world?.places.length <= MOST_SUGGESTED ? world.places : [];
  const charge = world?.has_dock && { icon: "bolt", task, does: () => send({ dock: true }) };
  return html`<div class="stack">
    <${Heading} title="Send the robot" focus=${goal === ""}>
      ${charge && !takes && html`<${Act} ...${charge}>To charge<//>`}
    <//>
    ${takes && html`<p class="hint">${takes}</p>`}
    ${
      charge &&
      takes &&
      html`<${AreYouSure} question="Take it from the master, and send it to charge?"
        yes="Yes, send it" ...${charge}>To charge…<//>`
    }
    <${Outcome} task=${task} />
    <${PlaceSearch} label="Where to?" onPick=${choose} />
    <div class="chips">
      ${suggested.map(
        ({ name }) => html`<${Button} look="chip" onClick=${() => choose(name)}>${name}<//>`,
      )}
    </div>
  </div>`;
}

export function Robot({ shown }) {
  const operator = useOperator();
  const withFloors = useStore(hasFloors);
  const [carried, setCarried] = useState(false);
  if (operator && carried) {
    return html`<${FloorForm} shown=${shown} close=${() => setCarried(false)} />`;
  }
  const setFloor = html`<${Button} look="link" onClick=${() => setCarried(true)}>
    Carried to another floor?
  <//>`;
  // The trip comes and goes by itself, so it stands below the buttons and cannot move them.
  return html`<${Fleet} />${operator && html`<${Send} shown=${shown} />${withFloors && setFloor}`}
    <${Trip} /><${Holding} /><${Doubts} />`;
}
