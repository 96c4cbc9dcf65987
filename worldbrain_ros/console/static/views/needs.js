// The cards for what needs a person.

import { Act, AreYouSure, Button, Outcome } from "../controls/button.js";
import { Field, Form, Path } from "../controls/fields.js";
import { Icon } from "../controls/icon.js";
import { order, useTask } from "../lib/api.js";
import { hasFloors, isChangingFloor } from "../lib/floors.js";
import { lift } from "../lib/halts.js";
import { needs } from "../lib/needs.js";
import { html, useEffect, useLayoutEffect, useState } from "../lib/preact.js";
import { isHeld } from "../lib/robots.js";
import { store, useOperator, useStore } from "../lib/store.js";
import { clock, duration, when } from "../lib/times.js";
import { capital, dotted, jobName, plain, who } from "../lib/words.js";

const SETTLE_MS = 800;

/** Those that were on hold when they were last heard from. */
const lastHeld = (s) => s.robots.filter(({ state }) => state?.status.hold);
const heldNames = (s) => String(lastHeld(s).map(({ name }) => name ?? ""));

/**
 * False for a moment after a card comes, goes or changes its question. Everything below it has
 * moved, so a press in that moment was aimed at something else.
 */
export function useSettled() {
  const cards = useStore((s) =>
    [s.selected, s.link === "lost" || "", heldNames(s), ...needs(s).map((n) => n.key)].join(""),
  );
  const [settledOn, setSettledOn] = useState("");
  useEffect(() => {
    setSettledOn((old) => (old === cards ? old : null));
    const timer = setTimeout(setSettledOn, SETTLE_MS, cards);
    return () => clearTimeout(timer);
  }, [cards]);
  return settledOn === cards;
}

function Card({ tone, icon, title, aside, task, actions, children }) {
  const operator = useOperator();
  return html`<article class="card ${tone}" aria-label=${title}>
    <h2><${Icon} name=${icon} /><span>${title}</span><small>${aside}</small></h2>
    ${children}
    ${operator && actions && html`<div class="row">${actions}</div><${Outcome} task=${task} />`}
  </article>`;
}

function Denial({ deny, back, task, off }) {
  const [reason, setReason] = useState("");
  useLayoutEffect(() => document.getElementById("denial").focus(), []);
  return html`<${Form} task=${task} does=${() => deny(reason)}>
    <${Field} id="denial" label="Why not? (optional)" maxlength="500" value=${reason}
      set=${setReason} />
    <div class="row">
      <${Button} onClick=${back}>Back<//>
      <${Act} look="danger" type="submit" task=${task} off=${off}>Deny<//>
    </div>
  <//>`;
}

function Approval({ approval, task, off }) {
  const { id, number, caller, goal, purpose, path, reason, lapses_in_s: left } = approval;
  const [denying, setDenying] = useState(false);
  const actions = denying
    ? html`<${Denial} task=${task} off=${off} back=${() => setDenying(false)}
        deny=${(why) => order("deny", { id, number, reason: why })} />`
    : html`<${Act} task=${task} off=${off} onClick=${() => setDenying(true)}>Deny…<//>
        <${Act} look="primary" icon="check" task=${task} off=${off}
          does=${() => order("approve", { id, number })}>Approve<//>`;
  return html`<${Card} tone="kind-ask" icon="ask" title="Approval needed" task=${task}
    aside=${left != null && `${duration(left)} left`} actions=${actions}>
    <p class="lead">${capital(who(caller))} asks to send the robot to <b>${goal}</b>.</p>
    <p class="quote">${purpose || "No purpose was given."}</p>
    <${Path} names=${path} />
    <p class="hint">${plain(reason)}</p>
  <//>`;
}

/** A door or a lift that a person works. */
function Passage({ kind, approval, task, off }) {
  const { id, number, caller, goal, reason, lapses_in_s: left } = approval;
  const floor = useStore((s) => hasFloors(s) && s.status.floor);
  // The lift is open at the start of a ride too, and a yes then would change the map too soon.
  const done = useStore(isChangingFloor) ? "It has arrived" : "It is open";
  const actions = html`<${AreYouSure} yes="Yes, give up" task=${task} off=${off}
      question="The robot will take another way, or else end its trip."
      does=${() => order("deny", { id, number })}>I can't…<//>
    <${Act} look="primary" icon="check" task=${task} off=${off}
      does=${() => order("approve", { id, number })}>${done}<//>`;
  const trip = `On its way to ${goal || "a dock"}, for ${who(caller)}`;
  return html`<${Card} tone="kind-ask" icon=${kind} task=${task} actions=${actions}
    title=${kind === "door" ? "Please open a door" : "Please work the lift"}
    aside=${`${duration(left)} left`}>
    <p class="lead">${reason}</p>
    <p class="hint">${dotted(floor && `The robot is on ${floor}`, trip)}</p>
  <//>`;
}

function Confirmation({ job, stop, task, off }) {
  const confirm = () => order("control_job", { id: job.id, action: "confirm", stop: stop.id });
  return html`<${Card} tone="busy" icon="check" title="Please confirm" task=${task}
    actions=${html`<${Act} look="primary" icon="check" task=${task} off=${off || !stop}
      does=${confirm}>Confirm<//>`}>
    <p class="lead">${job.reason}</p>
    <p class="hint">${dotted(stop && `At ${stop.at}`, jobName(job), `for ${who(job.caller)}`)}</p>
  <//>`;
}

function StuckJob({ job, stop, task, off }) {
  const control = (action, more) => () => order("control_job", { id: job.id, action, ...more });
  const waiting = job.state === "waiting";
  const inDoubt = waiting && stop?.state === "active" && stop.action;
  const act = { task, off };
  const actions = html`
    <${AreYouSure} question="Cancel this job for good?" yes="Yes, cancel it" ...${act}
      does=${control("cancel")}>Cancel job<//>
    ${
      waiting &&
      stop &&
      html`<${Act} ...${act} does=${control("skip", { stop: stop.id })}>Skip stop<//>`
    }
    ${
      inDoubt &&
      html`<${Act} ...${act} does=${control("confirm", { stop: stop.id })}>It was done<//>`
    }
    ${
      !inDoubt &&
      html`<${Act} look="primary" icon="play" ...${act} does=${control("resume")}>Resume<//>`
    }`;
  return html`<${Card} tone="warn" icon="jobs"
    title=${waiting ? "A job needs help" : "A job is paused"}
    task=${task} actions=${actions}>
    <p><b>${jobName(job)}</b>, for ${who(job.caller)}. ${plain(job.reason)}</p>
  <//>`;
}

const ALARMS = {
  in_doorway: "The robot is blocking a door or a lift",
  floor_change: "The floor is not confirmed",
  door_shut: "A door did not open",
  lift_unavailable: "A lift could not be used",
};

const Alarm = ({ alarm }) =>
  html`<${Card} tone="bad" icon="alarm" title=${ALARMS[alarm.code] ?? "Alarm"}>
    <p class="lead">${plain(alarm.reason)}</p>
  <//>`;

const Estop = ({ task, off }) =>
  html`<${Card} tone="bad" icon="stop" title="The emergency stop is on" task=${task}
    actions=${html`<${AreYouSure} question="Is everyone clear of the robot?" yes="Yes, release it"
      task=${task} off=${off} does=${() => order("release")}>Release…<//>`}>
    <p>Let go of the robot's own button first. Nothing resumes by itself.</p>
  <//>`;

const Hold = ({ held, task, off }) =>
  html`<${Card} tone="warn" icon="hold" title="The robot is on hold" task=${task}
    aside=${held && `since ${when(held.since)}`}
    actions=${html`<${AreYouSure} question="Agents will be able to move the robot again."
      yes="Yes, lift it" task=${task} off=${off}
      does=${() => order("set_hold", { on: false })}>Lift the hold…<//>`}>
    ${held?.reason && html`<p class="quote">${held.reason}</p>`}
  <//>`;

const CARDS = {
  approval: Approval,
  door: Passage,
  lift: Passage,
  confirmation: Confirmation,
  job: StuckJob,
  alarm: Alarm,
  estop: Estop,
  hold: Hold,
};

function Need({ need, settled }) {
  return html`<${CARDS[need.kind]} ...${need} task=${useTask()} off=${!settled} />`;
}

function Holds({ off }) {
  const robots = useStore((s) => s.robots);
  const [held, task] = [lastHeld(store), useTask()];
  const whom = held.map(({ name, state }) => {
    const reason = state.status.held?.reason;
    return reason ? `${name} (${reason})` : name;
  });
  return html`<${Card} tone="warn all" icon="hold" task=${task}
    title="${robots.filter(isHeld).length} of ${robots.length} on hold"
    actions=${html`<${AreYouSure} question="Agents will be able to move ${whom.join(", ")} again."
      yes="Yes, lift them" task=${task} off=${off} always
      does=${() => lift(held)}>Lift all…<//>`} />`;
}

/** Lifts several holds at once. Its question is asked afresh when other robots are meant. */
export function AllHolds({ settled }) {
  const names = useStore(heldNames);
  const shown = useStore((s) => lastHeld(s).length > 1 && s.robots.some(isHeld));
  return shown && html`<div class="needs"><${Holds} key=${names} off=${!settled} /></div>`;
}

function Lost() {
  const because = useStore((s) => s.lostBecause);
  return html`<article class="card bad lost" aria-label="The link is lost">
    <h2><${Icon} name="alarm" /><span>The link is lost</span></h2>
    <p>This page reconnects by itself.</p>
    ${
      store.status &&
      html`<p><b>What it shows is from ${clock(store.now, true)}, and is not live.</b></p>`
    }
    <p class="hint">${plain(because)}</p>
  </article>`;
}

export function Needs({ settled }) {
  const [link] = ["link", "status", "queue", "job"].map((part) => useStore((s) => s[part]));
  const all = needs(store);
  const said =
    link === "live" && all.length
      ? `Waiting for you: ${all.map((n) => SPOKEN[n.kind]).join(", ")}.`
      : "";
  return html`<section id="needs" class="needs" tabindex="-1" aria-label="What needs you">
    <p class="unseen" aria-live="assertive">${link === "lost" ? "The link is lost." : said}</p>
    ${link === "lost" && html`<${Lost} />`}
    ${all.map((need) => html`<${Need} key=${need.key} need=${need} settled=${settled} />`)}
  </section>`;
}

const SPOKEN = {
  approval: "an approval",
  door: "a door",
  lift: "a lift",
  confirmation: "a confirmation",
  job: "a job",
  alarm: "an alarm",
  estop: "the emergency stop",
  hold: "the hold",
};
