// Past jobs, orders and trips, each with its route and its records, and the calls that were refused.

import { Button, Outcome } from "../controls/button.js";
import { Choice, Empty, Heading, Path, State } from "../controls/fields.js";
import { Icon } from "../controls/icon.js";
import { ask, useAnswer, useTask } from "../lib/api.js";
import { liveOrder, orderState } from "../lib/fleet.js";
import { drawnFloor, linesOn } from "../lib/floors.js";
import { html, useState } from "../lib/preact.js";
import { useMapTool, useStore } from "../lib/store.js";
import { clock, when } from "../lib/times.js";
import { capital, dotted, plain, who } from "../lib/words.js";

const useVersion = () => useStore((s) => s.versions.history);

/** The newest page of a list, kept fresh. Once older pages are added, the list stands still. */
function Paged({ name, request, field, empty, row }) {
  const [kept, setKept] = useState(null);
  const task = useTask();
  const { answer, error } = useAnswer(name, kept ? null : request, useVersion());
  const page = kept ?? answer;
  if (error) return html`<p class="notice bad" role="status">${error}</p>`;
  if (!page) return html`<${Empty}>Reading the history…<//>`;
  if (!page[field].length) return html`<${Empty} icon="history">${empty}<//>`;
  async function older() {
    const next = await ask(name, { ...request, before: page.next_before });
    setKept({ ...next, [field]: [...page[field], ...next[field]] });
  }
  return html`${
    kept && html`<${Button} look="link" onClick=${() => setKept(null)}>Show the newest<//>`
  }
    <ul class="stack tight">${page[field].map(row)}</ul>
    ${
      page.next_before != null &&
      html`<${Button} off=${task.busy} onClick=${() => task.run(older)}>Show older<//>`
    }
    <${Outcome} task=${task} />`;
}

const about = (item) =>
  dotted(
    capital(when(item.time)),
    `${item.type === "mission" ? "trip" : item.type} for ${who(item.caller)}`,
  );

const stateOf = (item) => (item.type === "order" ? orderState(item) : item.state);

const workRow = (open) => (item) =>
  html`<li key=${item.id}><button class="item" onClick=${() => open(item)}>
    <span class="heading"><b>${item.title}</b><${State} state=${stateOf(item)} /></span>
    <span class="hint">${dotted(about(item), item.purpose)}</span>
    ${["refused", "failed"].includes(item.state) && html`<span>${plain(item.reason)}</span>`}
  </button></li>`;

const refusalRow = ({ seq, time, caller, summary, repeats }) =>
  html`<li key=${seq} class="item">
    <p>${plain(summary)}</p>
    <p class="hint">
      ${dotted(capital(when(time)), `asked by ${who(caller)}`, repeats && `${repeats} times`)}
    </p>
  </li>`;

function Record({ listed, close }) {
  // Checking a record is slow, so only one that is still growing is read again.
  const version = useVersion();
  const growing = useStore(
    ({ status, queue }) =>
      [status?.mission, liveOrder(status), ...queue].some((work) => work?.id === listed.id),
  );
  const { answer: record, error } = useAnswer("work_record", { id: listed.id }, growing && version);
  const floor = useStore(drawnFloor);
  useMapTool(
    true,
    () => {
      const { route_parts: parts = [], places = [] } = record ?? {};
      const routes = linesOn(floor, parts);
      const floors = [...new Set(parts.map((part) => part.floor))].filter(Boolean);
      const others = floors.filter((each) => floor && each !== floor);
      const pins = places.length
        ? [
            [places[0], "A"],
            [places.at(-1), "B"],
          ]
        : [];
      return {
        hint: dotted(
          routes.length > 0 && "Dotted: the route of this record",
          others.length > 0 && `${routes.length ? "more" : "The route is"} on ${others.join(", ")}`,
        ),
        routes,
        focus: routes.flat(),
        drawnOn: floor,
        pins,
      };
    },
    [record, floor],
  );
  const item = record?.item ?? listed;
  return html`<${Heading} title=${item.title} back=${close}><${State} state=${stateOf(item)} /><//>
    <p class="hint">${about(item)}</p>
    ${item.purpose && html`<p class="quote">${item.purpose}</p>`}
    ${item.reason && html`<p>${plain(item.reason)}</p>`}
    ${error && html`<p class="notice bad" role="status">${error}</p>`}
    ${!error && !record && html`<${Empty}>Checking the record…<//>`}
    ${
      record &&
      html`
      ${record.places.length > 0 && html`<${Path} names=${record.places} />`}
      <div class="notice verdict ${record.verifies ? "good" : "bad"}">
        <${Icon} name=${record.verifies ? "check" : "alarm"} />
        <p><b>${record.verifies ? "The record verifies." : "The record does not verify."}</b>
          ${" "}${plain(record.verdict)}</p>
      </div>
      <ol class="steps" aria-label="Records">
        ${record.records.map(
          ({ time, summary }) =>
            html`<li><span>${plain(summary)}</span><time>${clock(time, true)}</time></li>`,
        )}
      </ol>`
    }`;
}

export function History({ shown }) {
  const [list, setList] = useState("work");
  const [opened, open] = useState();
  if (!shown) return null;
  if (opened) return html`<${Record} listed=${opened} close=${() => open(null)} />`;
  return html`<${Heading} title="History" focus=${opened === null} />
    <${Choice} label="Show" options=${{ work: "Jobs and trips", refused: "Refusals" }} value=${list}
      set=${setList} />
    ${
      list === "work"
        ? html`<${Paged} key="work" name="past_work" request=${{}} field="items"
          row=${workRow(open)}
          empty="Nothing yet. Each job and trip will be listed here, with its route." />`
        : html`<${Paged} key="refused" name="history" request=${{ kind: "refusal" }} field="records"
          row=${refusalRow} empty="Nothing has been refused." />`
    }`;
}
