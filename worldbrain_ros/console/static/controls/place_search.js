// Choosing a place by typing part of its name.

import { html, useId, useMemo, useState } from "../lib/preact.js";
import { useStore } from "../lib/store.js";

const MOST_SHOWN = 6;
const folded = (text) =>
  text
    .toLowerCase()
    .normalize("NFD")
    .replace(/([a-z])[\u0300-\u036f]+/g, "$1")
    .replace(/([^\s_])-|-(?!\d)/g, "$1 ") // A minus sign stays.
    .replace(/[\s_]+/g, " ")
    .trim();

function matches(places, text) {
  const query = folded(text);
  const rank = (name) => (name === query ? 0 : name.startsWith(query) ? 1 : 2);
  return places
    .map(({ name }) => [name, folded(name)])
    .filter(([, name]) => name.includes(query))
    .sort((a, b) => rank(a[1]) - rank(b[1]))
    .slice(0, MOST_SHOWN)
    .map(([name]) => name);
}

export function PlaceSearch({ label, onPick }) {
  const world = useStore((s) => s.world);
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const id = useId();
  const found = useMemo(() => (text && world ? matches(world.places, text) : []), [text, world]);

  function type(value) {
    setText(value);
    setActive(0);
  }
  function pick(name) {
    type("");
    onPick(name);
  }
  function onKeyDown(event) {
    const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
    if (step === undefined && event.key !== "Enter") return;
    event.preventDefault(); // Enter must not submit the form around it.
    if (!found.length) return;
    if (step === undefined) pick(found[active] ?? found[0]);
    else setActive((active + step) % found.length);
  }

  return html`<div class="search">
    <label class="field"><span>${label}</span>
      <input role="combobox" aria-autocomplete="list" aria-controls=${id}
        aria-expanded=${found.length > 0} aria-activedescendant=${found.length ? id + active : null}
        placeholder="Type a name, or tap the map" autocomplete="off" spellcheck=${false}
        value=${text} onInput=${(event) => type(event.target.value)} onKeyDown=${onKeyDown} />
    </label>
    <ul id=${id} role="listbox" aria-label="Matching places" hidden=${!found.length}>
      ${found.map(
        (name, n) => html`<li id=${id + n} role="option" aria-selected=${n === active}
          onMouseDown=${(event) => event.preventDefault()}
            onClick=${() => pick(name)}>${name}</li>`,
      )}
    </ul>
    ${text && !found.length && html`<p class="hint" role="status">No place has such a name.</p>`}
  </div>`;
}
