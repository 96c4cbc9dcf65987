// Choosing a place by typing part of its name.

import { hasFloors } from "../lib/floors.js";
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
    .map((place) => [place, folded(place.name)])
    .filter(([, name]) => name.includes(query))
    .sort((a, b) => rank(a[1]) - rank(b[1]))
    .slice(0, MOST_SHOWN)
    .map(([place]) => place);
}

/** It searches every floor, unless `floor` names one. */
export function PlaceSearch({ label, onPick, floor: only }) {
  const world = useStore((s) => s.world);
  const withFloors = useStore(hasFloors);
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const id = useId();
  const found = useMemo(() => {
    if (!text || !world) return [];
    const places = world.everywhere.filter(({ floor }) => !only || floor === only);
    return matches(places, text);
  }, [text, world, only]);

  function type(value) {
    setText(value);
    setActive(0);
  }
  function pick({ name }) {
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
        (place, n) => html`<li id=${id + n} role="option" aria-selected=${n === active}
          onMouseDown=${(event) => event.preventDefault()}
            onClick=${() => pick(place)}>
            ${place.name}${withFloors && html` <small>${place.floor}</small>`}
          </li>`,
      )}
    </ul>
    ${text && !found.length && html`<p class="hint" role="status">No place has such a name.</p>`}
  </div>`;
}
