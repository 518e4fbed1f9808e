#include "report/summary.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "device/architecture.h"
#include "report/format.h"
#include "report/kernel_text.h"

namespace warpwise::report {
namespace {

constexpr size_t kLeastColumns = 60;
constexpr size_t kMaxTableRows = 20;
constexpr size_t kMaxSections = 5;

using Kernels = std::span<const KernelTotals* const>;

struct RunTotals {
  uint64_t launches = 0;
  uint64_t timed_launches = 0;
  uint64_t cycles = 0;
  uint64_t warp_instructions = 0;
  uint64_t extrapolated_launches = 0;
  uint64_t sampled_blocks = 0;
  SamplingTotals sampling;
  bool has_lines = false;
};

RunTotals add_up(Kernels kernels) {
  RunTotals totals;
  for (const KernelTotals* kernel : kernels) {
    totals.launches += kernel->launches;
    totals.timed_launches += kernel->timed ? kernel->launches : 0;
    totals.cycles += kernel->timing.cycles;
    totals.warp_instructions += kernel->counts.warp_instructions;
    totals.extrapolated_launches += kernel->extrapolated_launches;
    totals.sampled_blocks += kernel->sampled_blocks;
    totals.sampling += kernel->sampling;
    totals.has_lines |= !kernel->lines.empty();
  }
  return totals;
}

std::string heading(const device::Options& options) {
  const spec::Gpu& gpu = options.gpu;
  const std::string code =
      device::runs_newer_code(gpu) ? text(" running {} code", printable(gpu.compute.target)) : "";
  const std::string product = text("warpwise: simulated {}{}, {}", printable(gpu.product), code,
                                   counted(gpu.sm.count, "SM", "SMs"));
  if (options.stress_seed) {
    return text("{}, functional mode, stress seed {}\n", product, *options.stress_seed);
  }
  if (options.mode == device::Mode::kFunctional) return product + ", functional mode\n";
  return text("{} at {:g} MHz, {} scheduler{}\n", product, gpu.compute.clock_mhz,
              spec::plugin_label(gpu.sm.scheduler),
              options.mode == device::Mode::kSampled ? ", sampled mode" : "");
}

/// One row a kernel. The share is of time, or of instructions if nothing was timed.
std::string overview(Kernels kernels, const RunTotals& run, const spec::Gpu& gpu, size_t columns) {
  const bool has_time = run.timed_launches != 0;
  const auto row = [&](std::string_view share, std::string_view time, std::string_view launches,
                       std::string_view instructions, std::string_view name) {
    const std::string figures = text("  {:>6}{}  {:>8}  {:>14}  ", share,
                                     has_time ? text("  {:>8}", time) : "", launches, instructions);
    return text("{}{}\n", figures, shorten_name(name, columns - std::min(columns, figures.size())));
  };

  std::string table = row("share", "time", "launches", "instructions", "kernel");
  for (const KernelTotals* kernel : kernels.first(std::min(kernels.size(), kMaxTableRows))) {
    const double share = ratio(kernel->cost(), has_time ? run.cycles : run.warp_instructions);
    table += row(kernel->timed == has_time ? format_percent(share) : "-",
                 kernel->timed ? format_duration(gpu.cycles_to_ns(kernel->cost())) : "untimed",
                 with_commas(kernel->launches), with_commas(kernel->counts.warp_instructions),
                 printable(kernel->costliest.name));
  }
  if (kernels.size() > kMaxTableRows)
    table += text("  and {} more\n", kernels.size() - kMaxTableRows);
  return table;
}

/// The costliest kernels, and any that did not finish or were changed. Once some launches are
/// timed, the others are those that the user chose to pass over.
std::vector<const KernelTotals*> worth_a_section(Kernels kernels) {
  std::vector<const KernelTotals*> chosen;
  for (const KernelTotals* kernel : kernels) {
    const bool leading = chosen.size() < kMaxSections && kernel->timed == kernels[0]->timed;
    const bool changed = kernel->tuning.changed_launches + kernel->placement.changed_launches != 0;
    if (leading || changed || !kernel->unfinished.empty()) chosen.push_back(kernel);
  }
  return chosen;
}

std::string totals_line(const RunTotals& run, const spec::Gpu& gpu, double host_seconds) {
  std::string line = counted(run.launches, "launch", "launches");
  if (run.timed_launches != 0) {
    if (run.timed_launches != run.launches)
      line += text(" ({} timed)", with_commas(run.timed_launches));
    line += text(", {} of simulated kernel time", format_duration(gpu.cycles_to_ns(run.cycles)));
  }
  return text("{}. The run took {} on this host.\n", line, format_duration(host_seconds * 1e9));
}

std::string notes(const RunTotals& run, const device::Options& options, const RunResult& result) {
  std::string lines;
  const bool selects = !options.kernel_pattern.empty() || options.launch_skip != 0 ||
                       options.launch_count.has_value();
  if (selects && options.mode != device::Mode::kFunctional && run.timed_launches == 0) {
    lines += "No launch was timed: --kernel, --launch-skip and --launch-count selected none.\n";
  }
  if (run.extrapolated_launches != 0) {
    lines += text(
        "--max-waves skipped blocks, so the program's output is invalid.\n"
        "The figures of {} are extrapolated from {}.\n",
        counted(run.extrapolated_launches, "launch", "launches"),
        counted(run.sampled_blocks, "block", "blocks"));
  }
  lines += sampling_note(run.sampling);
  if (options.cache_control == device::CacheControl::kAll && run.timed_launches != 0) {
    lines += "L2 was emptied before each timed launch.\n";
  }
  if (run.warp_instructions != 0 && !run.has_lines) {
    lines += "Compile with -lineinfo to see the hottest source lines.\n";
  }
  for (const std::string& reason : result.nondeterminism) {
    lines += text("These figures may differ between runs: {}.\n", printable(reason));
  }
  return lines;
}

}  // namespace

void Summary::add(const device::LaunchRecord& record) {
  kernels_[{record.name, record.result.timing.has_value()}].add(record);
}

std::vector<const KernelTotals*> Summary::ranked() const {
  std::vector<const KernelTotals*> kernels;
  kernels.reserve(kernels_.size());
  for (const auto& [key, kernel] : kernels_) kernels.push_back(&kernel);
  std::ranges::stable_sort(kernels, std::greater(), [](const KernelTotals* kernel) {
    return std::pair(kernel->timed, kernel->cost());
  });
  return kernels;
}

std::string Summary::render(const RunResult& result, size_t columns) const {
  if (kernels_.empty()) return "warpwise: no kernel launch to report\n";
  columns = std::max(columns, kLeastColumns);
  const std::vector<const KernelTotals*> kernels = ranked();
  const RunTotals run = add_up(kernels);

  std::string summary = text("\n{}\n", heading(options_));
  if (kernels.size() > 1) summary += overview(kernels, run, options_.gpu, columns) + "\n";
  const std::vector<const KernelTotals*> sections = worth_a_section(kernels);
  for (const KernelTotals* kernel : sections) {
    summary += kernel_text(*kernel, options_.gpu, columns) + "\n";
  }
  summary += totals_line(run, options_.gpu, result.seconds);
  if (sections.size() < kernels.size())
    summary += "--json FILE gives the details of every launch.\n";
  return summary + notes(run, options_, result);
}

}  // namespace warpwise::report
