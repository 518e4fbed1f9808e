#include "passes/reconverge/reconverge.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "passes/flow/loops.h"
#include "passes/flow/source_map.h"
#include "passes/fuse.h"
#include "passes/reconverge/apply_hint.h"
#include "passes/reconverge/hints.h"
#include "ptx/names.h"

namespace warpwise::passes {
namespace {

ptx::Function& definition_of(ptx::Module& module, const std::string& name) {
  const ptx::Function* function = module.find_function(name);
  if (function == nullptr || !function->has_body) {
    fail("{} has no function {} to reconverge in", module.origin, ptx::demangle(name));
  }
  return module.functions[static_cast<size_t>(function - module.functions.data())];
}

/// Where the hint for a start would go: before the loop that follows it, or before its branch.
Place place_of_start(const FlowGraph& graph, const SourceMap& source, uint32_t start) {
  const Graph successors = graph.successors();
  const LoopNest nest(successors);
  for (uint32_t index = 0; index < nest.loops.size(); ++index) {
    const Loop& loop = nest.loops[index];
    if (!nest.contains(index, start) && std::ranges::count(successors[start], loop.header()) > 0) {
      return source.first_ending(loop.blocks);
    }
  }
  return source.first_ending(std::array{start});
}

void limit_registers(ptx::Function& kernel, uint32_t registers) {
  if (registers == 0 || !kernel.is_kernel) return;
  std::erase_if(kernel.directives,
                [](const ptx::FunctionDirective& each) { return each.name == "maxnreg"; });
  kernel.directives.push_back({"maxnreg", {registers}});
}

/// Turns predictions that name blocks into hints, all at once, while the numbers still hold.
class TemporaryHints {
 public:
  struct Written {
    std::string name;
    Place start;
    Place point;
  };

  explicit TemporaryHints(ptx::Module& module) : module_(module) {}

  Written add(const Prediction& prediction) {
    Written written{text("${}", names_.size())};
    names_.push_back(written.name);
    FlowGraph& point = graph_with(prediction.point);
    FlowGraph& start = graph_with(prediction.start);
    written.point = SourceMap(module_, point).beginning_of(prediction.point.block);
    written.start = place_of_start(start, SourceMap(module_, start), prediction.start.block);

    std::vector<ptx::Statement>& begins = point.blocks[prediction.point.block].code;
    begins.emplace(begins.begin(),
                   ptx::declaration_of({ptx::Marker::Kind::kReconverge, 0, written.name}));
    FlowBlock& ends = start.blocks[prediction.start.block];
    const bool returns = ends.next == kNoNode && !ends.branch;
    ends.code.emplace(ends.code.end() - (returns ? 1 : 0),
                      ptx::declaration_of({ptx::Marker::Kind::kPredict, 0, written.name}));
    return written;
  }

  void write() {
    for (auto& [name, marked] : functions_) {
      definition_of(module_, name).body = marked.graph.to_body();
    }
  }

  void keep_changes_to(const std::string& function) {
    if (const auto marked = functions_.find(function); marked != functions_.end()) {
      marked->second.original.reset();
    }
  }

  void erase() {
    for (auto& [name, marked] : functions_) {
      if (marked.original) definition_of(module_, name).body = std::move(*marked.original);
    }
    // Inlining may have taken them anywhere.
    for (ptx::Function& function : module_.functions) {
      for (const std::string& name : names_) {
        HintName{ptx::Marker::Kind::kPredict, name}.remove_from(function.body);
        HintName{ptx::Marker::Kind::kReconverge, name}.remove_from(function.body);
      }
    }
  }

 private:
  struct Marked {
    FlowGraph graph;
    std::optional<std::vector<ptx::Statement>> original;  // Until a prediction changes it.
  };

  FlowGraph& graph_with(const BlockName& block) {
    auto marked = functions_.find(block.function);
    if (marked == functions_.end()) {
      const ptx::Function& original = definition_of(module_, block.function);
      ptx::Function pinned = original;
      pin_function(pinned, module_);
      marked = functions_.emplace(block.function, Marked{FlowGraph(pinned), original.body}).first;
    }
    if (block.block >= marked->second.graph.size()) {
      fail("{} has no block {} to reconverge at", ptx::demangle(block.function), block.block);
    }
    return marked->second.graph;
  }

  ptx::Module& module_;
  std::map<std::string, Marked> functions_;
  std::vector<std::string> names_;
};

}  // namespace

std::string_view name_of(Pattern pattern) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"loop merge", "iteration delay", "common call", "common code"});
  return kNames[static_cast<size_t>(pattern)];
}

std::string to_text(const Remark& remark) {
  return text("{} from {} at {}, threshold {}", name_of(remark.pattern), to_text(remark.start),
              remark.callee.empty() ? to_text(remark.point) : ptx::demangle(remark.callee),
              remark.threshold);
}

std::vector<Remark> reconverge(ptx::Module& module, std::span<const Prediction> predictions,
                               Steering steering) {
  TemporaryHints temporary(module);
  std::vector<TemporaryHints::Written> hints;
  for (const Prediction& prediction : predictions) {
    const ptx::Function& function = definition_of(module, prediction.start.function);
    if (!prediction.hint.empty() &&
        !HintName{ptx::Marker::Kind::kPredict, prediction.hint}.is_in(function.body)) {
      fail("{} has no WARPWISE_PREDICT({})", ptx::demangle(function.name), prediction.hint);
    }
    hints.push_back(prediction.hint.empty() ? temporary.add(prediction)
                                            : TemporaryHints::Written{prediction.hint});
  }
  temporary.write();

  std::vector<Remark> remarks;
  for (size_t index = 0; index < predictions.size(); ++index) {
    const Prediction& prediction = predictions[index];
    for (Remark& remark : apply_hint(module, prediction.start.function, hints[index].name,
                                     prediction.threshold, steering)) {
      if (remark.refusal.empty()) {
        temporary.keep_changes_to(prediction.start.function);
        limit_registers(definition_of(module, prediction.start.function), prediction.max_registers);
      }
      if (prediction.hint.empty()) {
        remark.start = hints[index].start;
        remark.point = hints[index].point;
      }
      remarks.push_back(std::move(remark));
    }
  }
  temporary.erase();
  return remarks;
}

}  // namespace warpwise::passes
