// Chooses the floor that the map shows, and says which one the robot is on.

import { Button } from "../controls/button.js";
import { chooseFloor, hasFloors, isChangingFloor, wantedFloor } from "../lib/floors.js";
import { html } from "../lib/preact.js";
import { useStore } from "../lib/store.js";

export function FloorSelector() {
  const floors = useStore((s) => s.floors);
  const own = useStore((s) => s.floor);
  const shown = useStore(wantedFloor);
  const changing = useStore(isChangingFloor);
  if (!hasFloors({ floors })) return null;
  const options = floors.includes(own) ? floors : [own, ...floors];
  const where = changing ? "Robot changing floor" : `Robot on ${own || "no named floor"}`;
  return html`<div class="floors">
    <span aria-hidden="true">Floor</span>
    <select aria-label="Floor shown" value=${shown}
      onChange=${(event) => chooseFloor(event.target.value)}>
      ${options.map((floor) => html`<option value=${floor}>${floor || "All"}</option>`)}
    </select>
    ${
      shown === own
        ? html`<span role="status">${changing ? where : "Robot is here"}</span>`
        : html`<${Button} icon="robot" onClick=${() => chooseFloor(own)}>${where}<//>`
    }
  </div>`;
}
