// One camera's picture on a canvas, with zoom, a magnifier, and points that can be placed and dragged.

import { byId } from "./kit.js";

const GRAB_PX = 7;
const MAGNIFIES = 3;

export class Picture {
  points = []; // in raw pixels, with 0-based centres

  // `onPlace(point)` is told of a click where there is no point, and `paint(picture)` adds the guides.
  constructor(id, image, onPlace, paint) {
    Object.assign(this, { canvas: byId(id), image, paint, name: id });
    const { canvas } = this;
    let held = null;
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      const at = this.pixelAt(event);
      const away = (point) => Math.hypot(point[0] - at[0], point[1] - at[1]) * this.scale;
      const [near] = this.points.filter((point) => point && away(point) < GRAB_PX).sort((a, b) => away(a) - away(b));
      const isPanning = event.button || event.shiftKey;
      held = isPanning ? { grip: at } : { point: near ?? onPlace(at) };
      this.draw(event);
    };
    canvas.onpointermove = (event) => {
      const at = this.pixelAt(event);
      held?.point?.splice(0, 2, ...at);
      if (held?.grip) this.centre = this.centre.map((value, axis) => value + held.grip[axis] - at[axis]);
      this.draw(event);
    };
    canvas.onpointerup = () => (held = null);
    canvas.onpointerleave = () => (byId("magnifier").hidden = true);
    canvas.onwheel = (event) => {
      event.preventDefault();
      const at = this.pixelAt(event);
      const by = Math.max(this.fitting / this.scale, Math.min(event.deltaY < 0 ? 1.2 : 1 / 1.2, 20 / this.scale));
      this.scale *= by;
      this.centre = this.centre.map((value, axis) => at[axis] + (value - at[axis]) / by);
      this.draw(event);
    };
  }

  get fitting() {
    return Math.min(this.canvas.clientWidth / this.image.width, this.canvas.clientHeight / this.image.height);
  }

  // Shows this far around a place, or with no place, everything.
  frame(centre, reach) {
    const { clientWidth, clientHeight } = this.canvas;
    this.centre = centre ?? [(this.image.width - 1) / 2, (this.image.height - 1) / 2];
    this.scale = Math.max(this.fitting, centre ? Math.min(clientWidth, 1.5 * clientHeight) / (2 * reach) : 0);
    this.draw();
  }

  pixelAt({ clientX, clientY }) {
    const { x, y, width, height } = this.canvas.getBoundingClientRect();
    return [clientX - x - width / 2, clientY - y - height / 2].map((offset, axis) => this.centre[axis] + offset / this.scale);
  }

  draw(pointer) {
    const { canvas } = this;
    const { width, height } = canvas.getBoundingClientRect();
    [canvas.width, canvas.height] = [width, height].map((size) => Math.round(size * devicePixelRatio));
    canvas.dataset.view = [...this.centre, this.scale];
    const pen = this.drawOn(canvas, this.centre, this.scale * devicePixelRatio, devicePixelRatio);
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    Object.assign(pen, { font: "600 14px system-ui", fillStyle: "#fff", strokeStyle: "#000c", lineWidth: 3 });
    for (const how of ["strokeText", "fillText"]) pen[how](`${this.name} view`, 10, 22);
    if (pointer) this.magnify(pointer);
  }

  drawOn(canvas, [x, y], scale, dot) {
    const pen = canvas.getContext("2d");
    pen.reset();
    pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.setTransform(scale, 0, 0, scale, canvas.width / 2 - x * scale, canvas.height / 2 - y * scale);
    pen.drawImage(this.image, -0.5, -0.5);
    pen.lineWidth = dot / scale;
    const line = (points, colour) => {
      pen.strokeStyle = colour;
      pen.beginPath();
      for (const point of points) pen.lineTo(...point);
      pen.stroke();
    };
    this.paint(this, line);
    Object.assign(pen, { strokeStyle: "#ffe45c", lineWidth: (1.5 * dot) / scale });
    for (const point of this.points.filter(Boolean)) {
      pen.beginPath();
      pen.arc(...point, (4 * dot) / scale, 0, 2 * Math.PI);
      pen.stroke();
    }
    return pen;
  }

  magnify(pointer) {
    const glass = byId("magnifier");
    const [size, middle] = [glass.width, glass.width / 2];
    const pen = this.drawOn(glass, this.pixelAt(pointer), Math.max(2, MAGNIFIES * this.scale), 1);
    pen.resetTransform();
    pen.fillStyle = "#ff4d6d";
    for (const start of [0, middle + 5]) {
      pen.fillRect(start, middle - 0.5, middle - 5, 1);
      pen.fillRect(middle - 0.5, start, 1, middle - 5);
    }
    const top = pointer.clientY > size + 110 ? pointer.clientY - size - 50 : pointer.clientY + 50;
    Object.assign(glass.style, { left: `${Math.max(0, Math.min(pointer.clientX - middle, innerWidth - size - 8))}px`, top: `${top}px` });
    glass.hidden = false;
  }
}
