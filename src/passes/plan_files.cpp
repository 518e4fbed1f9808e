#include "passes/plan_files.h"

#include <algorithm>

#include "passes/flow/flow_graph.h"
#include "passes/reconverge/hazards.h"

namespace warpwise::passes {

std::string source_file_of(const ptx::Module& module, const ptx::Function& function) {
  for (const ptx::Statement& statement : function.body) {
    const auto* loc = std::get_if<ptx::Loc>(&statement);
    if (loc == nullptr || loc->inlined_at) continue;
    const auto file = module.files.find(loc->location.file);
    if (file != module.files.end()) return file->second.substr(file->second.rfind('/') + 1);
  }
  return "";
}

bool may_span_files(const ptx::Module& linked, const Prediction& prediction) {
  const ptx::Function* start = linked.find_function(prediction.start.function);
  const ptx::Function* point = linked.find_function(prediction.point.function);
  if (start == nullptr || point == nullptr || point == start ||
      point->linkage != ptx::Linkage::kVisible) {
    return false;
  }
  const std::string file = source_file_of(linked, *point);
  return file.empty() || file != source_file_of(linked, *start);
}

bool may_poll(const ptx::Module& linked, const ptx::Function& function) {
  const Hazards hazards(linked, function);
  const FlowGraph graph(function);
  return std::ranges::any_of(graph.blocks, [&](const FlowBlock& block) {
    return !hazards.is_safe(block) || hazards.polls(block);
  });
}

StandInBodies::StandInBodies(ptx::Module& module, const std::map<std::string, bool>& polls)
    : module_(module) {
  for (ptx::Function& function : module.functions) {
    const auto known = polls.find(function.name);
    if (known == polls.end() || function.has_body) continue;
    declarations_.emplace(function.name, function);
    function.has_body = true;
    if (known->second) function.body.emplace_back(ptx::Instruction{.mnemonic = "membar.gl"});
    function.body.emplace_back(ptx::Instruction{.mnemonic = "ret"});
  }
}

StandInBodies::~StandInBodies() {
  for (ptx::Function& function : module_.functions) {
    const auto declaration = declarations_.find(function.name);
    if (declaration != declarations_.end()) function = declaration->second;
  }
}

}  // namespace warpwise::passes
