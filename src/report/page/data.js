// Reads what html_exporter.cpp writes. Parts are values that launches share, parsed on first use.

const KERNEL_COLOURS =
  ["#3f7be8", "#e8862e", "#2fa673", "#a465d8", "#d9567b", "#22a3b8", "#b59a1c", "#8c6d55"];

class Report {
  launches = [];
  transfers = [];
  kernels = new Map();
  #parts = [];
  #parsed = new Map();
  #listings = new Map();
  #sources = new Map();

  constructor(text) {
    for (const line of text.split("\n")) {
      if (line.startsWith('{"part"')) this.#parts.push(line);
      else if (line) this.#add(JSON.parse(line));
    }
    this.timed = this.launches.some((launch) => launch.figures.cycles !== undefined);
    for (const kernel of this.kernels.values()) kernel.cost = sum(kernel.launches.map(this.costOf));
    this.cost = sum(this.launches.map(this.costOf));
  }

  /** Time, or instructions if nothing was timed. */
  costOf = ({ figures }) => (this.timed ? figures.duration_ns ?? 0 : figures.warp_instructions);

  /** A member of the launch's JSON that is not among its `figures`. */
  detail(launch, key) {
    return key in launch.details ? this.#part(launch.details[key]) : undefined;
  }

  /** Rows of PTX, each with its `text`, its `key` among the figures, and its `path` and `line`. */
  listing(launch) {
    const listing = this.#listings.get(launch.listing);
    if (!listing) return [];
    return this.#part(listing.rows).map(
      ([text, key, file, line]) => ({ text, key, path: listing.files[file], line }));
  }

  /** Its lines, or nothing if the file could not be read. */
  source(path) {
    const source = this.#sources.get(path);
    if (source) source.lines ??= this.#part(source.text).split(/\r?\n/);
    return source?.lines;
  }

  #part(number) {
    if (!this.#parsed.has(number)) this.#parsed.set(number, JSON.parse(this.#parts[number]).part);
    return this.#parsed.get(number);
  }

  #add({ launch, transfer, listing, source, baseline, run }) {
    if (launch) this.#addLaunch(launch);
    if (transfer) this.transfers.push(transfer);
    if (listing) this.#listings.set(listing.id, listing);
    if (source) this.#sources.set(source.path, source);
    if (baseline) this.#addBaseline(baseline);
    if (run) this.run = run;
  }

  #addLaunch(launch) {
    launch.index = this.launches.length;
    launch.figures = this.#part(launch.headline);
    const { name } = launch.figures;
    if (!this.kernels.has(name)) {
      const colour = KERNEL_COLOURS[this.kernels.size % KERNEL_COLOURS.length];
      this.kernels.set(name, { name, colour, launches: [] });
    }
    launch.kernel = this.kernels.get(name);
    launch.occurrence = launch.kernel.launches.push(launch);
    this.launches.push(launch);
  }

  #addBaseline(baseline) {
    this.baseline = { ...baseline, missing: [] };
    for (const [part, index] of baseline.pairs) {
      if (index === null) this.baseline.missing.push(this.#part(part));
      else if (index < this.launches.length) this.launches[index].before = this.#part(part);
    }
  }
}
