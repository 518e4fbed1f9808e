#include "spec/migrate.h"

#include <algorithm>
#include <array>

namespace warpwise::spec {
namespace {

constexpr std::string_view kNeutralKeys = R"(
compute.lacks = ""
sm = {issue_interval = 1, dual_issue = false, imad_shares_fp32 = false, guard_latency = 1}
shared = {carveouts_kib = [], bank_bytes = 4, native_atomics = true, atomic_loop_latency = 1}
l1.access_interval = 1
l1.wavefront_interval = 1
l1.tags_per_cycle = 1
l1.fetch_bytes = 32
l1.caches_global = true
l1.write_allocate = true
texture = {bytes = 0, ways = 1, latency = 1, miss_latency = 0, interval = 1, serves_read_only = false}
constant.interval = 1
instruction = {bytes = 16, l0_bytes = 16777216, l1_bytes = 16777216, l1_latency = 1, prefetch_lines = 0}
l2 = {partitions = 1, home_bytes = 4096, far_latency = 0, link_bytes_per_cycle = 100000}
dram = {burst_bytes = 32, loaded_latency = 0, mixed_latency = 0, turnaround = 0}
launch = {warp_interval = 0, max_grids = 1, event_ns = 0}
host.launch_ns = 0
)";

/// A key that was split from another starts with that one's value.
struct Split {
  std::string_view from;
  std::string_view to;
};

constexpr auto kSplits = std::to_array<Split>({
    {"interconnect.sm_write_bytes_per_cycle", "interconnect.sm_atomic_bytes_per_cycle"},
    {"l2.slice_bytes_per_cycle", "l2.slice_write_bytes_per_cycle"},
    {"l2.atomic_interval", "l2.float_atomic_interval"},
});

}  // namespace

void migrate_from_version_1(std::vector<Setting>& settings) {
  std::vector<Setting> added = read_settings(kNeutralKeys, "the defaults for version 1");
  for (const Split& split : kSplits) {
    const auto source = std::ranges::find(settings, split.from, &Setting::key);
    if (source == settings.end()) continue;
    added.push_back({std::string(split.to), source->value, source->place});
  }
  // They go last, so that a bad value is reported under the key that the file has.
  std::erase_if(added, [&](const Setting& setting) {
    return std::ranges::count(settings, setting.key, &Setting::key) > 0;
  });
  settings.insert(settings.end(), added.begin(), added.end());
}

}  // namespace warpwise::spec
