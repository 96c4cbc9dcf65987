// The trip under way, and sending the robot somewhere.

import { Act, Button, Outcome } from "../controls/button.js";
import { Empty, Field, Form, Heading, Path, useDraft } from "../controls/fields.js";
import { PlaceSearch } from "../controls/place_search.js";
import { order, useAnswer, useTask } from "../lib/api.js";
import { positions } from "../lib/layers.js";
import { html } from "../lib/preact.js";
import { useMapTool, useOperator, useStore } from "../lib/store.js";
import { duration } from "../lib/times.js";
import { dotted, plain, who } from "../lib/words.js";

const MOST_SUGGESTED = 16;
const running = (s) => (s.status?.mission?.state === "running" ? s.status.mission : null);

function Trip() {
  const mission = useStore(running);
  const asking = useStore((s) => Boolean(s.status?.approval));
  const operator = useOperator();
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

function Doubts() {
  const unknown = useStore((s) => s.status?.unknown) ?? [];
  return unknown.map((sentence) => html`<p class="notice warn">${plain(sentence)}</p>`);
}

function Preview({ answer, error }) {
  if (error) return html`<p class="notice bad">${error}</p>`;
  if (!answer) return html`<p class="hint">Finding a route…</p>`;
  if (!answer.path?.length) return html`<p class="notice warn">${plain(answer.reason)}</p>`;
  const { metres, seconds } = answer.forecast ?? {};
  return html`<${Path} names=${answer.path} />
    ${metres > 0 && html`<p class="hint">
      ${dotted(`${metres.toFixed(1)} m`, `about ${duration(seconds.mean)}`)}
    </p>`}`;
}

function Send({ shown }) {
  const [{ goal, purpose }, change, bind] = useDraft({ goal: null, purpose: "" });
  const task = useTask();
  const world = useStore((s) => s.world);
  const replace = useStore((s) => Boolean(running(s)));
  const outlook = useStore((s) => [s.versions.world, s.versions.rules, s.status?.place].join());
  const preview = useAnswer("reason", shown && goal ? { goal } : null, outlook);
  function choose(name) {
    change({ goal: name });
    task.clear();
  }
  useMapTool(
    shown,
    () => {
      const route = positions(preview.answer?.path ?? []);
      return { onPlace: choose, pins: goal && [[goal, ""]], route, focus: goal && positions([goal]) };
    },
    [goal, preview.answer, world],
  );
  async function send(where) {
    await order("execute", { ...where, purpose, replace });
    change({ goal: null, purpose: "" });
  }
  const suggested = world?.places.length <= MOST_SUGGESTED ? world.places : [];
  return html`<${Form} task=${task} does=${() => goal && send({ goal })}>
    <${Heading} title="Send the robot" />
    <${PlaceSearch} label="Where to?" onPick=${choose} />
    ${goal
      ? html`<div class="item">
          <div class="heading"><h3>${goal}</h3>
            <${Button} look="bare" icon="cross" label="Choose another place" onClick=${() => choose(null)} />
          </div>
          <${Preview} ...${preview} />
          <${Field} label="What for? (optional)" maxlength="500" ...${bind("purpose")} />
          <${Act} look="primary" icon="robot" type="submit" task=${task}>
            ${replace ? "Send it here instead" : "Send it here"}
          <//>
        </div>`
      : html`<div class="chips">
            ${suggested.map(({ name }) => html`<${Button} look="chip" onClick=${() => choose(name)}>${name}<//>`)}
          </div>
          ${world?.docks.length > 0 && html`<${Act} icon="bolt" task=${task}
            does=${() => send({ dock: true })}>Send it to charge<//>`}`}
    <${Outcome} task=${task} />
  <//>`;
}

export function Robot({ shown }) {
  // The trip comes and goes by itself, so it stands below the buttons and cannot move them.
  return html`${useOperator() && html`<${Send} shown=${shown} />`}<${Trip} /><${Doubts} />`;
}
