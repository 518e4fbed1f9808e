// The table of launches, or of kernels with their launches added together.

function nameCell(kernel, failed) {
  return [html("span.swatch", { style: `background:${kernel.colour}` }),
    failed && html("b.bad", `${failed} `),
    html("span.mono", { title: shorten(kernel.name, 2000) }, shorten(kernel.name, 300))];
}

/** A column has a `value` to sort by, and `show` makes a cell of the value and its row. */
function launchColumns(report) {
  const of = (read) => (launch) => read(launch.figures);
  const failure = ({ figures }) => figures.status !== "completed" && figures.status;
  const volume = (sizes) => sizes[0] * sizes[1] * sizes[2];
  const shapeColumn = (title, key) => ({
    title, width: 84, value: of((f) => volume(f[key])), show: (_, row) => shape(row.figures[key]),
  });
  return present([
    { title: "#", width: 58, value: (launch) => launch.index, show: String, ascends: true },
    { title: "Kernel", value: of((f) => f.name), show: (_, row) => nameCell(row.kernel, failure(row)) },
    { title: "Stream", width: 74, value: (launch) => launch.stream, show: String },
    shapeColumn("Grid", "grid"),
    shapeColumn("Block", "block"),
    report.timed && [
      { title: "Time", width: 80, value: of((f) => f.duration_ns), show: duration },
      { title: "Cycles", width: 96, value: of((f) => f.cycles), show: count },
    ],
    report.baseline && { title: "Change", width: 80, value: (row) => changeOf([row]), show: changeCell },
    { title: "Instructions", width: 104, value: of((f) => f.warp_instructions), show: count },
    { title: "SIMT", width: 68, value: of((f) => f.simt_efficiency), show: percent },
    report.timed && [
      { title: "Occupancy", width: 98, value: of((f) => f.achieved_occupancy), show: percent },
      { title: "Bound by", width: 110, value: of((f) => f.bound?.unit), show: (unit) => unit ? unitName(unit) : "–" },
    ],
  ]);
}

function kernelColumns(report) {
  const [title, show] = report.timed ? ["Time", duration] : ["Instructions", count];
  return present([
    { title: "Kernel", value: (kernel) => kernel.name, show: (_, kernel) => nameCell(kernel) },
    { title: "Launches", width: 96, value: (kernel) => kernel.launches.length, show: count },
    { title, width: 120, value: (kernel) => kernel.cost, show, first: true },
    { title: "Share", width: 80, value: (kernel) => kernel.cost / report.cost, show: percent },
    { title: "Mean", width: 110, value: (kernel) => kernel.cost / kernel.launches.length, show },
    { title: "Most", width: 110, value: (kernel) => report.costOf(best(kernel.launches, report.costOf)), show },
    report.baseline && { title: "Change", width: 90, value: (kernel) => changeOf(kernel.launches), show: changeCell },
  ]);
}

class LaunchTable {
  constructor(report, choose) {
    Object.assign(this, { report, choose, head: html("div.row.head"), note: html("span") });
    this.list = new VirtualList(26, (item) => this.row(item));
    this.list.node.addEventListener("keydown", (event) => this.step(event));
    this.filter = html("input", {
      type: "search", placeholder: "Filter by name", "aria-label": "Filter by name",
      oninput: () => this.update(),
    });
    this.tabs = ["Launches", "Kernels"].map(
      (name, index) => html("button", { onclick: () => this.group(index === 1) }, name));
    this.grid = html("div.table", this.head, this.list.node);
    this.node = card("launches", ["Launches", this.note, this.filter, this.tabs], this.grid);
    this.group(false);
  }

  group(byKernel) {
    this.byKernel = byKernel;
    this.tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", index === Number(byKernel)));
    this.columns = (byKernel ? kernelColumns : launchColumns)(this.report);
    const widths = this.columns.map(({ width }) => (width ? `${width}px` : "minmax(0, 1fr)"));
    this.grid.style.setProperty("--columns", widths.join(" "));
    this.head.replaceChildren(...this.columns.map((column) => html(
      column.width ? "button" : "button.text", { onclick: () => this.sort(column) }, column.title)));
    this.sort(this.columns.find((column) => column.first) ?? this.columns[0]);
  }

  sort(column) {
    this.order = column === this.sorted ? -this.order : column.ascends || !column.width ? 1 : -1;
    this.sorted = column;
    [...this.head.children].forEach((button, index) => {
      if (this.columns[index] === column) button.dataset.order = this.order;
      else delete button.dataset.order;
    });
    this.update();
  }

  update() {
    const wanted = this.filter.value.toLowerCase();
    const kernels = [...this.report.kernels.values()];
    const matching = new Set(kernels.filter(({ name }) => name.toLowerCase().includes(wanted)));
    const all = this.byKernel ? kernels : this.report.launches;
    const keyed = all.filter((item) => matching.has(item.kernel ?? item))
      .map((item) => [this.sorted.value(item), item]);
    // Rows without the figure go last in either order.
    keyed.sort(([a], [b]) =>
      (a === undefined) - (b === undefined) || this.order * ((a > b) - (a < b)));
    this.note.textContent = `${count(keyed.length)} of ${count(all.length)}`;
    this.list.node.scrollTop = 0;
    this.list.show(keyed.map(([, item]) => item));
  }

  isChosen = (item) => item === this.chosen || item === this.chosen?.kernel;

  pick(item) {
    this.choose(item.kernel ? item : best(item.launches, this.report.costOf));
  }

  row(item) {
    const cells = this.columns.map((column) =>
      html(column.width ? "span" : "span.text", column.show(column.value(item), item)));
    return html(this.isChosen(item) ? "div.row.chosen" : "div.row", { onclick: () => this.pick(item) }, cells);
  }

  step(event) {
    const offset = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const next = offset && this.list.items[this.list.items.findIndex(this.isChosen) + offset];
    if (!next) return;
    event.preventDefault();
    this.pick(next);
  }

  select(launch) {
    this.chosen = launch;
    this.list.reveal(this.list.items.findIndex(this.isChosen));
  }
}
