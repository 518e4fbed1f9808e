#include "passes/reconverge/hazards.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "passes/flow/calls.h"
#include "ptx/marker.h"
#include "ptx/names.h"

namespace warpwise::passes {
namespace {

bool has_any(const ptx::Instruction& instruction, std::initializer_list<std::string_view> some) {
  return std::ranges::any_of(some, [&](std::string_view each) { return instruction.has(each); });
}

/// What is wrong with moving lanes past each other around this instruction.
std::string_view hazard_in(const ptx::Instruction& instruction) {
  if (instruction.is_any_of({"bar", "barrier", "mbarrier"}) && !instruction.has("warp")) {
    return "is a barrier";
  }
  const bool needs_warp = has_any(instruction, {"sync", "aligned"}) ||
                          instruction.is_any_of({"shfl", "vote", "activemask"});
  return needs_warp ? "is warp-synchronous" : "";
}

bool reads_signal(const ptx::Instruction& instruction) {
  // A plain load polls too, if a fence keeps the compiler from hoisting it.
  if (instruction.is_any_of({"atom", "fence", "membar", "nanosleep"})) return true;
  return instruction.opcode() == "ld" &&
         has_any(instruction, {"volatile", "relaxed", "acquire", "mmio", "cg", "cv"});
}

bool promises_uniformity(const ptx::Instruction& instruction) {
  if (instruction.opcode() == "ldu") return true;
  if (!instruction.has("uni") || instruction.opcode() == "vote") return false;
  if (instruction.guard || instruction.opcode() == "brx") return true;
  const std::optional<ptx::CallSite> site = ptx::CallSite::of(instruction);
  return instruction.opcode() == "call" && site && !site->prototype.empty();
}

void withdraw_promise(ptx::Instruction& instruction) {
  if (!promises_uniformity(instruction)) return;
  std::string& mnemonic = instruction.mnemonic;
  if (instruction.opcode() == "ldu") {
    mnemonic.erase(2, 1);
  } else {
    mnemonic.erase(mnemonic.find(".uni"), 4);
  }
}

}  // namespace

Hazards::Hazards(const ptx::Module& module, const ptx::Function& function)
    : module_(module), calls_(module, function), summaries_(calls_.functions().size()) {
  const std::vector<BlockList> components = strong_components(calls_.callees());
  for (const BlockList& component : std::views::reverse(components)) {
    const bool is_recursive = is_cyclic(calls_.callees(), component);
    if (component[0] == 0 && !is_recursive) continue;
    Summary shared;
    for (const uint32_t member : component) {
      const Summary own = summarise(*calls_.functions()[member], is_recursive);
      if (shared.hazard.empty()) shared.hazard = own.hazard;
      shared.polls |= own.polls;
    }
    for (const uint32_t member : component) summaries_[member] = shared;
  }
}

Hazards::Summary Hazards::summarise(const ptx::Function& function, bool is_recursive) const {
  const FlowGraph graph(function);
  Summary summary{explain(graph, graph.order)};
  const LoopNest nest(graph.successors());
  for (const uint32_t block : graph.order) {
    if (!polls(graph.blocks[block])) continue;
    summary.polls = true;
    // The pass can end a wait in the function that it rewrites, but not in a callee.
    if (summary.hazard.empty() && (is_recursive || nest.innermost[block] != kNoNode)) {
      summary.hazard = text("{}: this loop may wait for another thread",
                            to_text(SourceMap(module_, graph).beginning_of(block)));
    }
  }
  for (const ptx::Statement& statement : function.body) {
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    if (summary.hazard.empty() && instruction != nullptr && promises_uniformity(*instruction)) {
      summary.hazard = text("PTX line {}: '{}' needs all lanes to agree",
                            instruction->position.line, instruction->mnemonic);
    }
  }
  return summary;
}

Hazards::Summary Hazards::of_call(const ptx::Instruction& call) const {
  const std::optional<ptx::CallSite> site = ptx::CallSite::of(call);
  if (!site) return {};
  Summary summary;
  for (const ptx::Function* callee : site->prototype.empty()
                                         ? std::vector{module_.find_function(site->callee)}
                                         : calls_.candidates(*site)) {
    if (callee == nullptr || callee->is_kernel) continue;
    if (!callee->has_body) {
      if (is_system_call(callee->name)) continue;
      return {text("the code of {} is in another file, and may hold a barrier",
                   ptx::demangle(callee->name))};
    }
    const Summary& inside = summaries_[calls_.index_of(*callee)];
    if (!inside.hazard.empty()) {
      return {text("in the call of {}, {}", ptx::demangle(callee->name), inside.hazard)};
    }
    summary.polls |= inside.polls;
  }
  return summary;
}

Hazards::Summary Hazards::of(const ptx::Statement& statement) const {
  if (const std::optional<ptx::Marker> marker = ptx::marker_in(statement)) {
    const bool is_barrier = marker->kind >= ptx::Marker::Kind::kJoin;
    return {is_barrier ? "another prediction steers the warp here" : ""};
  }
  const auto* instruction = std::get_if<ptx::Instruction>(&statement);
  if (instruction == nullptr) return {};
  if (instruction->opcode() == "call") return of_call(*instruction);
  const std::string_view hazard = hazard_in(*instruction);
  return {hazard.empty() ? "" : text("'{}' {}", instruction->mnemonic, hazard),
          reads_signal(*instruction)};
}

bool Hazards::is_safe(const FlowBlock& block) const {
  return std::ranges::all_of(block.code,
                             [&](const ptx::Statement& each) { return of(each).hazard.empty(); });
}

bool Hazards::polls(const FlowBlock& block) const {
  return std::ranges::any_of(block.code,
                             [&](const ptx::Statement& each) { return of(each).polls; });
}

std::string Hazards::explain(const FlowGraph& graph, std::span<const uint32_t> blocks) const {
  for (const uint32_t block : blocks) {
    const std::vector<ptx::Statement>& code = graph.blocks[block].code;
    for (size_t index = 0; index < code.size(); ++index) {
      const std::string hazard = of(code[index]).hazard;
      if (hazard.empty()) continue;
      return text(
          "{}: {}", to_text(SourceMap(module_, graph).of(block, index)),
          graph.blocks[block].steering ? "another prediction steers the warp here" : hazard);
    }
  }
  return {};
}

void forget_uniformity(FlowBlock& block) {
  if (block.branch) withdraw_promise(*block.branch);
  for (ptx::Statement& statement : block.code) {
    if (auto* instruction = std::get_if<ptx::Instruction>(&statement))
      withdraw_promise(*instruction);
  }
}

}  // namespace warpwise::passes
