// A Leaflet layer that paints what is in view on one canvas, however large the world is.

const { L } = window;

export const latLng = ([x, y]) => L.latLng(y, x);

export const CanvasLayer = L.Layer.extend({
  /** `paint(context, view)` works in the pixels of the map's box. */
  initialize(pane, paint) {
    L.setOptions(this, { pane });
    this.paint = paint;
  },

  onAdd() {
    this.canvas = L.DomUtil.create("canvas", "leaflet-zoom-animated", this.getPane());
    this.redraw();
  },

  onRemove() {
    cancelAnimationFrame(this.frame);
    this.canvas.remove();
  },

  getEvents() {
    return { move: this.redraw, resize: this.redraw, zoomend: this.redraw, zoomanim: this.stretch };
  },

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      if (!this.zooming) this.draw();
    });
  },

  /** While a zoom is animated, the old picture is scaled along with the other layers. */
  stretch({ center, zoom }) {
    const map = this._map;
    if (!this.corner) return;
    this.zooming = true;
    map.once("zoomend", () => {
      this.zooming = false;
      this.draw();
    });
    const offset = map.project(this.corner, zoom).subtract(map.project(center, zoom));
    const at = map.containerPointToLayerPoint(offset.add(map.getSize().divideBy(2)));
    L.DomUtil.setTransform(this.canvas, at, map.getZoomScale(zoom, this.zoom));
  },

  draw() {
    const { canvas, _map: map } = this;
    const { x: width, y: height } = map.getSize();
    const sharpness = Math.min(devicePixelRatio, 2);
    [this.corner, this.zoom] = [map.containerPointToLatLng([0, 0]), map.getZoom()];
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
    const size = [width, height].map((side) => Math.round(side * sharpness));
    if (canvas.width !== size[0] || canvas.height !== size[1]) {
      [canvas.width, canvas.height] = size;
      Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    }
    const context = canvas.getContext("2d");
    context.setTransform(sharpness, 0, 0, sharpness, 0, 0);
    context.clearRect(0, 0, width, height);

    const scale = 2 ** this.zoom; // pixels in a metre
    const { lng: left, lat: top } = this.corner;
    const style = getComputedStyle(canvas);
    context.save();
    this.paint(context, {
      width,
      height,
      scale,
      x: (x) => (x - left) * scale,
      y: (y) => (top - y) * scale,
      /** Whether a box of pixels, given by any two opposite corners, is at least partly in view. */
      shows: (x1, y1, x2, y2) =>
        Math.max(x1, x2) >= 0 &&
        Math.min(x1, x2) <= width &&
        Math.max(y1, y2) >= 0 &&
        Math.min(y1, y2) <= height,
      colour: (name) => style.getPropertyValue(`--${name}`),
      font: style.fontFamily,
    });
    context.restore();
  },
});
