// The hierarchical roofline: one point for the traffic at DRAM, and one for that at L2.

const SECTOR_BYTES = 32;

function operationsOf(figures) {
  return { ...figures.flops, tensor: figures.tensor_operations };
}

function rooflinePoints(figures) {
  const operations = sum(Object.values(operationsOf(figures)));
  const traffic = { DRAM: figures.memory?.dram_bytes, L2: figures.memory?.l2_sectors * SECTOR_BYTES };
  return Object.entries(traffic).filter(([, moved]) => moved > 0 && operations > 0)
    .map(([level, moved]) => ({ level, x: operations / moved, y: operations / figures.duration_ns }));
}

/** Whole powers of ten that hold all the values, laid between two coordinates. */
function logAxis(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.3));
  const high = Math.ceil(Math.log10(Math.max(...values) * 1.3));
  const ticks = Array.from({ length: high - low + 1 }, (_, index) => 10 ** (low + index));
  const at = (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
  return { ticks, at, least: ticks[0], most: ticks.at(-1) };
}

function rooflineFigure(points, earlier, peak, slopes) {
  const all = [...points, ...earlier];
  const ridges = slopes.map(({ rate }) => peak.rate / rate);
  const x = logAxis([...all.map((point) => point.x), ...ridges, ridges[1] / 4], 44, 408);
  const y = logAxis([...all.map((point) => point.y), peak.rate * 1.3, peak.rate / 10], 204, 8);
  const roof = ({ rate }, index) => {
    const from = Math.max(x.least, y.least / rate);
    const corners = [[from, from * rate], [ridges[index], peak.rate], [x.most, peak.rate]];
    return svg("polyline", {
      class: index === 0 ? "roof" : "roof dashed",
      points: corners.map(([a, b]) => `${x.at(a)},${y.at(b)}`).join(" "),
    });
  };
  const dot = (kind) => (point) => svg("circle",
    { cx: x.at(point.x), cy: y.at(point.y), r: 5, class: `point ${kind ?? point.level.toLowerCase()}` },
    svg("title", {}, `${point.level}: ${decimal(point.x)} FLOP/byte, ${flopRate(point.y)}`));
  return figure("Roofline", 238,
    x.ticks.map((tick) => [svg("path", { class: "grid", d: `M${x.at(tick)} 8V204` }),
      svgText(x.at(tick), 219, brief(tick))]),
    y.ticks.map((tick) => [svg("path", { class: "grid", d: `M44 ${y.at(tick)}H408` }),
      svgText(39, y.at(tick) + 4, brief(tick), "end")]),
    svgText(226, 235, "GFLOP/s against FLOP/byte"),
    slopes.map(roof),
    svgText(404, y.at(peak.rate) - 5, `${peak.name} ${flopRate(peak.rate)}`, "end", "strong"),
    earlier.map(dot("before")), points.map(dot()));
}

function rooflineCard({ figures, before }, peaks) {
  const points = rooflinePoints(figures);
  if (points.length === 0) {
    return card("roofline", ["Roofline", ""], html("p.dim",
      "This launch has no place on a roofline, which needs floating-point work and traffic at L2."));
  }
  // The roof is that of the kind of operation that would take longest at its peak.
  const [kind] = best(Object.entries(operationsOf(figures)),
    ([name, done]) => done / (peaks[`${name}_gflops`] || Infinity));
  const peak = { name: unitName(kind), rate: peaks[`${kind}_gflops`] };
  const slopes = [{ level: "DRAM", rate: peaks.dram_gb_per_s }, { level: "L2", rate: peaks.l2_gb_per_s }];
  const legend = slopes.map(({ level, rate }, index) => {
    const point = points.find((each) => each.level === level);
    return html("p.note", html("span.swatch", { style: `background:var(--${index ? "heat" : "accent"})` }),
      `${level}: ${point ? `${decimal(point.x)} FLOP/byte` : "no traffic"}. `,
      `The ${index ? "dashed" : "solid"} roof is ${byteRate(rate)}.`);
  });
  const earlier = before?.flops ? rooflinePoints(before) : [];
  return card("roofline", ["Roofline", `this launch reaches ${flopRate(points[0].y)}`],
    rooflineFigure(points, earlier, peak, slopes),
    html("div", legend, earlier.length > 0 && html("p.note", "The rings are the baseline's.")));
}
