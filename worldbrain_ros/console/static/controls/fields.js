// The parts of a form, and small marks.

import { html, useId, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { STATES, capital } from "../lib/words.js";
import { Button } from "./button.js";
import { Icon } from "./icon.js";

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const NAME_END = 4; // characters that are always shown

/** A form's values, a way to change some, and `bind(key)` for a field's value and setter. */
export function useDraft(initial) {
  const [draft, setDraft] = useState(initial);
  const change = (changes) =>
    setDraft((old) => ({ ...old, ...(typeof changes === "function" ? changes(old) : changes) }));
  const bind = (key) => ({ value: draft[key], set: (value) => change({ [key]: value }) });
  return [draft, change, bind];
}

export function Form({ task, does, children, ...rest }) {
  function submit(event) {
    event.preventDefault();
    task.run(does);
  }
  return html`<form class="stack" onSubmit=${submit} ...${rest}>${children}</form>`;
}

export function Field({ label, value, set, ...rest }) {
  const number = rest.type === "number" ? { step: "any" } : {};
  return html`<label class="field"><span>${label}</span>
    <input value=${value} onInput=${(event) => set(event.target.value)} autocomplete="off"
      ...${number} ...${rest} />
  </label>`;
}

/** `options` is a list of [value, words]. */
export function Select({ label, options, value, set }) {
  const id = useId();
  return html`<div class="field"><label for=${id}>${label}</label>
    <select id=${id} value=${value} onChange=${(event) => set(event.target.value)}>
      ${options.map(([option, words]) => html`<option value=${option}>${words}</option>`)}
    </select>
  </div>`;
}

/** One of a few, side by side. `options` maps values to words. */
export function Choice({ label, options, value, set, icons }) {
  const name = useId();
  return html`<fieldset><legend>${label}</legend><div class="segments">
    ${Object.entries(options).map(
      ([option, words]) => html`<label class=${icons && `kind-${option}`}>
        <input type="radio" name=${name} checked=${option === value}
          onChange=${() => set(option)} />
        ${icons && html`<${Icon} name=${option} />`}${words}
      </label>`,
    )}
  </div></fieldset>`;
}

export function Days({ value, set }) {
  const toggle = (day) => set(DAYS.filter((each) => (each === day) !== value.includes(each)));
  return html`<fieldset><legend>Days (none chosen means every day)</legend><div class="segments">
    ${DAYS.map(
      (day) => html`<label>
        <input type="checkbox" checked=${value.includes(day)} onChange=${() => toggle(day)} />
        ${capital(day)}
      </label>`,
    )}
  </div></fieldset>`;
}

export const Check = ({ label, value, set }) =>
  html`<label class="check">
    <input type="checkbox" checked=${value}
      onChange=${(event) => set(event.target.checked)} />${label}
  </label>`;

/** A screen's heading. With `focus` it takes the focus, since the pressed button has gone. */
export function Heading({ title, back, focus = Boolean(back), children }) {
  const heading = useRef();
  useLayoutEffect(() => {
    if (focus && document.activeElement.getAttribute("role") !== "tab") heading.current.focus();
  }, []);
  return html`<div class="heading">
    ${back && html`<${Button} look="bare" icon="back" label="Back" onClick=${back} />`}
    <h2 tabindex="-1" ref=${heading}>${title}</h2>${children}
  </div>`;
}

export function State({ state }) {
  const [word, tone] = STATES[state] ?? [capital(state), "quiet"];
  return html`<span class="badge ${tone}">${word}</span>`;
}

export const Empty = ({ icon, children }) =>
  html`<p class="empty">${icon && html`<${Icon} name=${icon} />`}<span>${children}</span></p>`;

/** A robot's name. A long one loses its middle, since a site's names tend to differ at the end. */
export const Name = ({ name }) =>
  html`<b class="name">
    <span>${name.slice(0, -NAME_END)}</span><span>${name.slice(-NAME_END)}</span>
  </b>`;

/** A route's places, with the middle of a long one left out. */
export function Path({ names }) {
  const shown =
    names.length > 9
      ? [...names.slice(0, 4), `${names.length - 7}\u00a0more`, ...names.slice(-3)]
      : names;
  return html`<p class="path">${shown.join(" → ")}</p>`;
}
