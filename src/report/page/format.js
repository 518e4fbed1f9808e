// Figures as text. One that a report lacks is a dash.

const WHOLE_NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

const known = (format) => (value) => (Number.isFinite(value) ? format(value) : "–");
const count = known((value) => WHOLE_NUMBERS.format(value));
const decimal = known((value) => value.toFixed(2));
const percent = known((share) => `${(share * 100).toFixed(1)}%`);
const signedPercent = known((share) => (share > 0 ? "+" : "") + percent(share));
const duration = known((ns) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]));
const bytes = known((value) => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]));
const brief = known((value) => scaled(value, 1000, ["", "k", "M", "G", "T"]).replace(" ", ""));
const flopRate = known((giga) => scaled(giga, 1000, ["GFLOP/s", "TFLOP/s", "PFLOP/s"]));
const byteRate = known((giga) => scaled(giga, 1000, ["GB/s", "TB/s"]));

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step && unit < units.length - 1; ++unit) value /= step;
  return `${value >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${units[unit]}`;
}

function counted(number, one, many = `${one}s`) {
  return `${count(number)} ${number === 1 ? one : many}`;
}

function shape(sizes) {
  return sizes.slice(0, Math.max(1, sizes.findLastIndex((size) => size !== 1) + 1)).join("×");
}

function shorten(words, most) {
  return words.length > most ? `${words.slice(0, most)}…` : words;
}

/** "long_scoreboard" becomes "Long scoreboard". */
function phrase(key) {
  return key.charAt(0).toUpperCase() + key.slice(1).replaceAll(/[_-]/g, " ");
}

function fileName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/** The first item with the highest score. */
function best(items, score) {
  return items.reduce((top, item) => (score(item) > score(top) ? item : top), items[0]);
}
