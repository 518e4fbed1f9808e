// Source beside PTX. Heat is a line's share of the launch's warp cycles, or of its instructions.

const MOST_COLUMNS = 400;

function lineCost(line) {
  return line.warp_instructions + sum(Object.values(line.stalls ?? {}));
}

function describeIssue(warps, threads) {
  return `${counted(warps, "warp instruction")}, ${(threads / warps).toFixed(1)} of 32 lanes active`;
}

function describeLine(line) {
  const stalls = Object.entries(line.stalls ?? {}).sort(([, a], [, b]) => b - a).slice(0, 3);
  return present([
    describeIssue(line.warp_instructions, line.thread_instructions),
    line.global_requests && `${counted(line.global_requests, "global request")}, ${counted(line.global_sectors ?? 0, "sector")}`,
    line.shared_requests && `${counted(line.shared_requests, "shared request")}, ${counted(line.shared_bank_conflicts ?? 0, "bank conflict")}`,
    stalls.map(([reason, cycles]) => `${phrase(reason)}: ${counted(cycles, "warp cycle")}`),
  ]).join("\n");
}

class SourceView {
  constructor(report, launch) {
    const { figures } = launch;
    this.report = report;
    this.lines = report.detail(launch, "lines");
    this.total = lineCost(figures);
    this.marks = [
      ...(figures.advice ?? []).map((advice) => ({ ...advice, words: phrase(advice.cause) })),
      ...findingsOf(report, launch).map((finding) => ({ ...finding, words: phrase(finding.kind) })),
    ];
    const paths = [...new Set([...this.lines, ...this.marks].map(({ path }) => path).filter(Boolean))];
    this.files = html("select", { "aria-label": "File", onchange: () => this.showFile(this.files.value) },
      paths.map((path) => html("option", { value: path, title: path }, fileName(path))));
    this.source = new VirtualList(20, (row) => this.row(row, this.source));
    this.ptx = new VirtualList(20, (row) => this.row(row, this.ptx));
    this.source.node.id = "source-pane";
    this.ptx.node.id = "ptx-pane";
    this.showRows(this.ptx, this.ptxRows(launch));
    const heat = figures.stalls ? "warp cycles. A stall is charged to the line that waits" : "instructions";
    this.node = card("source", ["Source and PTX", `share of ${heat}`, paths.length > 0 && this.files],
      html("div.panes", paths.length > 0 ? this.source.node
        : html("p.dim", "The program has no line information. Compile it with -lineinfo."), this.ptx.node));
  }

  /** Shows a finding, or else the hottest line. The view must be in the document. */
  start() {
    const place = this.marks.find(({ kind, line }) => kind && line) ?? best(this.lines, lineCost);
    if (place) this.goTo(place);
    else this.ptx.reveal(this.ptx.items.indexOf(best(this.ptx.items, (row) => row.cost ?? 0)));
  }

  ptxRows(launch) {
    const issued = new Map(this.report.detail(launch, "ptx").map(([key, ...counts]) => [key, counts]));
    return this.report.listing(launch).map((row) => {
      if (!row.key || !issued.has(row.key)) return row;
      const [warps, threads, stalled] = issued.get(row.key);
      return { ...row, cost: warps + stalled, describe: () => describeIssue(warps, threads) };
    });
  }

  showRows(list, rows) {
    list.hottest = best(rows, (row) => row.cost ?? 0)?.cost;
    list.show(rows);
  }

  /** Without the file, the lines that ran are listed with no text. */
  showFile(path) {
    this.path = this.files.value = path;
    const ran = new Map(this.lines.filter((line) => line.path === path).map((line) => [line.line, line]));
    const texts = this.report.source(path) ?? [];
    const numbers = new Set([...texts.map((_, index) => index + 1), ...ran.keys()]);
    this.showRows(this.source, [...numbers].map((line) => ({
      path, line, text: texts[line - 1] ?? "(the source could not be read)",
      cost: ran.has(line) ? lineCost(ran.get(line)) : undefined,
      describe: ran.has(line) ? () => describeLine(ran.get(line)) : undefined,
    })));
  }

  isChosen = (row) => row.line > 0 && row.line === this.place?.line && row.path === this.place.path;

  /** The list that was clicked stays where it is. */
  goTo(place, clicked) {
    if (!place.line) return;
    this.place = place;
    if (place.path !== this.path) this.showFile(place.path);
    for (const list of [this.source, this.ptx]) {
      const hottest = best(list.items.filter(this.isChosen), (row) => row.cost ?? 0);
      list.reveal(list === clicked ? -1 : list.items.indexOf(hottest), 5);
    }
  }

  row(row, list) {
    const marks = list === this.ptx ? []
      : this.marks.filter(({ path, line }) => path === row.path && line === row.line);
    const strength = row.cost ? Math.round(5 + 70 * Math.sqrt(row.cost / list.hottest)) : 0;
    return html(this.isChosen(row) ? "div.row.chosen" : "div.row",
      { title: row.describe?.(), onclick: () => getSelection().isCollapsed && this.goTo(row, list) },
      html("span", row.line > 0 && String(row.line)),
      html("span", { style: `background:color-mix(in srgb, var(--heat) ${strength}%, transparent)` },
        row.cost > 0 && percent(row.cost / this.total)),
      html("span", shorten(row.text, MOST_COLUMNS),
        [...new Set(marks.map(({ words }) => words))].map((words) => html("span.badge", `◂ ${words}`))));
  }
}
