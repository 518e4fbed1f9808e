// Findings, warnings and advice.

function findingsOf(report, launch) {
  return report.run.findings.filter((finding) => finding.kernel === launch.kernel.name);
}

/** A file and line that leads to the source view. */
function placeLink(place, goTo) {
  return place.line > 0 && html("button.link", { onclick: () => goTo(place) }, `${place.file}:${place.line}`);
}

function quotedLine(report, { path, line }) {
  const words = report.source(path)?.[line - 1]?.trim();
  return words && html("code.clip", shorten(words, MOST_COLUMNS));
}

/** `goTo` takes a finding, and a place in its kernel. */
function findingsCard(report, goTo) {
  const { findings, warnings, nondeterminism, output_valid: valid, left_out: leftOut } = report.run;
  const notes = present([
    warnings,
    nondeterminism.map((reason) => `Results may differ between runs: ${reason}`),
    !valid && "--max-waves skipped blocks, so figures are extrapolated and the program's output is invalid",
    leftOut > 0 && `The page reached its size limit, and lacks the last ${count(leftOut)} launches. --json and --csv have them`,
  ]);
  if (findings.length + notes.length === 0) return undefined;
  const items = findings.map((finding) => {
    const link = (place) => placeLink(place, () => goTo(finding, place));
    return html("div.item.error",
      html("div.bar", html("b.bad", phrase(finding.kind)), link(finding), html("span.note.clip", shorten(finding.kernel, 300))),
      html("p", finding.message), quotedLine(report, finding),
      finding.other?.line > 0 && [html("p.note", "The other access: ", link(finding.other)), quotedLine(report, finding.other)]);
  });
  return card("findings", ["Findings", `${counted(findings.length, "finding")}, ${counted(notes.length, "warning")}`],
    html("div.items", items, notes.map((note) => html("div.item", html("p", note)))));
}

function adviceCard(report, launch, goTo, choose) {
  const { advice, advice_note: note } = launch.figures;
  if (note && !advice?.length) return card("advice", ["Advice", note]);
  if (!advice) {
    const advised = launch.kernel.launches.find((other) => other.figures.advice?.length > 0);
    return advised && card("advice", ["Advice", "Another launch of this kernel has it",
      html("button", { onclick: () => choose(advised) }, `Go to #${advised.index}`)]);
  }
  return advice.length > 0 && card("advice", ["Advice", "each gain is simulated, with that cause alone removed"],
    advice.map((each) => html("div.item",
      html("div.bar", html("b", phrase(each.cause)), placeLink(each, goTo),
        html("b.good", `${decimal(each.speedup)}× faster without it`)),
      quotedLine(report, each), html("p.dim", each.evidence),
      html("p", each.cure), each.technique && html("p.note", `Technique: ${each.technique}`))),
    note && html("p.note", note));
}
