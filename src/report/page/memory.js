// The memory chart: requests to each space on the left, and the bytes that pass each level.

function memoryBox(x, y, height, title, ...notes) {
  const lines = present(notes);
  const top = y + height / 2 + 4 - 7.5 * lines.length;
  return [svg("rect", { class: "box", x, y, width: 70, height, rx: 6 }),
    svgText(x + 35, top, title, "middle", "strong"),
    lines.map((note, index) => svgText(x + 35, top + 15 * (index + 1), note))];
}

/** Its thickness shows `share`, from 0 to 1. */
function memoryLink(from, to, y, words, share) {
  const width = 1.5 + 9 * (share || 0);
  const style = `stroke-width:${width};opacity:${share > 0 ? 0.75 : 0.15}`;
  return [svg("path", { class: "line", style, d: `M${from} ${y}H${to}` }),
    svgText((from + to) / 2, y - width / 2 - 4, words, "middle", share > 0 ? "strong" : undefined)];
}

function memoryCard({ figures }) {
  const { memory } = figures;
  const spaces = ["global", "local", "constant", "shared"].map((name) => [name, memory[`${name}_requests`]]);
  const mostRequests = Math.max(...spaces.map(([, requests]) => requests));
  const l2Bytes = memory.l2_sectors * SECTOR_BYTES;
  const mostBytes = Math.max(l2Bytes, memory.dram_bytes);
  const hits = (level) => memory[`${level}_sectors`] > 0 && [percent(memory[`${level}_hit_rate`]), "hits"];
  const flow = (from, y, moved, arrow = "") =>
    memoryLink(from, from + 80, y, arrow + bytes(moved), moved / mostBytes);
  const chart = svg("svg", { viewBox: "0 0 486 250", role: "img", "aria-label": "Memory chart", style: "font-size:12.5px" },
    spaces.map(([name, requests], index) => [
      memoryLink(0, 114, 34 + 62 * index, `${phrase(name)}: ${brief(requests)}`, requests / mostRequests)]),
    memoryBox(114, 6, 118, "L1", hits("l1")),
    memoryBox(114, 132, 52, "Constant", "cache"),
    memoryBox(114, 192, 52, "Shared", "memory"),
    flow(184, 65, l2Bytes),
    memoryBox(264, 6, 178, "L2", hits("l2")),
    flow(334, 65, memory.dram_read_bytes, "← "),
    flow(334, 135, memory.dram_write_bytes, "→ "),
    memoryBox(414, 6, 178, "DRAM", figures.duration_ns > 0 && byteRate(memory.dram_bytes / figures.duration_ns)));
  return card("memory", ["Memory", "warp requests, then bytes"], chart, html("p.note",
    memory.global_requests > 0 &&
      `${decimal(memory.global_sectors / memory.global_requests)} sectors a global request (4 for adjacent words). `,
    memory.shared_requests > 0 && `${counted(memory.shared_bank_conflicts, "bank conflict")}. `,
    memory.remote_shared_requests > 0 && `${bytes(memory.remote_shared_bytes)} of other blocks' shared memory.`));
}
