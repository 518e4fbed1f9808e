#include "passes/placement/editing/probe_slice.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "passes/placement/analysis/memory_use.h"
#include "passes/placement/editing/editor.h"

namespace warpwise::passes::editing {
namespace {

using Action = Treatment::Action;
using ptx::Space;

// Besides registers and variables, a step can depend on these.
constexpr std::string_view kBarriers = "the barriers";
constexpr std::string_view kDynamicShared = "dynamic shared memory";

/// These touch nothing but the thread's own registers, and cannot fault.
bool is_harmless(const ptx::Instruction& instruction) {
  return instruction.is_any_of(
      {"abs",       "activemask", "add",      "addc",        "and",      "bfe",      "bfi",
       "bfind",     "bmsk",       "brev",     "clz",         "cnot",     "copysign", "cos",
       "cvt",       "cvta",       "div",      "dp2a",        "dp4a",     "ex2",      "fma",
       "fns",       "lg2",        "lop3",     "mad",         "mad24",    "madc",     "max",
       "min",       "mov",        "mul",      "mul24",       "neg",      "not",      "or",
       "popc",      "prmt",       "rcp",      "rem",         "rsqrt",    "sad",      "selp",
       "set",       "setp",       "shf",      "shl",         "shr",      "sin",      "slct",
       "sqrt",      "sub",        "subc",     "szext",       "tanh",     "testp",    "xor",
       "vadd",      "vadd2",      "vadd4",    "vsub",        "vsub2",    "vsub4",    "vmin",
       "vmin2",     "vmin4",      "vmax",     "vmax2",       "vmax4",    "vset",     "vset2",
       "vset4",     "vshl",       "vshr",     "vmad",        "vabsdiff", "vavrg2",   "vabsdiff2",
       "vabsdiff4", "vavrg4",     "isspacep", "createpolicy"});
}

bool is_plain_access(const ptx::Instruction& instruction) {
  return instruction.is_any_of({"ld", "ldu", "st", "atom", "red"}) && !instruction.has("async") &&
         !instruction.has("bulk") && !instruction.has("shared::cluster") &&
         analysis::memory_use_of(instruction);
}

bool may_write_memory(const ptx::Instruction& instruction) {
  const std::optional<analysis::MemoryUse> use = analysis::memory_use_of(instruction);
  return use && !use->opaque && (use->writes || instruction.opcode() == "cp");
}

/// All dynamic shared variables start at one address.
std::string_view contents_of(const ptx::Variable& variable) {
  return variable.space == Space::kShared && variable.size() == 0 ? kDynamicShared : variable.name;
}

class Slicer {
 public:
  Slicer(const KernelArrays& kernel, Dataflow flow)
      : kernel_(kernel), flow_(std::move(flow)), treatments_(flow_.size()) {
    const auto note = [&](const ptx::Variable& variable) {
      if (variable.space == Space::kShared || variable.space == Space::kLocal) {
        own_.push_back(&variable);
      }
    };
    for (const ptx::Variable& variable : kernel.module.variables) note(variable);
    for (const ptx::Statement& statement : kernel.graph.declarations) {
      if (const auto* variable = std::get_if<ptx::Variable>(&statement)) note(*variable);
    }
  }

  std::vector<Treatment> run() && {
    Names wanted;
    for (uint32_t index = 0; index < kernel_.sites.size(); ++index) {
      const uint32_t step =
          flow_.step_at(kernel_.sites[index].block, kernel_.sites[index].statement);
      const ptx::Instruction& site = *flow_.steps[step].instruction;
      treatments_[step].site = index;
      if (site.guard) add_names(*site.guard, wanted);
      add_names(address_in(site), wanted);
    }
    for (uint32_t step = 0; step < flow_.size(); ++step) {
      if (const ptx::Instruction* instruction = flow_.steps[step].instruction) {
        classify(*instruction, treatments_[step]);
        if (treatments_[step].action == Action::kExit && instruction->guard) {
          add_names(*instruction->guard, wanted);
        }
      }
    }
    for (uint32_t step = 0; step < flow_.size(); ++step) note_dependences(step);

    const std::vector<bool> needed = flow_.slice(std::move(wanted));
    for (uint32_t step = 0; step < flow_.size(); ++step) {
      Action& action = treatments_[step].action;
      if (!needed[step] && action != Action::kExit) action = Action::kDrop;
      if (action != Action::kRefuse) continue;
      throw Refusal{text("an address or a branch depends on '{}', which a probe cannot run",
                         flow_.steps[step].instruction->mnemonic)};
    }
    return std::move(treatments_);
  }

 private:
  void classify(const ptx::Instruction& instruction, Treatment& treatment) const {
    treatment.action = action_for(instruction);
    if (treatment.action == Action::kAccess && treatment.site) {
      treatment.regions = {region_of(kernel_, kernel_.sites[*treatment.site].array)};
    } else if (treatment.action == Action::kAccess || may_write_memory(instruction)) {
      treatment.regions = regions_reached(instruction);
    }
  }

  Action action_for(const ptx::Instruction& instruction) const {
    if (is_harmless(instruction)) return Action::kKeep;
    if (instruction.is_any_of({"ret", "exit", "trap"})) return Action::kExit;
    if (instruction.is_any_of({"tex", "tld4", "txq", "suld", "suq", "call"})) return Action::kZero;
    if (instruction.is_any_of({"shfl", "vote", "match", "redux", "elect"}) ||
        instruction.mnemonic == "bar.warp.sync") {
      return Action::kCollective;
    }
    if (instruction.is_any_of({"bar", "barrier"})) {
      // A probe's barriers take the whole block. That only adds to the order of the others.
      const bool votes_in_part = instruction.has("red") && instruction.operands.size() != 3;

      return votes_in_part || instruction.has("arrive") ? Action::kRefuse : Action::kBarrier;
    }
    if (!is_plain_access(instruction)) return Action::kRefuse;
    const ptx::Variable* variable = declaration_in(kernel_, address_in(instruction).name);
    if (variable == nullptr || variable->space != Space::kParam) return Action::kAccess;
    return is_kernel_parameter(*variable) ? Action::kKeep : Action::kZero;
  }

  bool is_kernel_parameter(const ptx::Variable& variable) const {
    return std::ranges::count(kernel_.graph.parameters, variable.name, &ptx::Variable::name) != 0;
  }

  /// The shared, local and parameter variables from whose addresses this one is computed.
  std::vector<const ptx::Variable*> variables_behind(const Operand& address) const {
    std::vector<const ptx::Variable*> found;
    std::unordered_set<std::string_view> seen;
    Names open;
    add_names(address, open);
    while (!open.empty()) {
      const std::string_view name = open.back();
      open.pop_back();
      if (!seen.insert(name).second) continue;
      const auto own = std::ranges::find(own_, name, &ptx::Variable::name);
      if (own != own_.end()) found.push_back(*own);
      for (const ptx::Variable& parameter : kernel_.graph.parameters) {
        if (parameter.name == name) found.push_back(&parameter);
      }
      for (const uint32_t writer : flow_.writers_of(name)) {
        const Dataflow::Step& step = flow_.steps[writer];
        if (!is_harmless(*step.instruction) || step.instruction->opcode() == "setp") continue;
        open.insert(open.end(), step.reads.begin(), step.reads.end());
      }
    }
    return found;
  }

  /// Of an access that is not a site. One that is missed makes a value wrong, never a probe unsafe.
  std::vector<Region> regions_reached(const ptx::Instruction& access) const {
    // Of a copy's two addresses, only the one in shared memory matters here.
    const bool copies = access.opcode() == "cp";
    const Space space = copies ? Space::kShared : space_in(access);
    const auto fits = [&](Space other) {
      if (other == Space::kParam && may_write_memory(access)) return false;
      if (other == Space::kLocal && access.is_any_of({"atom", "red"})) return false;
      return space == Space::kGeneric || space == other;
    };
    std::vector<Region> regions;
    const auto add_fitting = [&](const std::vector<const ptx::Variable*>& variables) {
      for (const ptx::Variable* variable : variables) {
        const auto same = [&](const Region& other) {
          return contents_of(*other.variable) == contents_of(*variable);
        };
        if (fits(variable->space) && std::ranges::none_of(regions, same)) {
          regions.push_back({variable});
        }
      }
    };
    if (space != Space::kGlobal)
      add_fitting(variables_behind(copies ? access.operands[0] : address_in(access)));
    if (!regions.empty()) return regions;
    add_fitting(own_);
    if (!access.is_any_of({"ld", "ldu", "atom"})) return regions;
    for (uint32_t array = 0; array < kernel_.arrays.size(); ++array) {
      const Region region = region_of(kernel_, array);
      if (fits(region.space())) regions.push_back(region);
    }
    return regions;
  }

  void note_dependences(uint32_t index) {
    Dataflow::Step& step = flow_.steps[index];
    const Treatment& treatment = treatments_[index];
    if (step.instruction == nullptr) return;
    const ptx::Instruction& instruction = *step.instruction;
    if (instruction.is_any_of({"bar", "barrier"})) {
      flow_.add_write(index, kBarriers);
      step.reads.push_back(kBarriers);
    }
    if (treatment.action == Action::kZero) step.reads = guard_names(instruction);
    if (treatment.action == Action::kAccess &&
        std::ranges::all_of(treatment.regions, [](const Region& each) { return !!each.array; })) {
      step.reads = guard_names(instruction);
      add_names(address_in(instruction), step.reads);
    }
    for (const Region& region : treatment.regions) {
      if (region.array || region.space() == Space::kParam) continue;
      const std::string_view contents = contents_key(*region.variable);
      if (may_write_memory(instruction)) flow_.add_write(index, contents);
      step.reads.push_back(contents);
      if (region.space() == Space::kShared) step.reads.push_back(kBarriers);
    }
  }

  /// Not the variable's own name, which stands for its address.
  std::string_view contents_key(const ptx::Variable& variable) {
    return *keys_.insert(text("the contents of {}", contents_of(variable))).first;
  }

  const KernelArrays& kernel_;
  Dataflow flow_;
  std::vector<Treatment> treatments_;
  std::vector<const ptx::Variable*> own_;  // Shared and local.
  std::unordered_set<std::string> keys_;
};

}  // namespace

Region region_of(const KernelArrays& kernel, uint32_t array) {
  const std::string& variable = kernel.arrays[array].variable;
  return {variable.empty() ? nullptr : declaration_in(kernel, variable), array};
}

std::vector<Treatment> slice_for_probe(const KernelArrays& kernel, Dataflow flow) {
  return Slicer(kernel, std::move(flow)).run();
}

}  // namespace warpwise::passes::editing
