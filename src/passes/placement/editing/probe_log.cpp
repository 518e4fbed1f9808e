// The host's side of a probe: its arguments, and what it leaves behind.

#include "passes/placement/editing/probe_log.h"

#include <algorithm>
#include <cstring>

#include "passes/placement/probe.h"

namespace warpwise::passes {
namespace {

using editing::LogLayout;

struct LogSize {
  LogSize(const KernelArrays& kernel, const ProbeSample& sample)
      : warps(sample.blocks * divide_up(sample.block.count(), kWarpSize)),
        records(std::min<uint64_t>(
            {sample.accesses, uint64_t{sample.passes} * kernel.sites.size(), kMostRecords})),
        warp_bytes(LogLayout(kernel).first_record + records * LogLayout::kRecordBytes) {}

  // The probe counts records in signed words.
  static constexpr uint64_t kMostRecords = uint64_t{1} << 30;

  uint64_t warps;
  uint64_t records;  // For each warp.
  uint64_t warp_bytes;
};

template <typename Value>
Value logged_at(std::span<const std::byte> log, uint64_t offset) {
  Value value{};
  if (offset + sizeof value <= log.size()) std::memcpy(&value, &log[offset], sizeof value);
  return value;
}

WarpTrace read_warp(const KernelArrays& kernel, uint64_t capacity, std::span<const std::byte> log) {
  WarpTrace warp{.ran_dry = logged_at<uint32_t>(log, LogLayout::kRanDry) != 0};
  for (uint32_t block = 0; block < kernel.graph.size(); ++block) {
    warp.passes.push_back(logged_at<uint64_t>(log, LogLayout::kPasses + uint64_t{8} * block));
  }
  const uint64_t records = std::min<uint64_t>({logged_at<uint32_t>(log, LogLayout::kReserved),
                                               capacity, log.size() / LogLayout::kRecordBytes});
  warp.accesses.reserve(records);
  uint64_t at = LogLayout(kernel).first_record;
  for (uint64_t index = 0; index < records; ++index, at += LogLayout::kRecordBytes) {
    const WarpAccess access{
        logged_at<uint32_t>(log, at + LogLayout::kSite),
        logged_at<LaneMask>(log, at + LogLayout::kLanes),
        logged_at<decltype(WarpAccess::offsets)>(log, at + LogLayout::kOffsets)};
    if (access.lanes != 0 && access.site < kernel.sites.size()) warp.accesses.push_back(access);
  }
  return warp;
}

}  // namespace

Binding bind_probe(const KernelArrays& kernel, const Extents& extents, const ProbeSample& sample) {
  const LogSize size(kernel, sample);
  std::vector<uint64_t> words(editing::kArrayWords);
  words[editing::kFirstWord] = sample.first;
  words[editing::kStrideWord] = sample.stride;
  words[editing::kGridWord] = sample.grid.x;
  words[editing::kGridWord + 1] = sample.grid.y;
  words[editing::kGridWord + 2] = sample.grid.z;
  words[editing::kPassesWord] = sample.passes;
  words[editing::kCapacityWord] = size.records;
  words[editing::kFuelWord] = sample.fuel;
  words[editing::kWarpBytesWord] = size.warp_bytes;
  for (const std::optional<Extent>& known : extents) {
    const Extent extent = known.value_or(Extent{});
    words.insert(words.end(), {extent.base, extent.bytes});
  }
  return {.words = std::move(words)};
}

size_t log_bytes(const KernelArrays& kernel, const ProbeSample& sample) {
  const LogSize size(kernel, sample);
  return LogLayout(kernel).first_warp + size.warps * size.warp_bytes;
}

Trace read_log(const KernelArrays& kernel, const ProbeSample& sample,
               std::span<const std::byte> log) {
  Trace trace;
  for (size_t array = 0; array < kernel.arrays.size(); ++array) {
    trace.strayed.push_back(logged_at<uint8_t>(log, array) != 0);
  }
  const LogSize size(kernel, sample);
  for (uint64_t warp = 0; warp < size.warps; ++warp) {
    const uint64_t start = LogLayout(kernel).first_warp + warp * size.warp_bytes;
    trace.warps.push_back(
        read_warp(kernel, size.records, log.subspan(std::min(start, log.size()))));
  }
  return trace;
}

}  // namespace warpwise::passes
