// Saying which floor a robot has been carried to, and where it stands there.

import { AreYouSure, Outcome } from "../controls/button.js";
import { Field, Heading, Select, useDraft } from "../controls/fields.js";
import { PlaceSearch } from "../controls/place_search.js";
import { order, useTask } from "../lib/api.js";
import { floorOf, wantedFloor } from "../lib/floors.js";
import { html } from "../lib/preact.js";
import { update, useMapTool, useStore } from "../lib/store.js";

export function FloorForm({ shown, close }) {
  const [draft, change, bind] = useDraft({ place: null, degrees: "0" });
  const task = useTask();
  const floors = useStore((s) => s.floors);
  const floor = useStore(wantedFloor);
  const place = floorOf(draft.place) === floor ? draft.place : null;
  const pick = (name) => change({ place: name });
  useMapTool(shown, () => {
    const hint = !place && "Tap the place where the robot stands";
    return { hint, onPlace: pick, pins: [[place, ""]] };
  }, [place]);
  async function send() {
    const heading = ((Number(draft.degrees) % 360) * Math.PI) / 180;
    await order("set_floor", place ? { floor, place, heading } : { floor });
    update({ chosenFloor: null });
    close();
  }
  const question = place
    ? `Does the robot stand at ${place}, on ${floor}? It will drive by that floor's map.`
    : `Is the robot on ${floor}? It will drive by that floor's map, once you have set its pose.`;
  return html`<div class="stack">
    <${Heading} title="The robot was carried" back=${close} />
    <${Select} label="It is now on" options=${floors.map((each) => [each, each])} value=${floor}
      set=${(chosenFloor) => update({ chosenFloor })} />
    <${PlaceSearch} label="It stands at" floor=${floor} onPick=${pick} />
    ${
      place
        ? html`<p><b>${place}</b></p>
          <${Field} label="It faces, in degrees (0 is right on the map, 90 is up)" type="number"
            ...${bind("degrees")} />`
        : html`<p class="hint">Without a place, set its pose yourself, as in RViz.</p>`
    }
    <${AreYouSure} key=${question} question=${question} yes="Yes, it is there" task=${task}
      does=${send}>Set the floor…<//>
    <${Outcome} task=${task} />
  </div>`;
}
