// The page's frame: the header, the map, and beside it what needs a person and the panels.

import { Icon } from "./controls/icon.js";
import { keepLayersFresh } from "./lib/layers.js";
import { keepLinked } from "./lib/link.js";
import { needCount, needs } from "./lib/needs.js";
import { html, render, useErrorBoundary, useLayoutEffect, useRef } from "./lib/preact.js";
import { store, update, useStore, watch } from "./lib/store.js";
import { dotted } from "./lib/words.js";
import { MapView } from "./map/map_view.js";
import { History } from "./panels/history.js";
import { Jobs } from "./panels/jobs.js";
import { Places } from "./panels/places.js";
import { Robot } from "./panels/robot.js";
import { Rules } from "./panels/rules.js";
import { Header } from "./views/header.js";
import { Locked } from "./views/locked.js";
import { AllHolds, Needs, useSettled } from "./views/needs.js";
import { RobotList } from "./views/robot_list.js";
import { Safety, SelectedRobot } from "./views/safety.js";
import { Toasts } from "./views/toasts.js";

const PANELS = { Robot, Jobs, Rules, Places, History };
const TABS = Object.keys(PANELS);

/** Keeps a fault in one part from freezing the rest, and so the Stop button. */
function Contained({ children }) {
  const [fault] = useErrorBoundary((error) => console.error(error));
  if (!fault) return children;
  return html`<p class="notice bad" role="alert">This part has failed. Reload the page.</p>`;
}

function Tabs({ current }) {
  function onKeyDown(event) {
    const at = TABS.indexOf(current);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const tab = TABS.at(to % TABS.length);
    update({ tab });
    document.getElementById(`tab-${tab}`).focus();
  }
  return html`<div class="tabs" role="tablist" aria-label="Panels" onKeyDown=${onKeyDown}>
    ${TABS.map(
      (tab) => html`<button role="tab" id="tab-${tab}" aria-controls="panel-${tab}"
        aria-selected=${tab === current} tabindex=${tab === current ? 0 : -1}
        onClick=${() => update({ tab })}><${Icon} name=${tab.toLowerCase()} />${tab}</button>`,
    )}
  </div>`;
}

/** Every panel stays mounted, so that a half-filled form outlives a change of tab. */
function Panels() {
  const current = useStore((s) => s.tab);
  const ready = useStore((s) => Boolean(s.status));
  const top = useRef();
  useLayoutEffect(() => {
    const sheet = top.current?.parentElement;
    if (sheet?.scrollTop > top.current?.offsetTop) sheet.scrollTop = top.current.offsetTop;
  }, [current]);
  if (!ready) return html`<p class="empty">Waiting for the robot…</p>`;
  return html`<div ref=${top}>
    <${Tabs} current=${current} />
    ${TABS.map(
      (tab) => html`<section class="panel" role="tabpanel" id="panel-${tab}"
        aria-labelledby="tab-${tab}" hidden=${tab !== current}>
        <${Contained}><${PANELS[tab]} shown=${tab === current} /><//>
      </section>`,
    )}
  </div>`;
}

function LayerProblem() {
  const problem = useStore((s) => s.link === "live" && s.layerProblem);
  return problem && html`<p class="notice bad" role="alert">The map is out of date. ${problem}</p>`;
}

function Console() {
  const link = useStore((s) => s.link);
  const selected = useStore((s) => s.selected);
  const settled = useSettled();
  const sheet = useRef();
  const cards = useStore((s) => needs(s).length + (s.link === "lost"));
  const cardsBefore = useRef(0);
  useLayoutEffect(() => {
    // A new card is brought into view, unless that would take a form away from someone.
    const form = sheet.current.querySelector(".panel:not([hidden]) form");
    if (cards > cardsBefore.current && !form) sheet.current.scrollTop = 0;
    cardsBefore.current = cards;
  }, [cards]);
  // The sheet is made anew for each robot, so that nothing typed for one can reach another.
  return html`<div class="console ${selected ? "several" : ""}" data-link=${link}>
    <${Contained}><${Header} /><//>
    <${Safety} />
    <${Toasts} />
    ${selected && html`<${Contained}><${RobotList} /><//>`}
    <main key=${selected} class="sheet ${settled ? "" : "settling"}" ref=${sheet}>
      ${selected && html`<${SelectedRobot} name=${selected} />`}
      <${Contained}><${Needs} settled=${settled} /><//>
      <${Contained}><${AllHolds} settled=${settled} /><//>
      <${LayerProblem} />
      <${Panels} />
    </main>
    <${Contained}><${MapView} /><//>
  </div>`;
}

function App() {
  return useStore((s) => s.link === "locked") ? html`<${Locked} />` : html`<${Console} />`;
}

// Not in a view: a tab in the background draws late, and that is when its title matters.
watch(() => {
  const count = needCount(store);
  const lost = store.link === "lost" && store.robots.every(({ link }) => link === "lost");
  const lead = lost ? "No link · " : count ? `(${count}) ` : "";
  const title = lead + dotted(store.selected, store.status?.world, "WorldBrain");
  if (document.title !== title) document.title = title;
});

keepLayersFresh();
keepLinked();
render(html`<${App} />`, document.getElementById("app"));
