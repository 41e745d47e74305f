// Draws the counting line and the fish over the clip, in the raw picture's pixels.

import { byId, fill } from "./kit.js";
import { nearest } from "./player.js";

const LETTER_PX = 14;
const LINGERS_S = 0.15; // beyond the ends of a track
const MARK_LINGERS_S = 0.5; // around the moment of a fish that has no track
const ARROWS = { left: "← upstream", right: "upstream →", up: "↑ upstream", down: "↓ upstream" };

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

export function pixelAt({ clientX, clientY }) {
  return new DOMPoint(clientX, clientY).matrixTransform(byId("overlay").getScreenCTM().inverse());
}

export function ellipseAt(path, time) {
  const point = path[nearest(path.map(([at]) => at), time)];
  const isOnTrack = path[0][0] <= time && time <= path.at(-1)[0];
  return isOnTrack || Math.abs(point[0] - time) <= (path[1] ? LINGERS_S : MARK_LINGERS_S) ? point.slice(1) : null;
}

export function draw(player, line, fish = []) {
  const overlay = byId("overlay");
  const [width, height] = player.clip.size;
  overlay.setAttribute("viewBox", `-0.5 -0.5 ${width} ${height}`);
  const letter = LETTER_PX / overlay.getScreenCTM().a;
  const within = (value, margin, size) => Math.max(margin, Math.min(value, size - margin));
  const text = (words, x, y) =>
    shape("text", { x: within(x, 0.3 * words.length * letter, width), y: within(y, 1.2 * letter, height), "font-size": letter }, words);

  const drawn = fish.map(({ path, own, label, tone, fits }) => {
    const group = shape("g", { class: own ? tone : line ? "other" : "other crowd" }, own && shape("polyline", { points: path.map(([, x, y]) => [x, y]) }));
    const now = ellipseAt(path, player.time);
    if (now) {
      const [x, y, along, across, angle] = now;
      const [rx, ry] = along ? [along, across || along / 3.5] : [letter, letter];
      const fit = fits?.[player.clip.frames[player.index]];
      const turned = `translate(${x} ${y}) rotate(${(angle * 180) / Math.PI})`;
      const body = fit ? shape("polygon", { points: fit }) : shape("ellipse", { rx, ry, transform: turned });
      group.append(body, text(label, x, y - Math.hypot(rx * Math.sin(angle), ry * Math.cos(angle)) - 0.5 * letter));
    }
    return group;
  });
  const arrow = line && text(ARROWS[line.upstream], line.ends[1][0], line.ends[1][1] - letter);
  fill("overlay", line && shape("g", { class: "line" }, shape("polyline", { points: line.ends }), arrow), ...drawn);
}
