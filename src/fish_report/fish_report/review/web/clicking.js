// Leads a reviewer through the points of one fish in both views.

import { bind, byId, fill, say } from "./kit.js";
import { Picture } from "./picture.js";

const SIDES = ["left", "right"];
const SNOUT = "the tip of the snout";
const FORK = "the fork of the tail";
const [UPPER_TIP, TAIL_FORK, LOWER_TIP, LANDMARKS] = [12, 13, 14, 26];
const [BASE_ABOVE, BASE_BELOW] = [11, 15];

let onShow = [];
new ResizeObserver(() => byId("clicking").hidden || onShow.forEach((view) => view.draw())).observe(byId("left"));

// Each step is a side, the point's place in that side's list, and what it is.
function measuringSteps() {
  const ends = [0, 1].flatMap((side) => [{ side, index: 0, what: SNOUT }, { side, index: 1, what: FORK }]);
  const depth = ["the back where the body is deepest, leaving out the fin", "the belly straight across from that"];
  return [...ends, ...depth.map((what, place) => ({ side: 0, index: 2 + place, what }))];
}

function landmarkSteps(stations) {
  const tail = [
    [0, SNOUT],
    [BASE_ABOVE, "the top of the tail's base, where the fin begins"],
    [UPPER_TIP, "the upper tip of the tail"],
    [TAIL_FORK, FORK],
    [LOWER_TIP, "the lower tip of the tail"],
    [BASE_BELOW, "the bottom of the tail's base"],
  ].map(([index, what]) => ({ index, what }));
  const edge = (name, indexOf) =>
    stations.slice(0, -1).map((station, place) => ({ index: indexOf(place), what: `the ${name} where the line crosses it, leaving out fins`, station }));
  const all = [...tail, ...edge("back", (place) => 1 + place), ...edge("belly", (place) => LANDMARKS - 1 - place)];
  return [0, 1].flatMap((side) => all.map((step) => ({ ...step, side })));
}

function guide(points, station) {
  const [snout, above, below] = [points[0], points[BASE_ABOVE], points[BASE_BELOW]];
  const [dx, dy] = snout.map((value, axis) => (above[axis] + below[axis]) / 2 - value);
  return [-0.3, 0.3].map((reach) => [snout[0] + station * dx - reach * dy, snout[1] + station * dy + reach * dx]);
}

const endsOf = (outline) => [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...outline.map((point) => point[axis]))));

function boxAround(outline) {
  const margin = 0.1 * around(outline)[1];
  const [[left, right], [top, bottom]] = endsOf(outline).map(([low, high]) => [low - margin, high + margin]);
  return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]];
}

function around(outline) {
  const ends = endsOf(outline);
  return [ends.map(([low, high]) => (low + high) / 2), 0.7 * Math.max(...ends.map(([low, high]) => high - low))];
}

// `finish` is given the points of each side, or nothing if the reviewer gives up.
export async function clickFish(action, { pictures, fit, stations }, ellipse, finish) {
  const isMeasuring = action === "measure";
  const steps = isMeasuring ? measuringSteps() : landmarkSteps(stations);
  const images = pictures.map((src) => Object.assign(new Image(), { src }));
  await Promise.all(images.map((image) => image.decode()));
  let done = 0;

  function paint({ points, name }, line) {
    const step = steps[done];
    if (isMeasuring) for (const start of [0, 2]) line(points.slice(start, start + 2), "#ffe45caa");
    else if (points.filter(Boolean).length === LANDMARKS) line([...points, points[0]], "#ffe45caa");
    // In a crowd, until the first click says which fish it is.
    if (!done && fit) line(boxAround(fit[SIDES.indexOf(name)]), "#5fd0ff");
    if (step?.station && SIDES[step.side] === name) line(guide(points, step.station), "#5fd0ff");
  }

  const views = SIDES.map((name, side) => {
    const place = (point) => {
      if (steps[done]?.side !== side) return void say(steps[done] ? `The next point is in the ${SIDES[1 - side]} view.` : "", true);
      views[side].points[steps[done++].index] = point;
      update();
      return point;
    };
    return new Picture(name, images[side], place, paint);
  });

  function update() {
    const step = steps[done];
    const todo = step && `${done + 1} of ${steps.length}. In the ${SIDES[step.side]} view, click ${step.what}.`;
    fill("step", todo ?? "Drag any point to correct it, and press Enter to save.");
    say("Drag a point to move it. Scroll to zoom; drag with Shift to pan.", true);
    for (const view of views) view.draw();
  }

  function takeBack() {
    if (!done) return;
    const { side, index } = steps[--done];
    if (isMeasuring) views[side].points.pop();
    else delete views[side].points[index];
    update();
  }

  function fromFit() {
    views.forEach((view, side) => (view.points = structuredClone(fit[side])));
    done = steps.length;
    update();
  }

  function submit() {
    if (done < steps.length && !(isMeasuring && done === 4)) return say("Some points are still to be clicked.", true);
    return finish({ left: views[0].points, right: views[1].points });
  }

  byId("clicking").hidden = false;
  bind(
    ["Enter", "Save", submit],
    ["z", "Take back a point", takeBack],
    !isMeasuring && fit && ["f", "Start from the machine's fit", fromFit],
    ["w", "Whole pictures", () => views.forEach((view) => view.frame())],
    ["Escape", "Cancel", () => (say(""), finish())],
  );
  fill("step", "…");
  // With no fit, the fish's place in the right view is not known.
  views.forEach((view, side) => view.frame(...(fit ? around(fit[side]) : ellipse?.[2] && !side ? [ellipse.slice(0, 2), 1.6 * ellipse[2]] : [])));
  onShow = views;
  update();
}
