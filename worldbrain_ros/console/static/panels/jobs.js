// The queue of jobs.

import { Act, AreYouSure, Button, Outcome } from "../controls/button.js";
import { Empty, Heading, State } from "../controls/fields.js";
import { order, useAnswer, useTask } from "../lib/api.js";
import { nextStop } from "../lib/needs.js";
import { html, useState } from "../lib/preact.js";
import { useMapTool, useOperator, useStore } from "../lib/store.js";
import { fromNow, when } from "../lib/times.js";
import { count, dotted, jobName, plain, who } from "../lib/words.js";
import { JobForm } from "./job_form.js";

const Stops = ({ job }) =>
  html`${job.purpose && html`<p class="quote">${job.purpose}</p>`}
    <ol class="steps">
      ${job.stops.map(
        (stop) => html`<li class=${stop.state}>
          <span><b>${stop.at}</b><small>${plain(stop.reason)}</small></span>
          ${
            stop.state === "pending" && stop.eta_s != null
              ? html`<time>${fromNow(stop.eta_s)}</time>`
              : html`<${State} state=${stop.state} />`
          }
        </li>`,
      )}
    </ol>`;

function Controls({ row, job }) {
  const task = useTask();
  const control = (action, more) => () => order("control_job", { id: row.id, action, ...more });
  const halted = row.state === "paused" || (row.state === "queued" && row.needs_someone);
  const stop = job?.started_at && nextStop(job);
  const question = job?.series
    ? "Cancel this job, and all its later runs?"
    : "Cancel this job for good?";
  return html`<div class="row">
      <${Act} icon=${halted ? "play" : "hold"} task=${task}
        does=${control(halted ? "resume" : "pause")}>
        ${halted ? "Resume" : "Pause"}
      <//>
      ${stop && html`<${Act} task=${task} does=${control("skip", { stop: stop.id })}>Skip stop<//>`}
      ${
        job?.series &&
        !job.started_at &&
        html`<${Act} task=${task} does=${control("skip")}>Skip this run<//>`
      }
      <${AreYouSure} question=${question} yes="Yes, cancel it" task=${task}
        does=${control("cancel")}>Cancel<//>
    </div>
    <${Outcome} task=${task} />`;
}

function Job({ row, current, operator }) {
  const [opened, setOpened] = useState(false);
  const version = [row.state, row.start_at, row.stops_left].join();
  const { answer, error } = useAnswer("jobs", opened && !current ? { id: row.id } : null, version);
  const job = current ?? answer?.job;
  const left = `${count(row.stops_left, "stop")} left`;
  const timing =
    row.state === "queued"
      ? `due ${when(row.start_at)}`
      : row.state === "running" && row.eta_s != null && `done at ${fromNow(row.eta_s)}`;
  return html`<li class="item" aria-label=${jobName(row)}>
    <div class="heading"><h3>${jobName(row)}</h3><${State} state=${row.state} /></div>
    <p class="hint">
      ${dotted(`For ${who(row.caller)}`, left, timing, job?.series && "repeats")}
    </p>
    ${row.reason && html`<p>${plain(row.reason)}</p>`}
    ${
      !current &&
      html`<${Button} look="link" aria-expanded=${opened} onClick=${() => setOpened(!opened)}>
      ${opened ? "Hide the stops" : "Show the stops"}
    <//>`
    }
    ${error && html`<p class="notice bad">${error}</p>`}
    ${job && html`<${Stops} job=${job} />`}
    ${operator && html`<${Controls} row=${row} job=${job} />`}
  </li>`;
}

function Queue({ shown, operator }) {
  const queue = useStore((s) => s.queue);
  const job = useStore((s) => s.job);
  const stops = queue.some(({ id }) => id === job?.id) ? job.stops.map((stop) => stop.at) : [];
  useMapTool(shown, () => ({ pins: stops.map((at, n) => [at, `${n + 1}`]) }), [stops.join("\n")]);
  if (!queue.length) {
    return html`<${Empty} icon="jobs">
      No jobs. A job is a round of stops, done now or on a schedule.
    <//>`;
  }
  return html`<ul class="stack">
    ${queue.map(
      (row) => html`<${Job} key=${row.id} row=${row} operator=${operator}
        current=${row.id === job?.id ? job : null} />`,
    )}
  </ul>`;
}

export function Jobs({ shown }) {
  const operator = useOperator();
  const [screen, setScreen] = useState("first");
  if (operator && screen === "form") {
    return html`<${JobForm} shown=${shown} close=${() => setScreen("queue")} />`;
  }
  return html`<${Heading} title="Jobs" focus=${screen === "queue"}>
      ${
        operator &&
        html`<${Button} look="primary" icon="plus" onClick=${() => setScreen("form")}>New job<//>`
      }
    <//>
    ${shown && html`<${Queue} shown=${shown} operator=${operator} />`}`;
}
