#include "passes/reconverge/hints.h"

#include <algorithm>
#include <iterator>
#include <ranges>

#include "passes/reconverge/reconverge.h"

namespace warpwise::passes {

bool HintName::matches(const ptx::Statement& statement) const {
  const std::optional<ptx::Marker> marker = ptx::marker_in(statement);
  return marker && marker->kind == kind && marker->name == name;
}

bool HintName::is_in(const std::vector<ptx::Statement>& code) const {
  return std::ranges::any_of(code, [&](const ptx::Statement& each) { return matches(each); });
}

void HintName::remove_from(std::vector<ptx::Statement>& code) const {
  std::erase_if(code, [&](const ptx::Statement& each) { return matches(each); });
}

std::vector<FoundHint> find_hints(const FlowGraph& graph, const HintName& hint) {
  const std::vector<uint32_t> dominators = immediate_dominators(graph.successors());
  std::vector<FoundHint> found;
  for (const uint32_t block : graph.order) {
    const std::vector<ptx::Statement>& code = graph.blocks[block].code;
    for (size_t index = 0; index < code.size() && dominators[block] != kNoNode; ++index) {
      if (!hint.matches(code[index])) continue;
      found.push_back(
          {block, index, ptx::marker_in(code[index]).value_or(ptx::Marker{}).threshold});
    }
  }
  return found;
}

std::vector<uint32_t> isolate_hints(FlowGraph& graph, const HintName& hint) {
  const std::vector<FoundHint> found = find_hints(graph, hint);
  std::vector<uint32_t> blocks;
  for (const FoundHint& each : std::views::reverse(found)) {
    blocks.insert(blocks.begin(), graph.isolate(each.block, each.index));
  }
  return blocks;
}

std::vector<Prediction> hints_in(const ptx::Function& function) {
  std::vector<Prediction> predictions;
  for (const ptx::Statement& statement : function.body) {
    const std::optional<ptx::Marker> marker = ptx::marker_in(statement);
    if (!marker || marker->kind != ptx::Marker::Kind::kPredict ||
        std::ranges::count(predictions, marker->name, &Prediction::hint) > 0) {
      continue;
    }
    predictions.push_back({.start = {function.name}, .hint = marker->name});
  }
  return predictions;
}

std::vector<Prediction> hinted_predictions(const ptx::Module& module) {
  std::vector<Prediction> predictions;
  for (const ptx::Function& function : module.functions) {
    std::ranges::move(hints_in(function), std::back_inserter(predictions));
  }
  return predictions;
}

}  // namespace warpwise::passes
