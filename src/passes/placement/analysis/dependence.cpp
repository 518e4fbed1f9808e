#include "passes/placement/analysis/dependence.h"

#include <algorithm>

namespace warpwise::passes::analysis {
namespace {

bool fills_shared_memory(const Step& step, const Reach& reach) {
  return step.use &&
         (step.instruction->opcode() == "cp" || (step.use->writes && reach.others[kSharedRoot]));
}

/// Whether two accesses have one base, and offsets that keep them apart.
bool are_apart(const Step& first, const Step& second) {
  if (!first.use || !second.use || first.address != second.address) return false;
  const auto distance =
      static_cast<int64_t>(second.instruction->operands[second.use->operand].value -
                           first.instruction->operands[first.use->operand].value);
  return distance >= first.use->bytes || distance <= -int64_t{second.use->bytes};
}

/// The depths within one block.
class BlockDepths {
 public:
  BlockDepths(std::vector<uint32_t>& ready, bool behind_stores)
      : ready_(ready), behind_stores_(behind_stores) {}

  uint32_t add(const Step& step, const Reach& reach) {
    uint32_t depth = reach.others[kSharedRoot] ? shared_ready_ : 0;
    for (const uint32_t node : step.reads) depth = std::max(depth, ready_[node]);
    const bool travels = step.use && reach.may_be_off_chip();
    if (travels && behind_stores_ && is_coherent(step, *step.use)) {
      depth = std::max(depth, barrier_);
      for (const Store& store : stores_) {
        if (store.depth > depth && !are_apart(*store.step, step)) depth = store.depth;
      }
      if (step.use->writes) stores_.push_back({&step, depth});
    }
    const uint32_t done = depth + (travels ? 1 : 0);
    for (const uint32_t node : step.writes) ready_[node] = done;
    if (fills_shared_memory(step, reach)) shared_ready_ = std::max(shared_ready_, done);
    if (step.instruction->is_any_of({"bar", "barrier"})) barrier_ = shared_ready_;
    return depth;
  }

 private:
  struct Store {
    const Step* step;
    uint32_t depth;
  };

  static bool is_coherent(const Step& step, const MemoryUse& use) {
    return use.space != ptx::Space::kConst && !use.opaque && !step.instruction->has("nc");
  }

  std::vector<uint32_t>& ready_;
  bool behind_stores_;
  std::vector<Store> stores_;
  uint32_t shared_ready_ = 0;
  uint32_t barrier_ = 0;
};

}  // namespace

std::vector<bool> find_steering(const KernelSteps& kernel, std::span<const Reach> reaches) {
  // The memory behind each root is one more node.
  const auto first_memory = static_cast<uint32_t>(kernel.nodes.size());
  Graph writers = kernel.steps_by_node(&Step::writes);
  writers.resize(first_memory + kMaxRoots);
  std::vector<uint32_t> pending;
  for (const Step& step : kernel.steps) {
    const uint32_t index = kernel.index_of(step);
    if (fills_shared_memory(step, reaches[index])) {
      writers[first_memory + kSharedRoot].push_back(index);
    }
    if (step.use && step.use->writes) {
      for (const uint32_t root : reaches[index].roots)
        writers[first_memory + root].push_back(index);
    }
    if (step.is_branch()) pending.insert(pending.end(), step.reads.begin(), step.reads.end());
    if (step.address != kNoNode) pending.push_back(step.address);
    if (step.use && step.guard != kNoNode) pending.push_back(step.guard);
  }

  std::vector<bool> steers(kernel.steps.size());
  while (!pending.empty()) {
    const std::vector<uint32_t> sources = std::move(writers[pending.back()]);
    writers[pending.back()].clear();
    pending.pop_back();
    for (const uint32_t index : sources) {
      if (steers[index]) continue;
      steers[index] = true;
      const Step& step = kernel.steps[index];
      pending.insert(pending.end(), step.reads.begin(), step.reads.end());
      for (const uint32_t root : reaches[index].roots) pending.push_back(first_memory + root);
      if (reaches[index].others[kSharedRoot]) pending.push_back(first_memory + kSharedRoot);
    }
  }
  return steers;
}

std::vector<uint32_t> find_depths(const KernelSteps& kernel, std::span<const Reach> reaches,
                                  bool behind_stores) {
  std::vector<uint32_t> depths;
  std::vector<uint32_t> ready(kernel.nodes.size());
  while (depths.size() < kernel.steps.size()) {
    const std::span<const Step> steps = kernel.of_block(kernel.steps[depths.size()].block);
    BlockDepths block(ready, behind_stores);
    for (const Step& step : steps) depths.push_back(block.add(step, reaches[depths.size()]));
    for (const Step& step : steps) {
      for (const uint32_t node : step.writes) ready[node] = 0;
    }
  }
  return depths;
}

}  // namespace warpwise::passes::analysis
