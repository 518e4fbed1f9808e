#include "report/kernel_text.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "report/bound.h"
#include "report/format.h"
#include "report/quco_text.h"
#include "report/run_result.h"
#include "report/source_text.h"

namespace warpwise::report {
namespace {

constexpr size_t kMaxStallReasons = 3;
constexpr size_t kMaxHotLines = 5;
constexpr size_t kRowIndent = 13;
constexpr double kLeastShareShown = 0.01;

/// Adds a row under a label, unless it has nothing to say.
void add_row(std::string& section, std::string_view label, std::string_view value) {
  if (!value.empty()) section += text("  {:<11}{}\n", label, value);
}

void add_rows(std::string& section, std::string_view label, const std::vector<std::string>& rows) {
  for (const std::string& row : rows) add_row(section, std::exchange(label, ""), row);
}

void add_item(std::string& list, std::string_view item) {
  if (!list.empty()) list += ", ";
  list += item;
}

std::string format_size(const Dim3& size) {
  if (size.z != 1) return text("{}x{}x{}", size.x, size.y, size.z);
  if (size.y != 1) return text("{}x{}", size.x, size.y);
  return text("{}", size.x);
}

std::string unfinished_text(const KernelTotals& kernel) {
  std::string list;
  for (const auto& [outcome, count] : kernel.unfinished) {
    add_item(list, text("{} ({})", counted(count, "launch", "launches"), name_of(outcome)));
  }
  return list.empty() ? list : list + "; the figures are up to the stop";
}

std::string sampled_text(const KernelTotals& kernel) {
  if (kernel.extrapolated_launches == 0) return "";
  std::string blocks =
      text("figures extrapolated from {} of {} blocks", with_commas(kernel.sampled_blocks),
           with_commas(kernel.blocks_of_extrapolated));
  if (kernel.launches == 1) return blocks;
  return text("{}, in {}", blocks, counted(kernel.extrapolated_launches, "launch", "launches"));
}

std::string launch_text(const KernelTotals& kernel) {
  const device::LaunchRecord& launch = kernel.costliest;
  std::string list =
      text("grid {}, block {}, {}", format_size(launch.grid), format_size(launch.block),
           counted(launch.registers, "register", "registers"));
  if (launch.registers_from == "allocator") list += " (estimated)";
  if (launch.shared_bytes != 0) add_item(list, format_bytes(launch.shared_bytes) + " shared");
  if (kernel.shapes_differ) list += " (the longest; others differ)";
  return list;
}

std::string time_text(const KernelTotals& kernel, const spec::Gpu& gpu) {
  const auto duration = [&](uint64_t cycles) { return format_duration(gpu.cycles_to_ns(cycles)); };
  const uint64_t cycles = kernel.timing.cycles;
  std::string total = text("{}, {}", duration(cycles), counted(cycles, "cycle", "cycles"));
  if (kernel.launches == 1) return total;

  const std::string least = duration(kernel.least_cost);
  const std::string most = duration(kernel.most_cost);
  return text("{}; {} a launch{}", total, duration(cycles / kernel.launches),
              least == most ? "" : text(" ({} to {})", least, most));
}

std::string work_text(const KernelTotals& kernel, const spec::Gpu& gpu) {
  std::string list =
      counted(kernel.counts.warp_instructions, "warp instruction", "warp instructions");
  if (const uint64_t steering = kernel.counts.steering_warp_instructions; steering != 0) {
    list +=
        text(" ({} steering)", format_percent(ratio(steering, kernel.counts.warp_instructions)));
  }
  if (kernel.timed)
    add_item(list, text("IPC {:.2f} per SM", ipc(kernel.counts, kernel.timing, gpu)));
  add_item(list, "SIMT efficiency " + format_percent(kernel.counts.simt_efficiency()));
  return list;
}

std::string occupancy_text(const KernelTotals& kernel) {
  const device::LaunchRecord& launch = kernel.costliest;
  std::string list;
  if (kernel.timed) list = format_percent(kernel.timing.achieved_occupancy) + " achieved";
  add_item(list, format_percent(launch.theoretical_occupancy) + " theoretical");
  if (!launch.occupancy_limiter.empty()) {
    list += text(" (limited by {})", printable(launch.occupancy_limiter));
  }
  return list;
}

std::string requests_text(uint64_t requests) {
  return requests == 0 ? "" : counted(requests, "request", "requests");
}

void add_memory_rows(std::string& section, const KernelTotals& kernel, const spec::Gpu& gpu) {
  const exec::Counts& counts = kernel.counts;
  if (counts.global_requests != 0) {
    add_row(section, "global",
            text("{}, {:.1f} sectors a request", requests_text(counts.global_requests),
                 ratio(counts.global_sectors, counts.global_requests)));
  }
  if (counts.shared_requests != 0) {
    add_row(section, "shared",
            text("{}, {}", requests_text(counts.shared_requests),
                 counted(counts.shared_bank_conflicts, "bank conflict", "bank conflicts")));
  }
  if (counts.remote_shared_requests != 0) {
    add_row(section, "cluster",
            text("{} to other blocks, {}", requests_text(counts.remote_shared_requests),
                 format_bytes(counts.remote_shared_bytes)));
  }
  add_row(section, "local", requests_text(counts.local_requests));
  add_row(section, "constant", requests_text(counts.constant_requests));

  const exec::Timing& timing = kernel.timing;
  if (timing.l1_sectors + timing.l2_sectors != 0) {
    add_row(section, "cache hits",
            text("L1 {}, L2 {}", format_percent(ratio(timing.l1_hits, timing.l1_sectors)),
                 format_percent(ratio(timing.l2_hits, timing.l2_sectors))));
  }
  if (dram_bytes(timing) != 0) {
    const double per_second =
        ratio(dram_bytes(timing), timing.cycles) * gpu.compute.clock_mhz * 1e6;
    add_row(section, "DRAM",
            text("{} read, {} written, {} ({} of peak)", format_bytes(timing.dram_read_bytes),
                 format_bytes(timing.dram_write_bytes), format_bandwidth(per_second),
                 format_percent(per_second / gpu.dram_peak_bytes_per_second())));
  }
}

std::string tensor_text(const KernelTotals& kernel, const spec::Gpu& gpu) {
  const exec::Counts& counts = kernel.counts;
  if (counts.tensor_instructions == 0) return "";
  std::string row = text("{} operations", with_commas(counts.tensor_operations));
  if (!kernel.timed) return row;
  const double per_cycle = ratio(counts.tensor_operations, kernel.timing.cycles);
  return text("{}, {:.1f} TOP/s, pipe {} busy", row, per_cycle * gpu.compute.clock_mhz / 1e6,
              format_percent(tensor_utilisation(kernel.timing)));
}

std::string stalls_text(const exec::StallCycles& stalls) {
  const uint64_t total = std::accumulate(stalls.begin(), stalls.end(), uint64_t{0});
  exec::StallCycles left = stalls;
  std::string list;
  for (size_t shown = 0; shown < kMaxStallReasons; ++shown) {
    const auto reason = static_cast<size_t>(std::ranges::max_element(left) - left.begin());
    const double share = ratio(std::exchange(left[reason], 0), total);
    if (share < kLeastShareShown) break;
    add_item(list, text("{} {}", exec::kStallNames[reason], format_percent(share)));
  }
  return list;
}

std::string scheduling_text(const KernelTotals& kernel) {
  const exec::Timing& timing = kernel.timing;
  if (timing.subcore_cycles == 0) return "";
  return text("WPS {:.2f}, {:.2f} conflict cycles an instruction, issue slots {} idle",
              timing.progression.wps, conflict_cycles_per_instruction(kernel.counts, timing),
              format_percent(idle_share(timing, exec::kIssueSlot)));
}

std::vector<std::string> counter_rows(const exec::Timing& timing) {
  std::vector<std::string> rows;
  for (const auto& [name, count] : timing.counters) {
    if (count != 0) rows.push_back(text("{} {}", printable(name), with_commas(count)));
  }
  return rows;
}

struct HotLine {
  const std::string* path;
  uint32_t line;
  double share;

  std::string place() const {
    return text("{}:{}", shorten(printable(file_name(*path)), 32), line);
  }
};

std::vector<HotLine> hottest_lines(const KernelTotals& kernel) {
  const exec::StallCycles& stalls = kernel.timing.stalls;
  const uint64_t total =
      std::accumulate(stalls.begin(), stalls.end(), kernel.counts.warp_instructions);
  std::vector<HotLine> hot;
  for (const auto& [path, lines] : kernel.lines) {
    for (const auto& [line, totals] : lines) {
      const double share = ratio(totals.warp_cycles(), total);
      if (share >= kLeastShareShown) hot.push_back({&path, line, share});
    }
  }
  std::ranges::stable_sort(hot, std::greater(), &HotLine::share);
  hot.resize(std::min(hot.size(), kMaxHotLines));
  return hot;
}

void add_hot_lines(std::string& section, const KernelTotals& kernel, size_t columns) {
  const std::vector<HotLine> hot = hottest_lines(kernel);
  size_t place_width = 0;
  for (const HotLine& line : hot) place_width = std::max(place_width, line.place().size());

  std::string_view label = "hot lines";
  for (const HotLine& line : hot) {
    std::string row =
        text("{:>{}}  {:<{}}  {}", format_percent(line.share), format_percent(hot[0].share).size(),
             line.place(), place_width, printable(source_line(*line.path, line.line)));
    row.erase(row.find_last_not_of(' ') + 1);
    add_row(section, std::exchange(label, ""), shorten(row, columns - kRowIndent));
  }
}

}  // namespace

std::string kernel_text(const KernelTotals& kernel, const spec::Gpu& gpu, size_t columns) {
  const std::string count =
      kernel.launches == 1 ? "" : text("  [total of {} launches]", with_commas(kernel.launches));
  std::string section =
      text("{}{}\n", shorten_name(printable(kernel.costliest.name), columns - count.size()), count);
  add_row(section, "UNFINISHED", unfinished_text(kernel));
  add_row(section, "SAMPLED", sampled_text(kernel));
  add_row(section, "launch", launch_text(kernel));
  if (kernel.timed) add_row(section, "time", time_text(kernel, gpu));
  add_rows(section, "sampling", sampling_rows(kernel.sampling));
  add_row(section, "work", work_text(kernel, gpu));
  add_row(section, "tensor", tensor_text(kernel, gpu));
  add_row(section, "occupancy", occupancy_text(kernel));
  add_memory_rows(section, kernel, gpu);
  add_row(section, "stalls", stalls_text(kernel.timing.stalls));
  add_row(section, "scheduling", scheduling_text(kernel));
  add_rows(section, "counters", counter_rows(kernel.timing));
  add_hot_lines(section, kernel, columns);
  if (std::ranges::max(kernel.utilisation) > 0) {
    add_row(section, "bound", shorten(bound_of(kernel.utilisation).text, columns - kRowIndent));
  }
  add_rows(section, "advice", advice_rows(kernel.advice, kernel.most_cost, columns - kRowIndent));
  add_rows(section, "placement", placement_rows(kernel.placement));
  add_rows(section, "reconverge", tuning_rows(kernel.tuning));
  if (const auto& configured = kernel.costliest.quco) {
    add_rows(section, "quco", quco_rows(*configured, kernel.firmware_cycles, gpu));
  }
  return section;
}

}  // namespace warpwise::report
