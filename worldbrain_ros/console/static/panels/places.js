// Finding, adding, renaming and connecting places.

import { Act, AreYouSure, Button, Outcome } from "../controls/button.js";
import { Choice, Empty, Field, Form, Heading, useDraft } from "../controls/fields.js";
import { PlaceSearch } from "../controls/place_search.js";
import { order, useTask } from "../lib/api.js";
import { chooseFloor, floorOf, hasFloors, showsTheRobot } from "../lib/floors.js";
import { positions, stretches } from "../lib/layers.js";
import { html, useLayoutEffect, useState } from "../lib/preact.js";
import { useMapTool, useOperator, useStore } from "../lib/store.js";
import { count, dotted } from "../lib/words.js";

const MOST_LISTED = 60;
const SOURCES = { robot: "Where the robot is", point: "Somewhere else" };

function NewPlace({ shown, show }) {
  const [{ name, source, x, y }, change, bind] = useDraft({
    name: "",
    source: "point",
    x: "",
    y: "",
  });
  const task = useTask();
  const at = [x, y].map(Number);
  const onPoint = (point) => change({ source: "point", x: `${point[0]}`, y: `${point[1]}` });
  const point = source === "point" && x && y ? at : null;
  const floor = useStore((s) => s.floor);
  const here = useStore(showsTheRobot);
  useLayoutEffect(() => change({ x: "", y: "" }), [floor]);
  useMapTool(shown, () => {
    return here ? { hint: "Tap where the place is", onPoint, point, drawnOn: floor } : {};
  }, [String(point), here, floor]);
  const elsewhere = `A place can be added only on the robot's floor, ${floor}.`;
  async function add() {
    if (!here) throw new Error(elsewhere);
    const { note } = await order("add_place", source === "robot" ? { name } : { name, at });
    show({ name, note });
  }
  return html`<${Form} task=${task} does=${add}>
    <${Heading} title="New place" back=${() => show({ back: true })} />
    ${!here && html`<p class="notice warn">${elsewhere}</p>`}
    <${Field} label="Name" required maxlength="256" ...${bind("name")} />
    <${Choice} label="Position" options=${SOURCES} ...${bind("source")} />
    ${
      source === "point" &&
      html`<div class="row">
      <${Field} label="x, in metres" type="number" required ...${bind("x")} />
      <${Field} label="y, in metres" type="number" required ...${bind("y")} />
    </div>`
    }
    <${Act} look="primary" type="submit" task=${task} off=${!here}>Add the place<//>
    <${Outcome} task=${task} />
  <//>`;
}

function neighbours({ places, edges }, place) {
  const index = places.indexOf(place);
  return edges
    .filter((ends) => ends.includes(index))
    .map(([a, b]) => places[a === index ? b : a].name);
}

function Place({ shown, world, name, note, show, operator }) {
  const [{ to, other }, change, bind] = useDraft({ to: name, other: null });
  const [renaming, joining, removing] = [useTask(), useTask(), useTask()];
  const [choosing, setChoosing] = useState(false);
  const place = world.byName.get(name);
  const joined = neighbours(world, place);
  const floor = floorOf(name);
  const withFloors = useStore(hasFloors);
  useMapTool(
    shown,
    () => ({
      hint: choosing && !other && "Tap the place to connect it to",
      onPlace: (tapped) =>
        choosing && place ? change({ other: tapped }) : show({ name: tapped }),
      pins: [name, other].filter(Boolean).map((each) => [each, ""]),
      routes: stretches([name, other]),
      drawnOn: world.floor,
      staysOn: floor,
      focus: positions([name]),
    }),
    [world, other, choosing],
  );
  const rename = async () =>
    show({ name: to, note: (await order("rename_place", { place: name, to })).note });
  const remove = async () =>
    show({ back: true, note: (await order("remove_place", { place: name })).note });
  const parts = joined.includes(other);
  function toggleChoosing() {
    setChoosing(!choosing);
    change({ other: null });
  }
  async function join() {
    const answer = await order(parts ? "disconnect_places" : "connect_places", {
      from: name,
      to: other,
    });
    toggleChoosing();
    return answer.note;
  }
  const listed = joined.slice(0, MOST_LISTED).join(", ") || "nothing";
  const where =
    place &&
    (place.x === null ? "No position" : `x ${place.x.toFixed(2)} m, y ${place.y.toFixed(2)} m`);
  return html`<${Heading} title=${name} back=${() => show({ back: true })} />
    ${note && html`<p class="notice good" role="status">${note}</p>`}
    <p class="hint">${dotted(place?.dock && "A dock", withFloors && floor && `On ${floor}`, where)}</p>
    ${place && html`<p>Connected to ${listed}${withFloors && " on this floor"}.</p>`}
    ${
      operator &&
      html`
      <${Form} task=${renaming} does=${rename}>
        <div class="row last">
          <${Field} label="Name" required maxlength="256" ...${bind("to")} />
          <${Act} type="submit" task=${renaming} off=${to === name}>Rename<//>
        </div>
        <${Outcome} task=${renaming} />
      <//>
      <${Button} aria-expanded=${choosing} onClick=${toggleChoosing}>
        Connect or disconnect…
      <//>
      ${
        choosing &&
        html`<${PlaceSearch} label="The other place" floor=${floor} onPick=${bind("other").set} />`
      }
      ${
        other &&
        place &&
        html`<${Act} look="primary" task=${joining} does=${join}>
        ${parts ? "Disconnect from" : "Connect to"} ${other}
      <//>`
      }
      <${Outcome} task=${joining} />
      <${AreYouSure} question="Remove this place and its connections?" yes="Yes, remove it"
        task=${removing} does=${remove}>Remove this place<//>
      <${Outcome} task=${removing} />`
    }`;
}

function AllPlaces({ shown, world, back, note, show, operator }) {
  const on = useStore(hasFloors) && world.floor ? ` on ${world.floor}` : "";
  function open(name) {
    if (!world.byName.has(name)) chooseFloor(floorOf(name));
    show({ name });
  }
  useMapTool(shown, () => ({ onPlace: open }), [world]);
  const more = world.places.length - MOST_LISTED;
  return html`<${Heading} title=${count(world.places.length, "place") + on} focus=${back}>
      ${
        operator &&
        html`<${Button} look="primary" icon="plus"
        onClick=${() => show({ adding: true })}>New place<//>`
      }
    <//>
    ${note && html`<p class="notice good" role="status">${note}</p>`}
    <${PlaceSearch} label="Find a place" onPick=${open} />
    <div class="chips">
      ${world.places.slice(0, MOST_LISTED).map(
        ({ name, dock }) =>
          html`<${Button} look="chip" icon=${dock && "bolt"}
              onClick=${() => open(name)}>${name}<//>`,
      )}
    </div>
    ${more > 0 && html`<p class="hint">Search for the other ${more}.</p>`}
    ${world.note && html`<p class="hint">${world.note}</p>`}`;
}

export function Places({ shown }) {
  const world = useStore((s) => s.world);
  const operator = useOperator();
  const [screen, show] = useState({});
  if (!world) return html`<${Empty}>Waiting for the places…<//>`;
  const Screen = operator && screen.adding ? NewPlace : screen.name ? Place : AllPlaces;
  return html`<${Screen} key=${screen.name} ...${{ ...screen, shown, world, show, operator }} />`;
}
