// What lies under everything else: the occupancy map, the edges and the keep-outs.

import { store } from "../lib/store.js";

export function paintGround(context, view) {
  const { grid, world } = store;
  context.fillStyle = view.colour("floor");
  if (grid) paintGrid(context, view, grid);
  else context.fillRect(0, 0, view.width, view.height);
  if (!world) return;
  paintEdges(context, view, world);
  paintKeepouts(context, view, world.keepouts);
}

function paintGrid(context, view, { image, corners: [[left, bottom], [right, top]] }) {
  const box = [view.x(left), view.y(top), (right - left) * view.scale, (top - bottom) * view.scale];
  context.imageSmoothingEnabled = box[2] < image.width;
  context.drawImage(image, ...box);
  context.globalCompositeOperation = "source-in";
  context.fillStyle = view.colour("wall");
  context.fillRect(0, 0, view.width, view.height);
  context.globalCompositeOperation = "destination-over";
  context.fillStyle = view.colour("floor");
  context.fillRect(...box);
  context.globalCompositeOperation = "source-over";
}

function paintEdges(context, view, { places, edges }) {
  let drawn = 0;
  context.beginPath();
  for (const [from, to] of edges) {
    const [a, b] = [places[from], places[to]];
    if (a.x === null || b.x === null) continue;
    const [x1, y1, x2, y2] = [view.x(a.x), view.y(a.y), view.x(b.x), view.y(b.y)];
    if (!view.shows(x1, y1, x2, y2)) continue;
    context.moveTo(x1, y1);
    context.lineTo(x2, y2);
    drawn += 1;
  }
  context.strokeStyle = view.colour("edge");
  context.lineWidth = drawn > 600 ? 0.5 : 2; // Hairlines are far cheaper to draw.
  context.stroke();
}

function paintKeepouts(context, view, keepouts) {
  context.fillStyle = context.strokeStyle = view.colour("bad");
  context.lineWidth = 1.5;
  for (const [worldX, worldY, metres] of keepouts) {
    const [x, y, radius] = [view.x(worldX), view.y(worldY), Math.max(3, metres * view.scale)];
    if (!view.shows(x - radius, y - radius, x + radius, y + radius)) continue;
    const slant = radius * Math.SQRT1_2;
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
    context.globalAlpha = 0.15;
    context.fill();
    context.moveTo(x - slant, y - slant);
    context.lineTo(x + slant, y + slant);
    context.globalAlpha = 0.8;
    context.stroke();
  }
}
