// Stall reasons, and how busy each unit was.

const STALL_MEANINGS = {
  long_scoreboard: "Waiting for global or local memory",
  short_scoreboard: "Waiting for shared or constant memory, a shuffle or the special-function unit",
  wait: "Waiting for an arithmetic result",
  barrier: "Waiting for the other warps of the block or cluster",
  membar: "Waiting for a fence",
  math_pipe_throttle: "Its arithmetic pipeline was busy",
  mio_throttle: "The queue for shared memory was full",
  lg_throttle: "The queue for global and local memory was full",
  branch_resolving: "Waiting for a branch",
  no_instruction: "Waiting for the instruction caches",
  sleeping: "In nanosleep",
  drain: "Exited, with results still on their way",
  gmma: "Waiting for wgmma",
  not_selected: "Ready, but the scheduler chose another warp",
};

function unitName(unit) {
  return phrase(unit).replace(/\b(dram|l1|l2|alu|lsu|sfu|imad|fp\d+)\b/gi, (word) => word.toUpperCase());
}

/** A row has a `label`, a `value` out of `full` and its `words`, and may have a `mark` and a `title`. */
function bars(rows, full) {
  const place = (value) => `${Math.min(100, (100 * value) / full)}%`;
  return html("div.bars", rows.map(({ label, title, value, mark, words }) => [
    html("span", { title }, label),
    html("div.track", { title }, html("i", { style: `width:${place(value)}` }),
      mark >= 0 && html("b", { style: `left:${place(mark)}` })),
    html("span", words),
  ]));
}

function stallCard({ figures, before }) {
  const total = sum(Object.values(figures.stalls));
  const rows = Object.entries(figures.stalls).map(([reason, cycles]) => {
    const value = cycles / figures.warp_instructions;
    return {
      label: phrase(reason).replace(/^(Mio|Lg|Gmma)/, (word) => word.toUpperCase()),
      title: STALL_MEANINGS[reason],
      value,
      mark: before?.stalls?.[reason] / before?.warp_instructions,
      words: [decimal(value), html("span.dim", ` · ${percent(cycles / total)}`)],
    };
  }).filter((row) => row.value > 0 || row.mark > 0).sort((a, b) => b.value - a.value);
  const full = Math.max(...rows.map((row) => Math.max(row.value, row.mark || 0)));
  return card("stalls", ["Stalls", "warp cycles for each instruction issued"], bars(rows, full),
    before?.stalls && html("p.note", "The marks are the baseline's."));
}

function utilisationCard({ figures, before }) {
  const rows = Object.entries(figures.bound.utilisation)
    .filter(([, share]) => share >= 0.0005).sort(([, a], [, b]) => b - a)
    .map(([unit, value]) =>
      ({ label: unitName(unit), value, mark: before?.bound?.utilisation?.[unit], words: percent(value) }));
  return card("utilisation", ["Speed of light", "each unit's share of its peak"], bars(rows, 1));
}
