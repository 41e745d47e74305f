// Plays clips frame by frame, and keeps the next ones loaded.

import { byId, element, paragraph, show } from "./kit.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8];
const KEPT = 10; // browsers allow only so many players
const INTO_FRAME_S = 0.002;

export function nearest(times, time) {
  const after = times.findIndex((each) => each >= time);
  if (after < 0) return times.length - 1;
  return after && time - times[after - 1] < times[after] - time ? after - 1 : after;
}

export class Player {
  videos = new Map();
  video = null;
  speed = 1;
  index = 0; // of the frame on show

  constructor(onFrame, loops) {
    Object.assign(this, { onFrame, loops });
  }

  get time() {
    return this.clip.times[this.index];
  }

  get frame() {
    return { stamp: this.clip.stamps[this.index], frame: this.clip.frames[this.index] };
  }

  load({ url }) {
    if (!url) return null;
    const video = this.videos.get(url) ?? Object.assign(element("video", ""), { muted: true, playsInline: true, preload: "auto", loop: this.loops, src: url });
    this.videos.delete(url);
    this.videos.set(url, video);
    for (const [oldUrl, old] of [...this.videos].slice(0, -KEPT)) {
      if (old === this.video) continue;
      this.videos.delete(oldUrl);
      old.removeAttribute("src");
      old.load();
    }
    return video;
  }

  // `marked` is the span, in seconds, to pick out on the time line.
  play(clip, marked) {
    this.stop();
    show("notice", clip.problem && element("h2", "", "No clip"), paragraph(clip.problem));
    if (clip.problem) return;
    const video = (this.video = this.load(clip));
    this.clip = clip;
    this.index = 0;
    const [from, to] = marked.map((time) => this.share(time));
    Object.assign(byId("mark").style, { left: `${from}%`, width: `${to - from}%` });
    const presented = (_, { mediaTime }) => {
      this.request = video.requestVideoFrameCallback(presented);
      if (!video.paused) this.index = nearest(clip.times, mediaTime);
      byId("stage").dataset.playing = clip.url;
      this.refresh();
    };
    this.request = video.requestVideoFrameCallback(presented);
    video.onended = () => this.seek(clip.times.length - 1);
    video.onerror = () => {
      this.videos.delete(clip.url);
      if (video === this.video) this.play({ problem: "The browser could not play it. Reload the page, or try Chromium or Firefox." });
    };
    if (video.error) return video.onerror();
    if (video.currentTime) video.currentTime = 0;
    byId("stage").prepend(video);
    this.resume();
  }

  stop() {
    this.video?.cancelVideoFrameCallback(this.request);
    this.video?.pause();
    this.video?.remove();
    this.video = null;
    delete byId("stage").dataset.playing;
    byId("overlay").replaceChildren();
  }

  resume() {
    if (!this.video) return;
    this.video.playbackRate = this.speed;
    this.video.play().catch(() => {}); // a pause or the next clip got there first
    this.refresh();
  }

  // Pauses on exactly this frame.
  seek(index) {
    if (!this.video) return;
    this.video.pause();
    this.index = Math.max(0, Math.min(index, this.clip.times.length - 1));
    this.video.currentTime = this.time + INTO_FRAME_S;
    this.refresh();
  }

  refresh() {
    if (!this.video) return;
    byId("head").style.left = `${this.share(this.time)}%`;
    byId("position").textContent = `${this.video.paused ? "paused · " : ""}frame ${this.clip.frames[this.index]} · ${this.speed}×`;
    this.onFrame();
  }

  share(time) {
    return 100 * Math.max(0, Math.min(1, time / (this.clip.times.at(-1) || 1)));
  }

  get keys() {
    const pace = (by) => () => {
      this.speed = SPEEDS[SPEEDS.indexOf(this.speed) + by] ?? this.speed;
      if (this.video) this.video.playbackRate = this.speed;
      this.refresh();
    };
    return [
      [" ", "Pause", () => (this.video?.paused ? this.resume() : this.seek(this.index))],
      [",", "Step back", () => this.seek(this.index - 1), true],
      [".", "Step on", () => this.seek(this.index + 1), true],
      ["-", "Slower", pace(-1)],
      ["+", "Faster", pace(1)],
      ["=", "", pace(1)],
    ];
  }
}
