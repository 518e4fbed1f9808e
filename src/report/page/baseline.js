// Comparison with the report that --baseline names.

/** As in `warpwise diff`, with the copies that placement makes. */
function paidCycles(figures) {
  return figures.cycles + (figures.placement?.copy_cycles ?? 0);
}

/** Of the launches that both runs have: in cycles, or in instructions if no pair was timed. */
function totalsOf(launches) {
  const paired = launches.filter((launch) => launch.before);
  const timed = paired.filter(({ figures, before }) => figures.cycles >= 0 && before.cycles >= 0);
  const [compared, read, unit] = timed.length > 0 ? [timed, paidCycles, "cycles"]
    : [paired, (figures) => figures.warp_instructions, "warp instructions"];
  const before = sum(compared.map((launch) => read(launch.before)));
  return { before, now: sum(compared.map((launch) => read(launch.figures))), unit, compared };
}

function changeOf(launches) {
  const { before, now } = totalsOf(launches);
  return before > 0 ? now / before - 1 : undefined;
}

/** `better` is the sign of a welcome change. */
function changeCell(change, _, better = -1) {
  const kind = !(Math.abs(change) >= 0.0005) ? "dim" : change * better > 0 ? "good" : "bad";
  return html(`span.${kind}`, signedPercent(change));
}

function baselineCard({ baseline, launches, run }) {
  const { before, now, unit, compared } = totalsOf(launches);
  const changes = compared.map((launch) => changeOf([launch]));
  const added = launches.filter((launch) => !launch.before).length;
  const missing = [...new Set(baseline.missing.map(({ name }) => shorten(name, 100)))];
  const differs = ["gpu", "scheduler", "clock_mhz"].some((key) => baseline[key] !== run[key]);
  return card("baseline", ["Against the baseline", baseline.path],
    html("p", html("b", changeCell(changeOf(launches))),
      ` ${count(before)} → ${count(now)} ${unit} in ${counted(compared.length, "matched launch", "matched launches")}: `,
      `${count(changes.filter((change) => change < 0).length)} better, `,
      `${count(changes.filter((change) => change > 0).length)} worse. `,
      `${count(added)} new, ${count(baseline.missing.length)} missing.`),
    missing.length > 0 && html("p.note", `Missing: ${shorten(missing.join("; "), 600)}`),
    differs && html("p.note",
      `The baseline ran on ${baseline.gpu} at ${baseline.clock_mhz} MHz, with the ${baseline.scheduler} scheduler.`));
}

function comparisonCard({ figures, before, occurrence }) {
  const heading = ["Against the baseline", `launch ${count(occurrence)} of this kernel in each`];
  if (!before) return card("comparison", heading, html("p.dim", "The baseline has no such launch."));
  const rows = [
    ["Cycles", paidCycles, count, -1],
    ["Warp instructions", (f) => f.warp_instructions, count, -1],
    ["SIMT efficiency", (f) => f.simt_efficiency, percent, 1],
    ["Achieved occupancy", (f) => f.achieved_occupancy, percent, 1],
    ["Registers", (f) => f.registers, count, -1],
    ["Global sectors", (f) => f.memory?.global_sectors, count, -1],
    ["Bank conflicts", (f) => f.memory?.shared_bank_conflicts, count, -1],
    ["L2 hit rate", (f) => f.memory?.l2_hit_rate, percent, 1],
    ["DRAM traffic", (f) => f.memory?.dram_bytes, bytes, -1],
  ].map(([name, read, show, better]) => {
    const [old, now] = [read(before), read(figures)];
    const cells = [name, show(old), show(now), changeCell(old === now && old === 0 ? 0 : now / old - 1, null, better)];
    return (old >= 0 || now >= 0) && html("tr", cells.map((cell) => html("td", cell)));
  });
  const head = html("tr", ["", "Baseline", "Now", "Change"].map((title) => html("th", title)));
  return card("comparison", heading, html("table", head, rows));
}
