// Warp Progression Similarity over the launch's time, and for each SM.

function progressCard({ figures }, progress) {
  const heading = ["Warp progress", `WPS ${decimal(figures.wps)}; 1 is lockstep, 0 is serial`];
  const { wps_over_time: series, wps_by_sm: bySm, span_cycles: span } = progress;
  if (series.length === 0) {
    return card("progress", heading, html("p.dim", "The launch was too short, or had too few warps, for a sample."));
  }
  const end = Math.max(span * series.length, 1);
  const x = (cycle) => 34 + (368 * cycle) / end;
  const y = (wps) => 140 - 132 * wps;
  const samples = series.map((wps, index) => ({ wps, cycle: (index + 0.5) * span }));
  const path = samples.map(({ wps, cycle }, index) =>
    (wps === null ? "" : `${(series[index - 1] ?? null) === null ? "M" : "L"}${x(cycle)} ${y(wps)}`));
  const smWidth = 368 / bySm.length;
  return card("progress", heading, figure("Warp progress over time", 238,
    [0, 0.5, 1].map((wps) => [svg("path", { class: "grid", d: `M34 ${y(wps)}H402` }),
      svgText(28, y(wps) + 4, String(wps), "end")]),
    [0, 0.25, 0.5, 0.75, 1].map((share) => svgText(x(share * end), 155, brief(share * end))),
    svgText(218, 170, "cycles"),
    svg("path", { class: "line", d: path.join("") }),
    samples.map(({ wps, cycle }) => wps !== null && svg("circle", { class: "point", cx: x(cycle), cy: y(wps), r: 2.5 },
      svg("title", {}, `${decimal(wps)} near cycle ${count(cycle)}`))),
    svg("rect", { class: "box", x: 34, y: 182, width: 368, height: 36 }),
    bySm.map((wps, sm) => wps !== null && svg("rect",
      { class: "point", x: 34 + sm * smWidth, y: 218 - 36 * wps, width: smWidth * 0.8, height: 36 * wps },
      svg("title", {}, `SM ${sm}: ${decimal(wps)}`))),
    svgText(218, 233, `for each of ${counted(bySm.length, "SM")}`)));
}
