// Everything about the chosen launch.

function tile(name, value, note) {
  return html("div.tile", html("span.note", name), html("b", value), html("span.note", note));
}

/** How sampled mode got the cycles. */
function samplingFact({ method, timed_blocks: blocks, reason }) {
  return {
    full: `timed in full, since ${reason}`,
    sample: `estimated from ${counted(blocks, "timed block")}`,
    repeat: "a repeat of earlier launches",
    scaled: "scaled from an earlier launch that did other work",
  }[method];
}

function launchHeading(launch) {
  const { figures: f } = launch;
  const timed = f.cycles !== undefined;
  const facts = present([
    `${count(launch.occurrence)} of ${count(launch.kernel.launches.length)} of this kernel`,
    `GPU ${launch.device}, stream ${launch.stream}`,
    `grid ${shape(f.grid)}, block ${shape(f.block)}${f.cluster ? `, cluster ${shape(f.cluster)}` : ""}`,
    f.applied.length > 0 && `with ${f.applied.join(" and ")}`,
    f.extrapolated && `extrapolated from ${counted(f.sampled_blocks, "block")}`,
    f.sampling && samplingFact(f.sampling),
    !timed && "not timed",
  ]);
  const limit = `limited by ${f.occupancy_limiter}`;
  return card("heading", [`Launch #${launch.index}`, facts.join(" · ")],
    html("h3", f.name),
    f.status !== "completed" && html("p.bad", `It did not finish (${f.status}). The figures are what it did until then.`),
    f.bound && html("p", html("b", "Bound by "), f.bound.text),
    html("div.tiles",
      timed && tile("Time", duration(f.duration_ns), counted(f.cycles, "cycle") + (f.sampling?.error > 0 ? ` ± ${percent(f.sampling.error)}` : "")),
      tile("Warp instructions", count(f.warp_instructions), timed && `IPC ${decimal(f.ipc)} per SM`),
      tile("SIMT efficiency", percent(f.simt_efficiency), `${(32 * f.simt_efficiency).toFixed(1)} of 32 lanes`),
      timed && tile("Achieved occupancy", percent(f.achieved_occupancy)),
      tile("Theoretical occupancy", percent(f.theoretical_occupancy), limit),
      tile("Registers", count(f.registers), `${bytes(f.shared_bytes)} shared a block`)));
}

/** Fills `node`, and returns a function that shows a place in the source. */
function showLaunch(node, report, launch, choose) {
  const { figures } = launch;
  const source = new SourceView(report, launch);
  const goTo = (place) => {
    source.goTo(place);
    source.node.scrollIntoView({ block: "nearest" });
  };
  const progress = report.detail(launch, "progress");
  node.replaceChildren(...present([
    launchHeading(launch),
    adviceCard(report, launch, goTo, choose),
    html("div.cards",
      figures.bound && utilisationCard(launch),
      figures.flops && report.run.peaks && rooflineCard(launch, report.run.peaks),
      memoryCard(launch),
      figures.stalls && stallCard(launch),
      progress && progressCard(launch, progress),
      report.baseline && comparisonCard(launch)),
    source.node,
  ]));
  source.start();
  return goTo;
}
