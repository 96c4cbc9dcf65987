// The map, with its buttons and its captions.

import { Button } from "../controls/button.js";
import { blockedLines, drawnFloor, routeLines, wantedFloor } from "../lib/floors.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/preact.js";
import { useStore } from "../lib/store.js";
import { FloorSelector } from "./floor_selector.js";
import { SiteMap } from "./site_map.js";

const LINK_WORDS = { connecting: "Connecting", live: "Live", lost: "Not live" };

function Legend() {
  const asking = useStore((s) => s.status?.approval?.kind === "rule");
  const entries = [
    [
      useStore((s) => routeLines(s).length > 0),
      asking ? "asking" : "route",
      asking ? "Route asked for" : "Route",
    ],
    [useStore((s) => blockedLines(s).length > 0), "blocked", "Blocked"],
    [useStore((s) => s.world?.keepouts.length > 0), "keepout", "Keep-out"],
    [useStore((s) => s.rules.some((rule) => !rule.in_force)), "dormant", "Not in force now"],
    [useStore((s) => s.world?.docks.length > 0), "dock", "Dock"],
    [useStore((s) => s.world?.doors.length > 0), "door", "Door"],
    [useStore((s) => s.world?.cabins.length > 0), "cabin", "Lift"],
    [useStore((s) => s.status?.holding.length > 0), "in-use", "Held by the robot"],
    [useStore((s) => s.world?.slow_lanes.length > 0), "slow-lane", "Speed limit"],
  ].filter(([shown]) => shown);
  return html`<ul class="legend" aria-label="Legend">
    ${entries.map(([, look, words]) => html`<li class=${look}>${words}</li>`)}
  </ul>`;
}

function Caption() {
  const tool = useStore((s) => s.tool);
  const world = useStore((s) => s.world);
  const gridNote = useStore((s) => s.gridNote);
  const behind = useStore((s) => drawnFloor(s) !== wantedFloor(s));
  if (!world || behind) return html`<p class="caption">Waiting for the map…</p>`;
  if (tool?.hint) return html`<p class="caption" role="status">${tool.hint}</p>`;
  if (gridNote) return html`<p class="caption">${gridNote}</p>`;
  const unplaced = world.places.every(({ x }) => x === null);
  return (
    unplaced && html`<p class="caption">No place has a position, so there is nothing to draw.</p>`
  );
}

export function MapView() {
  const link = useStore((s) => s.link);
  const simulated = useStore((s) => s.link === "live" && s.status.carrier === "sim");
  const drawing = useStore((s) => Boolean(s.tool?.onPoint));
  const [following, setFollowing] = useState(false);
  const [tall, setTall] = useState(false);
  const element = useRef();
  const site = useRef();
  useLayoutEffect(() => {
    site.current = new SiteMap(element.current, setFollowing);
    return site.current.close;
  }, []);
  return html`<section class="map ${tall ? "tall" : ""} ${drawing ? "drawing" : ""}"
    aria-label="Map">
    <div ref=${element} role="application"
      aria-label="Map. Arrow keys pan, plus and minus zoom."></div>
    <p class="liveness">
      <span>${LINK_WORDS[link]}</span>${simulated && html`<small>simulator</small>`}
    </p>
    <${FloorSelector} />
    <${Caption} />
    <${Legend} />
    <div class="map-buttons">
      <${Button} look="wide-only" icon="plus" label="Zoom in"
        onClick=${() => site.current.map.zoomIn()} />
      <${Button} look="wide-only" icon="minus" label="Zoom out"
        onClick=${() => site.current.map.zoomOut()} />
      <${Button} icon="fit" label="Show the whole site" onClick=${() => site.current.fit()} />
      <${Button} icon="follow" label="Follow the robot" aria-pressed=${following}
        onClick=${() => site.current.follow(!following)} />
      <${Button} look="narrow-only" icon="taller" label="Larger map" aria-pressed=${tall}
        onClick=${() => setTall(!tall)} />
    </div>
  </section>`;
}
