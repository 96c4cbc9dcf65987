// One stop of a job that is being built.

import { Button } from "../controls/button.js";
import { Check, Field, Select } from "../controls/fields.js";
import { html } from "../lib/preact.js";
import { dotted } from "../lib/words.js";

let made = 0;

export const newStop = (at) => ({ key: ++made, at, wait: "", confirm: "", action: "", given: {} });

/** The stop as `plan_job` and `submit_job` take it. */
export function stopRequest({ at, wait, confirm, action, given, optional }, actions) {
  const allowed = actions.find(({ name }) => name === action)?.arguments ?? {};
  const filled = Object.entries(given).filter(([, text]) => text !== "");
  const typed = filled.map(([name, text]) => [name, argument(allowed[name]).read(text)]);
  const task = action ? { do: action, with: Object.fromEntries(typed) } : {};
  return { at, wait_s: Number(wait), confirm, optional: Boolean(optional), ...task };
}

/** How to ask for an action's argument, from its description. The robot checks the value. */
function argument(allowed = "") {
  const [, listed] = /^one of (.*?)(, by default .*)?$/.exec(allowed) ?? [];
  if (allowed.startsWith("true or false")) {
    return {
      choices: [
        ["true", "Yes"],
        ["false", "No"],
      ],
      read: (text) => text === "true",
    };
  }
  if (!listed)
    return /^a (whole )?number/.test(allowed) ? { type: "number", read: Number } : { read: String };
  const quoted = [...listed.matchAll(/'([^']*)'|"([^"]*)"/g)].map((match) => match[1] ?? match[2]);
  const choices = (quoted.length ? quoted : listed.split(", ")).map((choice) => [choice, choice]);
  return { choices, read: quoted.length ? String : JSON.parse };
}

function Action({ stop, actions, change }) {
  const chosen = actions.find(({ name }) => name === stop.action);
  const options = [["", "Nothing"], ...actions.map(({ name }) => [name, name])];
  return html`<${Select} label="On arrival, do" options=${options} value=${stop.action}
      set=${(action) => change({ action, given: {} })} />
    ${chosen?.description && html`<p class="hint">${chosen.description}</p>`}
    ${Object.entries(chosen?.arguments ?? {}).map(([name, allowed]) => {
      const { choices, type } = argument(allowed);
      const value = stop.given[name] ?? "";
      const set = (text) => change({ given: { ...stop.given, [name]: text } });
      return choices
        ? html`<${Select} label=${name} options=${[["", "Choose…"], ...choices]} value=${value}
          set=${set} />`
        : html`<${Field} label="${name} (${allowed})" type=${type} value=${value} set=${set} />`;
    })}`;
}

export function StopEditor({ stop, number, actions, change, moveUp, remove }) {
  const bind = (key) => ({ value: stop[key], set: (value) => change({ [key]: value }) });
  const summary = dotted(
    stop.action,
    Number(stop.wait) > 0 && `waits ${stop.wait} s`,
    stop.confirm && "asks a person",
    stop.optional && "optional",
  );
  return html`<li class="item">
    <div class="heading">
      <span class="number">${number}</span>
      <h3>${stop.at}<small>${summary}</small></h3>
      <${Button} look="bare" icon="more" label="Options of stop ${number}"
        aria-expanded=${Boolean(stop.open)}
        onClick=${() => change({ open: !stop.open })} />
      <${Button} look="bare" icon="up" label="Move stop ${number} up" off=${number === 1}
        onClick=${moveUp} />
      <${Button} look="bare" icon="cross" label="Remove stop ${number}" onClick=${remove} />
    </div>
    ${
      stop.open &&
      html`
      ${actions.length > 0 && html`<${Action} stop=${stop} actions=${actions} change=${change} />`}
      <${Field} label="Wait, in seconds" type="number" ...${bind("wait")} />
      <${Field} label="Ask a person to confirm" placeholder="Take the parcel" maxlength="500"
        ...${bind("confirm")} />
      <${Check} label="Leave it out if it cannot be reached" ...${bind("optional")} />`
    }
  </li>`;
}
