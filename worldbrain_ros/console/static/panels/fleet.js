// Who is in charge of a robot in a fleet, and its master's order.

import { Act, AreYouSure, Outcome } from "../controls/button.js";
import { State } from "../controls/fields.js";
import { order, useTask } from "../lib/api.js";
import { isTheMasters, liveOrder, orderState } from "../lib/fleet.js";
import { html } from "../lib/preact.js";
import { useOperator, useStore } from "../lib/store.js";
import { dotted, plain } from "../lib/words.js";

const setFleet = (on) => () => order("set_fleet", { on });

/** The operator's own trip or job keeps the master out while it lasts. */
const isBorrowed = ({ status, job }) =>
  (status.mission?.state === "running" && !isTheMasters(status.mission)) ||
  ["running", "waiting"].includes(job?.state);

function inCharge(state) {
  const { manual, bridge, paused } = state.status.fleet;
  if (manual) return ["The operator is in charge", "The master's orders are refused."];
  if (isBorrowed(state)) {
    return ["The operator has the robot for now", "It is the master's again when this work ends."];
  }
  return [
    "The fleet's master is in charge",
    dotted(paused && "It has paused the robot", !bridge && "The bridge to it is not answering"),
  ];
}

/** Each has a key, so that an open question does not pass from one to the other. */
function Controls({ manual, live }) {
  const task = useTask();
  const ends = live ? "This stops the robot and ends the order. " : "";
  const handOver = manual
    ? html`<${AreYouSure} key="back" question="The master may send the robot off at once."
        yes="Yes, hand it back" task=${task} does=${setFleet(true)}>Hand back…<//>`
    : html`<${AreYouSure} key="over" yes="Yes, take over" task=${task} does=${setFleet(false)}
        question="${ends}The master's orders are refused until you hand it back.">Take over…<//>`;
  // Resume comes by itself, so it takes no room from the other button.
  return html`${handOver}
    ${
      live?.code &&
      html`<${Act} look="primary" icon="play" task=${task} does=${setFleet(true)}>Resume order<//>`
    }
    <${Outcome} task=${task} />`;
}

const Nodes = ({ label, names }) =>
  names.length > 0 && html`<p class="path"><b>${label}:</b> ${names.join(" → ")}</p>`;

function Order({ shown, paused }) {
  const { order_id: id, update, last_node: last, base, horizon, reason } = shown;
  const state = orderState(shown, paused);
  return html`<div class="heading"><b>Order <bdi>${id}</bdi></b><${State} state=${state} /></div>
    <p class="hint">${dotted(`Update ${update}`, last && `Last node: ${last}`)}</p>
    <${Nodes} label="Released" names=${base} />
    <${Nodes} label="Not yet released" names=${horizon} />
    ${reason && html`<p class=${state === "halted" ? "notice warn" : "hint"}>${plain(reason)}</p>`}`;
}

export function Fleet() {
  const fleet = useStore((s) => s.status?.fleet);
  const [title, detail] = [0, 1].map((n) => useStore((s) => s.status?.fleet && inCharge(s)[n]));
  const operator = useOperator();
  if (!fleet) return null;
  const { manual, paused, refusal } = fleet;
  // The order grows and shrinks by itself, so it stands below the buttons.
  return html`<section class="item" aria-label="Fleet">
    <h3>${title}</h3>
    ${operator && html`<${Controls} manual=${manual} live=${liveOrder({ fleet })} />`}
    ${detail && html`<p class="hint">${detail}</p>`}
    ${
      fleet.order
        ? html`<${Order} shown=${fleet.order} paused=${paused} />`
        : html`<p class="hint">No order has been accepted yet.</p>`
    }
    ${refusal && html`<p class="notice warn">Last warning to the master: ${plain(refusal)}</p>`}
  </section>`;
}
