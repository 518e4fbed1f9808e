// Launches and copies by device and stream. It is a canvas, since there may be very many.

const TIMELINE = { gutter: 128, axis: 22, laneHeight: 24, mostHeight: 8000 };

/** A stream gets more lanes if its work overlaps, as a graph's branches do. */
function lanesOf(report) {
  const slices = [...report.launches, ...report.transfers].sort(
    (a, b) => a.device - b.device || a.stream - b.stream || a.start - b.start);
  const lanes = [];
  let ofStream = [];
  for (const slice of slices) {
    const label = `GPU ${slice.device} · stream ${slice.stream}`;
    if (ofStream[0]?.label !== label) ofStream = [];
    let lane = ofStream.find((each) => each.slices.at(-1).end <= slice.start + 0.01);
    if (!lane) {
      lane = { label, first: ofStream.length === 0, slices: [] };
      ofStream.push(lane);
      lanes.push(lane);
    }
    lane.slices.push(slice);
  }
  return lanes;
}

class Timeline {
  constructor(report, choose) {
    this.lanes = lanesOf(report);
    this.laneHeight = Math.min(TIMELINE.laneHeight, TIMELINE.mostHeight / this.lanes.length);
    const start = best(this.lanes.map((lane) => lane.slices[0].start), (time) => -time);
    const end = best(this.lanes.map((lane) => lane.slices.at(-1).end), (time) => time);
    this.whole = { start, span: Math.max(end - start, 1) };
    this.view = this.whole;
    this.canvas = html("canvas", { role: "img", "aria-label": "Launches over time" });
    this.listen(choose);
    const estimated = report.launches.some((launch) => launch.figures.cycles === undefined);
    this.node = card("timeline", [
      "Timeline",
      `${estimated ? "Launches without timing have estimated lengths. " : ""}` +
        "Drag to pan, Ctrl and scroll to zoom.",
      html("button", { onclick: () => this.zoom(2), "aria-label": "Zoom out" }, "−"),
      html("button", { onclick: () => this.zoom(0.5), "aria-label": "Zoom in" }, "+"),
      html("button", { onclick: () => this.look(this.whole.start, this.whole.span) }, "All"),
      html("button", { onclick: () => this.lookAtChosen() }, "Chosen"),
    ], html("div.plot", this.canvas));
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.node);
  }

  get nsPerPixel() { return this.view.span / (this.canvas.clientWidth - TIMELINE.gutter); }
  timeAt(x) { return this.view.start + (x - TIMELINE.gutter) * this.nsPerPixel; }

  listen(choose) {
    let drag;
    fill(this.canvas, {
      onpointerdown: (event) => { drag = { x: event.clientX, start: this.view.start }; },
      onpointermove: (event) => {
        showTip(event, event.buttons ? "" : describeSlice(this.sliceAt(event)));
        if (!event.buttons || !drag) return;
        const pixels = event.clientX - drag.x;
        drag.moved ||= Math.abs(pixels) > 3;
        if (drag.moved) this.look(drag.start - pixels * this.nsPerPixel, this.view.span);
      },
      onpointerleave: (event) => showTip(event, ""),
      onclick: (event) => {
        const slice = this.sliceAt(event);
        if (!drag?.moved && slice?.kernel) choose(slice);
      },
      onwheel: (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        this.zoom(Math.exp(Math.sign(event.deltaY) * 0.25), this.timeAt(event.offsetX));
      },
    }, []);
  }

  sliceAt({ offsetX, offsetY }) {
    const lane = this.lanes[Math.floor((offsetY - TIMELINE.axis) / this.laneHeight)];
    if (!lane || offsetX < TIMELINE.gutter) return undefined;
    const time = this.timeAt(offsetX);
    const distance = (slice) => Math.max(slice.start - time, time - slice.end, 0);
    const nearest = best(lane.slices, (slice) => -distance(slice));
    return distance(nearest) <= 3 * this.nsPerPixel ? nearest : undefined;
  }

  look(start, wanted) {
    const span = Math.min(Math.max(wanted, 10), this.whole.span);
    const latest = this.whole.start + this.whole.span - span;
    this.view = { start: Math.max(this.whole.start, Math.min(start, latest)), span };
    this.draw();
  }

  zoom(factor, fixed = this.view.start + this.view.span / 2) {
    this.look(fixed - (fixed - this.view.start) * factor, this.view.span * factor);
  }

  lookAtChosen() {
    if (!this.chosen) return;
    const length = this.chosen.end - this.chosen.start;
    this.look(this.chosen.start - 3 * length, 7 * length);
  }

  select(launch) {
    this.chosen = launch;
    const { start, span } = this.view;
    const hidden = launch.end < start || launch.start > start + span;
    this.look(hidden ? launch.start - span / 2 : start, span);
  }

  draw() {
    const { canvas } = this;
    const height = TIMELINE.axis + this.lanes.length * this.laneHeight + 2;
    canvas.style.height = `${height}px`;
    const width = canvas.clientWidth;
    if (width <= TIMELINE.gutter) return;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `12px ${getComputedStyle(canvas).fontFamily}`;
    pen.textBaseline = "middle";
    const ink = getComputedStyle(canvas).color;
    const scale = this.nsPerPixel;
    const xOf = (time) =>
      Math.min(width, TIMELINE.gutter + Math.max(0, (time - this.view.start) / scale));
    this.drawAxis(pen, ink, xOf, width, height);
    this.lanes.forEach((lane, index) =>
      this.drawLane(pen, ink, xOf, lane, TIMELINE.axis + index * this.laneHeight));
  }

  drawAxis(pen, ink, xOf, width, height) {
    const { start, span } = this.view;
    const least = span / Math.max(1, (width - TIMELINE.gutter) / 110);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((multiple) => power * multiple >= least);
    const [unit, name] = start + span >= 2e6 ? [1e6, "ms"] : [1e3, "µs"];
    const digits = Math.max(0, -Math.floor(Math.log10(step / unit)));
    pen.fillStyle = ink;
    for (let tick = Math.ceil(start / step); tick * step < start + span; ++tick) {
      const x = Math.round(xOf(tick * step));
      const label = `${(tick * step / unit).toFixed(digits)} ${name}`;
      pen.globalAlpha = 0.12;
      pen.fillRect(x, 2, 1, height);
      pen.globalAlpha = 0.7;
      if (x + 4 + pen.measureText(label).width < width) pen.fillText(label, x + 4, 9);
    }
    pen.globalAlpha = 1;
  }

  drawLane(pen, ink, xOf, lane, top) {
    const [y, height] = [top + this.laneHeight / 8, this.laneHeight * 0.75];
    pen.fillStyle = ink;
    if (lane.first && height > 8) pen.fillText(lane.label, 0, y + height / 2, TIMELINE.gutter - 6);
    let painted = 0;
    let outline;
    for (const slice of lane.slices) {
      if (slice.end < this.view.start || slice.start > this.view.start + this.view.span) continue;
      const x = xOf(slice.start);
      const width = Math.max(1, xOf(slice.end) - x);
      if (slice === this.chosen) outline = [x, y - 1, width, height + 2];
      if (x + width < painted + 0.5) continue;
      painted = x + width;
      pen.fillStyle = slice.kernel?.colour ?? "#7d879b";
      pen.fillRect(x, y, width > 4 ? width - 1 : width, height);
      if (width < 40 || height <= 8) continue;
      pen.fillStyle = "#fff";
      const label = shorten((slice.kernel ?? slice).name, Math.floor((width - 14) / 6.5));
      pen.fillText(label, x + 4, y + height / 2 + 0.5, width - 8);
    }
    pen.strokeStyle = ink;
    pen.lineWidth = 2;
    if (outline) pen.strokeRect(...outline);
  }
}

function describeSlice(slice) {
  if (!slice) return "";
  const what = slice.kernel ? `#${slice.index} ${shorten(slice.kernel.name, 200)}`
    : `${slice.name}, ${bytes(slice.bytes)}`;
  return `${what}\n${duration(slice.end - slice.start)}, from ${duration(slice.start)}`;
}
