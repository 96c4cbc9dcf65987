// Building a job, seeing its plan, and scheduling it.

import { Act, Outcome } from "../controls/button.js";
import { Choice, Days, Field, Form, Heading, Select, useDraft } from "../controls/fields.js";
import { PlaceSearch } from "../controls/place_search.js";
import { order, useAnswer, useTask } from "../lib/api.js";
import { html } from "../lib/preact.js";
import { useMapTool, useStore } from "../lib/store.js";
import { duration } from "../lib/times.js";
import { dotted, plain } from "../lib/words.js";
import { StopEditor, newStop, stopRequest } from "./job_stop.js";

const DAY_S = 86_400;
const REPEATS = [
  ["", "Do not repeat"],
  ["900", "Every 15 minutes"],
  ["1800", "Every 30 minutes"],
  ["3600", "Every hour"],
  ["7200", "Every 2 hours"],
  ["14400", "Every 4 hours"],
  [`${DAY_S}`, "Every day"],
];
const BLANK = {
  ...{ stops: [], order: "given", finish: "stay", name: "", purpose: "" },
  ...{ start: "now", startAt: "", every: "", days: [], from: "", to: "" },
};

function schedule({ start, startAt, every, days, from, to }) {
  const between = every < DAY_S && (from || to) ? [from, to] : null;
  return {
    start_at: start === "later" ? startAt : "",
    repeat: every ? { every_s: Number(every), days, between } : null,
  };
}

function Plan({ answer: plan, error }) {
  if (error) return html`<p class="notice bad">${error}</p>`;
  if (!plan) return html`<p class="hint">Planning…</p>`;
  if (!plan.feasible)
    return html`<p class="notice warn">It could not be done now. ${plain(plan.reason)}</p>`;
  return html`<h3>The plan: about ${duration(plan.eta_s)}</h3>
    <ol class="steps">
      ${plan.stops.map(
        ({ at, eta_s, battery, charge_to }) => html`<li>
          <span><b>${at}</b><small>
            ${dotted(
              battery !== null && `battery ${Math.floor(battery)}%`,
              charge_to !== null && `charges to ${Math.round(charge_to)}%`,
            )}
          </small></span>
          <time>after ${duration(eta_s)}</time>
        </li>`,
      )}
    </ol>
    ${plan.skipped.map(
      ({ id, reason }) => html`<p class="notice warn">${id} is left out. ${plain(reason)}</p>`,
    )}`;
}

function Schedule({ draft, bind }) {
  return html`<${Choice} label="Start" options=${{ now: "Now", later: "Later" }}
    ...${bind("start")} />
    ${
      draft.start === "later" &&
      html`<${Field} label="Start at, by the robot's clock" type="datetime-local"
      required ...${bind("startAt")} />`
    }
    <${Select} label="Repeat" options=${REPEATS} ...${bind("every")} />
    ${draft.every && html`<${Days} ...${bind("days")} />`}
    ${
      draft.every &&
      draft.every < DAY_S &&
      html`<div class="row">
      <${Field} label="Only from" type="time" ...${bind("from")} />
      <${Field} label="Only until" type="time" ...${bind("to")} />
    </div>`
    }`;
}

export function JobForm({ shown, close }) {
  const [draft, change, bind] = useDraft(BLANK);
  const task = useTask();
  const actions = useStore((s) => s.world?.actions) ?? [];
  const outlook = useStore((s) => [s.versions.world, s.versions.rules].join());
  const { stops, name, purpose } = draft;
  const job = {
    stops: stops.map((s) => stopRequest(s, actions)),
    order: draft.order,
    finish: draft.finish,
  };
  // A confirmation's words change no plan, so typing them asks for none.
  const outline = {
    ...job,
    stops: job.stops.map((stop) => ({ ...stop, confirm: stop.confirm && "?" })),
  };
  const plan = useAnswer("plan_job", stops.length ? outline : null, outlook);

  const add = (at) => change((old) => ({ stops: [...old.stops, newStop(at)] }));
  const splice = (first, length, replace) =>
    change(({ stops: all }) => {
      const middle = replace(...all.slice(first, first + length));
      return { stops: [...all.slice(0, first), ...middle, ...all.slice(first + length)] };
    });
  const planned = plan.answer?.feasible ? plan.answer.stops.filter(({ id }) => id) : stops;
  const pins = planned.map(({ at }, n) => [at, `${n + 1}`]);
  useMapTool(shown, () => ({ hint: "Tap places to add stops", onPlace: add, pins }), [
    JSON.stringify(pins),
  ]);

  async function submit() {
    await order("submit_job", { ...job, name, purpose, ...schedule(draft) });
    close();
  }
  return html`<${Form} task=${task} does=${submit}>
    <${Heading} title="New job" back=${close} />
    <${PlaceSearch} label="Add a stop" onPick=${add} />
    <ol class="stack tight" aria-label="Stops" hidden=${!stops.length}>
      ${stops.map(
        (
          stop,
          n,
        ) => html`<${StopEditor} key=${stop.key} stop=${stop} number=${n + 1} actions=${actions}
          change=${(changes) => splice(n, 1, (old) => [{ ...old, ...changes }])}
          moveUp=${() => splice(n - 1, 2, (above, below) => [below, above])}
          remove=${() => splice(n, 1, () => [])} />`,
      )}
    </ol>
    <${Choice} label="Order" options=${{ given: "As listed", best: "Shortest" }}
      ...${bind("order")} />
    <${Choice} label="Afterwards" options=${{ stay: "Stay there", dock: "Go and charge" }}
      ...${bind("finish")} />
    <${Field} label="Name (optional)" maxlength="256" ...${bind("name")} />
    <${Field} label="What for? (optional)" maxlength="500" ...${bind("purpose")} />
    <${Schedule} draft=${draft} bind=${bind} />
    ${
      stops.length > 0 &&
      html`<section class="item" aria-label="Plan"><${Plan} ...${plan} /></section>`
    }
    <${Act} look="primary" type="submit" task=${task} off=${!stops.length}>
      ${draft.start === "later" || draft.every ? "Schedule the job" : "Start the job"}
    <//>
    <${Outcome} task=${task} />
  <//>`;
}
