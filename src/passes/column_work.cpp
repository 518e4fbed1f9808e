#include "passes/column_work.h"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "base/bits.h"
#include "passes/flow/calls.h"
#include "passes/flow/trip_count.h"
#include "ptx/call_graph.h"
#include "ptx/marker.h"

namespace warpwise::passes {
namespace {

constexpr double kUnknownTrips = 8;
/// Machine instructions for an exact division, square root or remainder.
constexpr double kExpandedInstructions = 10;

/// What one thread does.
struct Tally {
  double operations = 0;
  double instructions = 0;
  double shared_bytes = 0;
  double stored_bytes = 0;

  void add(const Tally& other, double times) {
    operations += times * other.operations;
    instructions += times * other.instructions;
    shared_bytes += times * other.shared_bytes;
    stored_bytes += times * other.stored_bytes;
  }
};

double bytes_moved(const ptx::Instruction& access) {
  double elements = 1;
  double bytes = 0;
  for (const std::string_view modifier : access.modifiers()) {
    if (modifier.size() == 2 && modifier[0] == 'v') elements = modifier[1] - '0';
    if (const std::optional<ptx::Type> type = ptx::type_named(modifier)) bytes = size_of(*type);
  }
  return elements * bytes;
}

double operations_in(const ptx::Instruction& instruction) {
  const std::string_view opcode = instruction.opcode();
  const std::vector<std::string_view> modifiers = instruction.modifiers();
  const auto type = modifiers.empty() ? std::nullopt : ptx::type_named(modifiers.back());
  if (!type || !is_float(*type) ||
      !instruction.is_any_of({"add", "sub", "mul", "fma", "mad", "div", "rcp", "sqrt", "rsqrt",
                              "min", "max", "ex2", "lg2", "sin", "cos", "tanh"})) {
    return 0;
  }
  const double values = modifiers.back().ends_with("x2") ? 2 : 1;
  return opcode == "fma" || opcode == "mad" ? 2 * values : values;
}

Tally tally_of(const ptx::Instruction& instruction) {
  // ptxas folds these into their neighbours.
  if (instruction.is_any_of({"mov", "cvta", "neg", "abs"}) || instruction.has("param")) return {};
  Tally tally{.operations = operations_in(instruction), .instructions = 1};
  if (instruction.is_any_of({"div", "rem", "sqrt", "rcp"}) && !instruction.has("approx")) {
    tally.instructions = kExpandedInstructions;
  }
  const bool is_private = instruction.has("local") || instruction.has("const");
  const bool is_shared = instruction.mnemonic.find(".shared") != std::string::npos;
  if (instruction.opcode() == "ld" && !is_private && !instruction.has("global")) {
    tally.shared_bytes = bytes_moved(instruction);
  }
  if (instruction.is_any_of({"st", "red", "atom"}) && !is_private && !is_shared) {
    tally.stored_bytes = bytes_moved(instruction);
  }
  return tally;
}

/// A loop over a tile.
struct ColumnLoop {
  Tally trip;
  double columns = 0;  // That the block covers in a trip.
  double warps = 0;
};

class FunctionWork {
 public:
  FunctionWork(const ptx::Module& module, const ptx::CallGraph& calls, uint32_t function,
               const std::vector<Tally>& callees)
      : graph_(*calls.functions()[function]),
        successors_(graph_.successors()),
        nest_(successors_),
        blocks_(graph_.size()) {
    for (uint32_t block = 0; block < graph_.size(); ++block) {
      blocks_[block].instructions = graph_.blocks[block].branch ? 1 : 0;
      for (const ptx::Statement& statement : graph_.blocks[block].code) {
        const auto* instruction = std::get_if<ptx::Instruction>(&statement);
        if (instruction != nullptr) blocks_[block].add(tally_of(*instruction), 1);
        const ptx::Function* callee = callee_of(statement, module);
        if (callee == nullptr || !callee->has_body || callee->is_kernel) continue;
        blocks_[block].add(callees[calls.index_of(*callee)], 1);
      }
    }
  }

  Tally whole() const {
    Tally total;
    for (uint32_t block = 0; block < graph_.size(); ++block) {
      total.add(blocks_[block], times_in(kNoNode, block));
    }
    return total;
  }

  void find_widest(ColumnLoop& widest) const {
    for (uint32_t loop = 0; loop < nest_.loops.size(); ++loop) {
      ColumnLoop found = marked_in(loop);
      if (found.columns == 0 || found.columns < widest.columns) continue;
      for (const uint32_t block : nest_.loops[loop].blocks) {
        found.trip.add(blocks_[block], times_in(loop, block));
      }
      // Of two as wide, the other has the checks for a tile's edge.
      if (found.columns > widest.columns || found.trip.instructions < widest.trip.instructions) {
        widest = found;
      }
    }
  }

 private:
  /// Unrolling copies the marker.
  ColumnLoop marked_in(uint32_t loop) const {
    ColumnLoop found;
    for (const uint32_t block : nest_.loops[loop].blocks) {
      if (nest_.innermost[block] != loop) continue;
      for (const ptx::Statement& statement : graph_.blocks[block].code) {
        const std::optional<ptx::Marker> marker = ptx::marker_in(statement);
        if (!marker || marker->kind != ptx::Marker::Kind::kColumns) continue;
        uint32_t warps = 1;
        std::from_chars(marker->name.data(), marker->name.data() + marker->name.size(), warps);
        found.columns += marker->threshold;
        found.warps = warps;
      }
    }
    return found;
  }

  /// How often a block runs in one trip of `outer`, or in one call.
  double times_in(uint32_t outer, uint32_t block) const {
    double times = 1;
    for (uint32_t loop = nest_.innermost[block]; loop != outer; loop = nest_.loops[loop].parent) {
      const Loop& inner = nest_.loops[loop];
      const std::optional<uint64_t> trips = constant_trips(graph_, inner);
      times *= share_of_trips(loop, block) * (trips ? static_cast<double>(*trips) : kUnknownTrips);
      block = inner.header();
    }
    return outer == kNoNode ? times : times * share_of_trips(outer, block);
  }

  double share_of_trips(uint32_t loop, uint32_t block) const {
    return is_on_every_trip(successors_, nest_.loops[loop], block) ? 1 : 0.5;
  }

  FlowGraph graph_;
  Graph successors_;
  LoopNest nest_;
  std::vector<Tally> blocks_;
};

}  // namespace

std::optional<quco::Work> work_per_column(const ptx::Module& module, const ptx::Function& kernel) {
  const ptx::CallGraph calls(module, kernel);
  std::vector<Tally> wholes(calls.functions().size());
  ColumnLoop widest;
  const std::vector<BlockList> components = strong_components(calls.callees());
  for (const uint32_t function : std::views::reverse(components) | std::views::join) {
    const FunctionWork work(module, calls, function, wholes);
    if (function != 0) wholes[function] = work.whole();
    work.find_widest(widest);
  }
  if (widest.columns == 0) return std::nullopt;

  constexpr double kMost = 1e12;
  const auto of_block = [&](double of_warp) {
    return static_cast<float>(std::min(of_warp * widest.warps / widest.columns, kMost));
  };
  const Tally& trip = widest.trip;
  return quco::Work{of_block(trip.operations * kWarpSize), of_block(trip.instructions),
                    of_block(trip.shared_bytes * kWarpSize),
                    of_block(trip.stored_bytes * kWarpSize)};
}

}  // namespace warpwise::passes
