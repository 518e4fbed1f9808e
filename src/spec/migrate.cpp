#include "spec/migrate.h"

#include <algorithm>
#include <array>
#include <utility>

namespace warpwise::spec {
namespace {

/// These values turn off what they describe.
constexpr std::string_view kKeysOfVersion2 = R"(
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

/// These time only instructions that did not run before, so they are the H100's.
constexpr std::string_view kKeysOfVersion3 = R"(
async.copy_latency = 11
async.barrier_latency = 30
async.wake_latency = 32
async.wait_timeout = 7730
async.proxy_fence_latency = 144
async.shared_proxy_fence_latency = 8
tma.latency = 5
tma.tensor_latency = 15
tma.descriptor_miss_latency = 35
tma.issue_cycles = 33
tma.bytes_per_cycle = 107.0
tma.rows_per_cycle = 1.0
tma.max_lines = 1024
quco.clock_mhz = 700.0
)";

constexpr std::string_view kKeysOfVersion4 = R"(
l1.policy = "lru"
l2.policy = "lru"
wps.distance = 256
)";

/// Clusters did not run before, so these too are the H100's.
constexpr std::string_view kKeysOfVersion5 = R"(
cluster.gpc_ends = [18, 36, 52, 68, 84, 100, 116, 124]
cluster.max_blocks = 16
cluster.hop_latency = 82
cluster.window_latency = 9
cluster.signal_latency = 136
cluster.barrier_latency = 22
cluster.release_interval = 18
cluster.send_bytes_per_cycle = 21.33
cluster.receive_bytes_per_cycle = 32.0
cluster.atomic_bytes_per_cycle = 12.2
cluster.atomic_interval = 5.9
)";

/// Nor did matrix instructions or graphs.
constexpr std::string_view kKeysOfVersion6 = R"(
pipe.tensor = {latency = 18, interval = 2}
tensor.f16_rate = 512.0
tensor.mixed_rate = 512.0
tensor.tf32_rate = 256.0
tensor.f64_rate = 32.0
tensor.int8_rate = 1024.0
tensor.int4_rate = 1024.0
tensor.b1_rate = 8192.0
tensor.mma_efficiency = 0.62
tensor.wgmma_efficiency = 0.97
tensor.wgmma_latency = 40
tensor.sum_bytes = 32
tensor.extra_bits = 2
tensor.fp8_fraction_bits = 13
tensor.mma_widens_fp8 = true
launch.graph_share = 0.41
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

/// They go last, so that a bad value is reported under the key that the file has.
void add_missing(std::vector<Setting> added, std::vector<Setting>& settings) {
  std::erase_if(added, [&](const Setting& setting) {
    return std::ranges::count(settings, setting.key, &Setting::key) > 0;
  });
  settings.insert(settings.end(), added.begin(), added.end());
}

void migrate_from_version_1(std::vector<Setting>& settings) {
  std::vector<Setting> added = read_settings(kKeysOfVersion2, "the defaults for version 1");
  for (const Split& split : kSplits) {
    const auto source = std::ranges::find(settings, split.from, &Setting::key);
    if (source == settings.end()) continue;
    added.push_back({std::string(split.to), source->value, source->place});
  }
  add_missing(std::move(added), settings);
}

}  // namespace

void migrate(int64_t version, std::vector<Setting>& settings) {
  if (version <= 1) migrate_from_version_1(settings);
  if (version <= 2) {
    add_missing(read_settings(kKeysOfVersion3, "the defaults for version 2"), settings);
  }
  if (version <= 3) {
    add_missing(read_settings(kKeysOfVersion4, "the defaults for version 3"), settings);
  }
  if (version <= 4) {
    add_missing(read_settings(kKeysOfVersion5, "the defaults for version 4"), settings);
  }
  if (version <= 5) {
    add_missing(read_settings(kKeysOfVersion6, "the defaults for version 5"), settings);
  }
}

}  // namespace warpwise::spec
