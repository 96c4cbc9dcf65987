// Making a rule: what kind, where, when and why.

import { Act, Button, Outcome } from "../controls/button.js";
import { Choice, Days, Field, Form, Heading, Select, useDraft } from "../controls/fields.js";
import { PlaceSearch } from "../controls/place_search.js";
import { order, useTask } from "../lib/api.js";
import { hasFloors } from "../lib/floors.js";
import { stretches } from "../lib/layers.js";
import { html } from "../lib/preact.js";
import { useMapTool, useStore } from "../lib/store.js";
import { RULE_KINDS, count } from "../lib/words.js";

const KINDS = Object.fromEntries(
  Object.entries(RULE_KINDS).map(([kind, { word }]) => [kind, word]),
);
const SHAPES = { area: "Draw an area", places: "Places", edge: "A path" };
const TIMES = [
  ["always", "Until I lift it"],
  ["while", "For a while"],
  ["until", "Until a time"],
  ["weekly", "At set hours each week"],
];
const BLANK = {
  ...{ kind: "closed", speed: "0.2", shape: "area", area: [], places: [], edge: [], reason: "" },
  ...{ time: "always", minutes: "60", until: "", days: [], from: "22:00", to: "06:00" },
  floor: "", // of the area
};

function request({ kind, speed, shape, area, floor, places, edge, reason, time, ...times }) {
  const where = { area: { area, floor }, places: { places }, edge: { edges: [edge] } };
  const when = {
    while: { for_s: 60 * times.minutes },
    until: { until: times.until },
    weekly: { hours: [{ days: times.days, between: [times.from, times.to] }] },
  };
  const limit = kind === "slow" ? { max_speed: Number(speed) } : {};
  return { kind, reason, ...where[shape], ...when[time], ...limit };
}

/** What is still to be chosen before there is anything to send. */
function missing({ shape, area, places, edge }) {
  if (shape === "area") return area.length < 3 && `Tap the area's corners: ${3 - area.length} more`;
  if (shape === "places") return !places.length && "Tap the places";
  return edge.length < 2 && `Tap the place at ${edge.length ? "the other" : "one"} end`;
}

function Where({ draft, change, pick }) {
  const { shape, area, floor } = draft;
  const on = useStore(hasFloors) && floor ? ` on ${floor}` : "";
  if (shape === "area") {
    return html`<div class="row last">
      <p class="hint">${area.length ? count(area.length, "corner") + on : "Tap its corners."}</p>
      <${Button} off=${!area.length} onClick=${() => change({ area: area.slice(0, -1) })}>Undo<//>
      <${Button} off=${!area.length} onClick=${() => change({ area: [] })}>Clear<//>
    </div>`;
  }
  const label = shape === "places" ? "Add a place" : "Add the places at its two ends";
  const drop = (name) => change({ [shape]: draft[shape].filter((each) => each !== name) });
  return html`<${PlaceSearch} label=${label} onPick=${pick} />
    <div class="chips">
      ${draft[shape].map(
        (name) => html`<${Button} look="chip" icon="cross" label="Remove ${name}"
          onClick=${() => drop(name)}>${name}<//>`,
      )}
    </div>`;
}

function When({ time, bind }) {
  return html`<${Select} label="When" options=${TIMES} ...${bind("time")} />
    ${
      time === "while" &&
      html`<${Field} label="Minutes" type="number" required ...${bind("minutes")} />`
    }
    ${
      time === "until" &&
      html`<${Field} label="Until, by the robot's clock" type="datetime-local" required
      ...${bind("until")} />`
    }
    ${
      time === "weekly" &&
      html`<${Days} ...${bind("days")} />
      <div class="row">
        <${Field} label="From" type="time" required ...${bind("from")} />
        <${Field} label="To" type="time" required ...${bind("to")} />
      </div>`
    }`;
}

export function RuleForm({ shown, close }) {
  const [draft, change, bind] = useDraft(BLANK);
  const task = useTask();
  const world = useStore((s) => s.world);
  const { kind, shape } = draft;
  const chosen = draft[shape];
  const todo = missing(draft);
  const pick = (name) =>
    change((old) => {
      const names = [...old[shape].filter((each) => each !== name), name];
      return { [shape]: shape === "edge" ? names.slice(-2) : names };
    });
  // A corner on another floor begins a new area.
  const addCorner = (at, floor) =>
    change((old) => ({ floor, area: floor === old.floor ? [...old.area, at] : [at] }));
  useMapTool(
    shown,
    () =>
      shape === "area"
        ? {
            hint: todo,
            area: chosen,
            look: `kind-${kind}`,
            onPoint: addCorner,
            drawnOn: draft.floor,
            staysOn: chosen.length ? draft.floor : null,
          }
        : {
            hint: todo,
            onPlace: pick,
            pins: chosen.map((name) => [name, ""]),
            routes: shape === "edge" ? stretches(chosen) : [],
            drawnOn: world?.floor,
          },
    [kind, shape, chosen, world],
  );
  async function submit() {
    if (todo) throw new Error(`Say where first. ${todo}.`);
    close((await order("add_rule", request(draft))).note);
  }
  return html`<${Form} task=${task} does=${submit}>
    <${Heading} title="New rule" back=${() => close()} />
    <${Choice} label="Kind" options=${KINDS} icons ...${bind("kind")} />
    <p class="hint">${RULE_KINDS[kind].means}</p>
    ${
      kind === "slow" &&
      html`<${Field} label="Top speed, in m/s" type="number" required ...${bind("speed")} />`
    }
    <${Choice} label="Where" options=${SHAPES} ...${bind("shape")} />
    <${Where} draft=${draft} change=${change} pick=${pick} />
    <${When} time=${draft.time} bind=${bind} />
    <${Field} label="Why" placeholder="Wet floor" required maxlength="500" ...${bind("reason")} />
    <${Act} look="primary" type="submit" task=${task}>Add the rule<//>
    <${Outcome} task=${task} />
  <//>`;
}
