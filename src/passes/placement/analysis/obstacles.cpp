#include "passes/placement/analysis/obstacles.h"

#include <algorithm>

#include "base/error.h"
#include "passes/flow/calls.h"
#include "ptx/call_graph.h"
#include "ptx/names.h"

namespace warpwise::passes::analysis {
namespace {

constexpr const char* kUsesClusters = "it uses clusters";

std::string obstacle_in_call(const ptx::Instruction& call) {
  const std::optional<ptx::CallSite> site = ptx::CallSite::of(call);
  if (!site || !site->prototype.empty()) return "it calls a function through a pointer";
  if (is_system_call(site->callee)) return {};
  if (site->callee.starts_with("cuda") || site->callee.starts_with("__cudaCDP")) {
    return text("it calls {} of the device runtime", site->callee);
  }
  return text("it calls {}, which might write any array", ptx::plain_name(site->callee));
}

std::string obstacle_in_name(std::string_view name, const ptx::Module& module) {
  if (name == "%total_smem_size" || name == "%aggr_smem_size") {
    return text("it reads {}, which a copy in shared memory would change", name);
  }
  if (name.starts_with("%cluster") || name == "%nclusterid" || name == "%is_explicit_cluster") {
    return kUsesClusters;
  }
  if (!name.starts_with('%') && module.find_function(name) != nullptr) {
    return text("it takes the address of {}", ptx::plain_name(name));
  }
  return {};
}

/// Whether later loads must see what a thread of another block, grid or processor has written.
bool acquires_widely(const ptx::Instruction& instruction) {
  if (instruction.has("cta") || instruction.has("cluster")) return false;
  if (instruction.is_any_of({"membar", "fence"})) {
    return !instruction.has("proxy") && !instruction.has("release");
  }
  return instruction.has("acquire") || instruction.has("acq_rel");
}

std::string synchronises(const ptx::Instruction& instruction) {
  return text("with {} it may wait for a writer outside the kernel", instruction.mnemonic);
}

}  // namespace

std::string obstacle_in_declarations(const ptx::Module& alone) {
  if (alone.address_size != 64) return "its addresses have 32 bits";
  for (const char* name : {"reqnctapercluster", "explicitcluster", "maxclusterrank"}) {
    if (alone.functions.back().directive(name) != nullptr) return kUsesClusters;
  }
  for (const ptx::Variable& variable : alone.variables) {
    const std::string name = ptx::demangle(variable.name);
    if (variable.initializer && !variable.initializer->relocations.empty()) {
      return text("the variable {} holds the address of something else", name);
    }
    if (variable.type == ptx::Type::kTexRef || variable.type == ptx::Type::kSamplerRef ||
        variable.type == ptx::Type::kSurfRef || variable.space == ptx::Space::kTex) {
      return text("the reference {} is bound to the program's own module", name);
    }
  }
  return {};
}

std::string obstacle_in_code(const Step& step, const KernelSteps& kernel,
                             const ptx::Module& module) {
  const ptx::Instruction& instruction = *step.instruction;
  if (instruction.opcode() == "call") return obstacle_in_call(instruction);
  if (instruction.opcode() == "griddepcontrol") return "it overlaps with another kernel";
  if (instruction.opcode() == "wgmma") {
    return "wgmma reads shared memory through descriptors, which might lead to any array there";
  }
  if (instruction.is_any_of({"mapa", "getctarank", "clusterlaunchcontrol"}) ||
      (instruction.opcode() == "barrier" && instruction.has("cluster"))) {
    return kUsesClusters;
  }
  if (instruction.is_any_of({"membar", "fence"}) && acquires_widely(instruction)) {
    return synchronises(instruction);
  }
  for (const uint32_t node : step.reads) {
    if (!kernel.nodes[node].is_special) continue;
    std::string reason = obstacle_in_name(kernel.nodes[node].name, module);
    if (!reason.empty()) return reason;
  }
  return {};
}

Roots find_swapped(const KernelSteps& kernel, std::span<const Reach> reaches) {
  Roots swapped;
  for (const Step& step : kernel.steps) {
    const Reach& reach = reaches[kernel.index_of(step)];
    if (reach.is_one_array() && step.instruction->has("cas")) swapped.set(reach.roots.front());
  }
  return swapped;
}

std::string obstacle_in_access(const Step& step, const Reach& reach, const Origins& origins,
                               const Roots& swapped, bool steers) {
  if (!step.use) return {};
  const ptx::Instruction& instruction = *step.instruction;
  if (step.use->writes && reach.has_far_offset) {
    return text("{} writes at a 64-bit offset from memory, which might lead to any array",
                instruction.mnemonic);
  }
  if (step.use->writes && reach.is_unknown()) {
    return text("{} writes through {}", instruction.mnemonic,
                step.use->opaque ? "a handle or map that might lead to any array"
                                 : "a pointer of unknown origin");
  }
  const bool watches = step.use->strong ? !instruction.has("cta") : instruction.has("sys");
  const bool retries = reach.is_one_array() && swapped[reach.roots.front()];
  const bool polls = watches && steers && !retries;
  if (reach.may_be_off_chip() && instruction.opcode() != "fence" &&
      (polls || acquires_widely(instruction))) {
    return synchronises(instruction);
  }
  const auto is_constant = [&](uint32_t root) {
    const ptx::Variable* variable = origins.roots[root].variable;
    return variable != nullptr && variable->space == ptx::Space::kConst;
  };
  // The placed kernel has a constant bank of its own.
  if (step.use->space == ptx::Space::kConst &&
      (reach.others.any() || !std::ranges::all_of(reach.roots, is_constant))) {
    return text("{} reads through a pointer of unknown origin", instruction.mnemonic);
  }
  return {};
}

}  // namespace warpwise::passes::analysis
