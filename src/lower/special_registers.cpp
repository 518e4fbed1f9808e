#include "lower/special_registers.h"

#include "base/error.h"

namespace warpwise::lower {
namespace {

using Source = Constant::Source;

struct VaryingRow {
  std::string_view name;
  Special special;
};

// Without a cluster launch, each block is a cluster of its own.
constexpr auto kVarying = std::to_array<VaryingRow>({
    {"%tid.x", Special::kThreadX},
    {"%tid.y", Special::kThreadY},
    {"%tid.z", Special::kThreadZ},
    {"%ctaid.x", Special::kBlockX},
    {"%ctaid.y", Special::kBlockY},
    {"%ctaid.z", Special::kBlockZ},
    {"%clusterid.x", Special::kClusterX},
    {"%clusterid.y", Special::kClusterY},
    {"%clusterid.z", Special::kClusterZ},
    {"%laneid", Special::kLane},
    {"%warpid", Special::kWarp},
    {"%smid", Special::kSm},
    {"%lanemask_eq", Special::kLanesEqual},
    {"%lanemask_lt", Special::kLanesBelow},
    {"%lanemask_le", Special::kLanesUpTo},
    {"%lanemask_gt", Special::kLanesAbove},
    {"%lanemask_ge", Special::kLanesFrom},
    {"%clock", Special::kClock},
    {"%clock64", Special::kClock},
    {"%globaltimer", Special::kGlobalTimer},
    {"%globaltimer_lo", Special::kGlobalTimer},
});

struct ConstantRow {
  std::string_view name;
  Source source;
  uint64_t value;
};

constexpr auto kConstants = std::to_array<ConstantRow>({
    {"%ntid.x", Source::kBlockSize, 0},
    {"%ntid.y", Source::kBlockSize, 1},
    {"%ntid.z", Source::kBlockSize, 2},
    {"%nctaid.x", Source::kGridSize, 0},
    {"%nctaid.y", Source::kGridSize, 1},
    {"%nctaid.z", Source::kGridSize, 2},
    {"%nclusterid.x", Source::kClusterCount, 0},
    {"%nclusterid.y", Source::kClusterCount, 1},
    {"%nclusterid.z", Source::kClusterCount, 2},
    {"%cluster_ctaid.x", Source::kPlaceInCluster, 0},
    {"%cluster_ctaid.y", Source::kPlaceInCluster, 1},
    {"%cluster_ctaid.z", Source::kPlaceInCluster, 2},
    {"%cluster_nctaid.x", Source::kClusterSize, 0},
    {"%cluster_nctaid.y", Source::kClusterSize, 1},
    {"%cluster_nctaid.z", Source::kClusterSize, 2},
    {"%cluster_ctarank", Source::kPlaceInCluster, 3},
    {"%cluster_nctarank", Source::kClusterSize, 3},
    {"%nsmid", Source::kSmCount, 0},
    {"%nwarpid", Source::kWarpsPerSm, 0},
    {"%envreg1", Source::kWorkspace, 32},
    {"%envreg2", Source::kWorkspace, 0},
    {"%dynamic_smem_size", Source::kDynamicShared, 0},
    {"%aggr_smem_size", Source::kAllocatedShared, 0},
});

/// Counters that no profiler has set going, registers that the driver leaves alone, and the fourth
/// elements of vectors. No kernel belongs to a graph that was launched from the device.
bool reads_zero(std::string_view name) {
  const bool counter = name.size() > 3 && name.starts_with("%pm") && name[3] >= '0' &&
                       name[3] <= '7' && (name.size() == 4 || name.substr(4) == "_64");
  return counter || name.starts_with("%envreg") || name == "%current_graph_exec" ||
         (name.ends_with(".w") && is_special_vector(name.substr(0, name.size() - 2)));
}

}  // namespace

bool is_special_vector(std::string_view name) {
  const std::string first = text("{}.x", name);
  return std::ranges::count(kVarying, first, &VaryingRow::name) > 0 ||
         std::ranges::count(kConstants, first, &ConstantRow::name) > 0;
}

Value special_register(Builder& builder, std::string_view name) {
  InstrFactory& factory = builder.factory;
  for (const VaryingRow& row : kVarying) {
    if (row.name == name) return builder.read_special(row.special);
  }
  for (const ConstantRow& row : kConstants) {
    if (row.name == name) return factory.constant({.source = row.source, .value = row.value});
  }
  if (name == "%clock_hi" || name == "%globaltimer_hi") {
    const Value time =
        builder.read_special(name == "%clock_hi" ? Special::kClock : Special::kGlobalTimer);
    return builder.compute("shr.u64", {time, factory.word(32)});
  }
  const uint32_t reserved = builder.context.options.reserved_shared_bytes;
  if (name == "%total_smem_size") {
    return factory.constant({.source = Source::kAllocatedShared, .value = reserved});
  }
  if (name == "%gridid") return factory.constant({Source::kGridId, alu::RegisterClass::kWide});
  if (name == "%is_explicit_cluster") {
    return factory.constant({Source::kHasClusters, alu::RegisterClass::kPredicate});
  }
  if (name == "%reserved_smem_offset_begin" || name == "%reserved_smem_offset_0" ||
      name == "%reserved_smem_offset_1") {
    return builder.shared_address(0, alu::RegisterClass::kWord);
  }
  if (name == "%reserved_smem_offset_end") {
    return builder.shared_address(reserved, alu::RegisterClass::kWord);
  }
  if (name == "%reserved_smem_offset_cap") return factory.word(reserved);
  return reads_zero(name) ? factory.word(0) : Value{};
}

}  // namespace warpwise::lower
