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
});

constexpr auto kUnsupportedPrefixes = std::to_array<std::string_view>(
    {"%pm", "%gridid", "%reserved_smem", "%current_graph_exec", "%aggr_smem_size"});

}  // namespace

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
  if (name == "%total_smem_size") {
    return factory.constant(
        {.source = Source::kDynamicShared, .value = builder.context.program.static_shared_bytes});
  }
  if (name == "%is_explicit_cluster") {
    return factory.constant({Source::kHasClusters, alu::RegisterClass::kPredicate});
  }
  if (name == "%reserved_smem_offset_begin" || name == "%reserved_smem_offset_0" ||
      name == "%reserved_smem_offset_1") {
    return builder.shared_address(0, alu::RegisterClass::kWord);
  }
  if (name.starts_with("%envreg")) return factory.word(0);
  for (const std::string_view prefix : kUnsupportedPrefixes) {
    if (name.starts_with(prefix)) throw Unsupported{text("special register {}", name)};
  }
  return {};
}

}  // namespace warpwise::lower
