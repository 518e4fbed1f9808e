#include "passes/placement/arrays.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "base/bits.h"
#include "base/error.h"
#include "passes/flow/source_map.h"
#include "passes/placement/analysis/block_work.h"
#include "passes/placement/analysis/dependence.h"
#include "passes/placement/analysis/obstacles.h"
#include "passes/placement/analysis/patterns.h"
#include "passes/placement/analysis/variable_writes.h"
#include "passes/placement/analysis/whole_kernel.h"
#include "ptx/names.h"

namespace warpwise::passes {
namespace analysis {
namespace {

using spec::Route;

constexpr uint32_t kMaxMovableBytes = 16;

Route route_as_written(const ptx::Instruction& instruction) {
  if (instruction.has("const")) return Route::kConstant;
  if (instruction.has("nc") || instruction.opcode() == "ldu") return Route::kReadOnly;
  return instruction.has("cg") && instruction.opcode() == "ld" ? Route::kBypass : Route::kGlobal;
}

bool is_movable(const Step& step, const MemoryUse& use) {
  return use.plain && !use.writes && !use.strong && use.bytes <= kMaxMovableBytes &&
         step.type != ptx::Type::kB128 && step.instruction->operands.size() == 2 &&
         (vector_width_of(*step.instruction) > 1) ==
             (step.instruction->operands[0].kind == ptx::Operand::Kind::kVector);
}

uint32_t static_shared_bytes(const KernelArrays& kernel) {
  uint64_t bytes = 0;
  const auto add = [&](const ptx::Variable& variable) {
    if (variable.space != ptx::Space::kShared) return;
    bytes = divide_up(bytes, variable.alignment()) * variable.alignment() + variable.size();
  };
  std::ranges::for_each(kernel.module.variables, add);
  for (const ptx::Statement& declaration : kernel.graph.declarations) {
    if (const auto* variable = std::get_if<ptx::Variable>(&declaration)) add(*variable);
  }
  return static_cast<uint32_t>(std::min<uint64_t>(bytes, UINT32_MAX));
}

/// Fills in the arrays, sites and work of a kernel that has its module and graph.
class ArrayFinder {
 public:
  ArrayFinder(const ptx::Module& program, KernelArrays& found)
      : program_(program),
        found_(found),
        source_(found.module, found.graph),
        kernel_(found.module, found.graph) {}

  void run() && {
    for (const Step& step : kernel_.steps) refuse(step, obstacle_in_code(step, kernel_, program_));
    origins_ = find_origins(kernel_, found_.graph.parameters);
    reaches_ = find_reaches(kernel_, origins_, found_.kernel());
    const std::vector<bool> steering = find_steering(kernel_, reaches_);
    const Roots swapped = find_swapped(kernel_, reaches_);
    add_arrays();
    for (const Step& step : kernel_.steps) {
      const uint32_t index = kernel_.index_of(step);
      refuse(step, obstacle_in_access(step, reaches_[index], origins_, swapped, steering[index]));
      if (step.use) note_access(step, *step.use, steering[index]);
      if (steering[index]) note_scalars(step);
    }
    add_sites();
    choose_routes();
    found_.work = estimate_work(kernel_, reaches_, found_.graph.size());
  }

 private:
  Place place_of(const Step& step) const {
    if (step.is_branch()) return {.line = step.instruction->position.line};
    return source_.of(step.block, step.statement);
  }

  void refuse(const Step& step, const std::string& reason) const {
    if (!reason.empty()) throw Refusal{text("at {}, {}", to_text(place_of(step)), reason)};
  }

  /// Parameters in their order, then variables in the module's.
  void add_arrays() {
    std::vector<uint32_t> roots;
    for (uint32_t root = kFixedRoots; root < origins_.roots.size(); ++root) {
      const auto has_root = [&](const Reach& reach) {
        return std::ranges::binary_search(reach.roots, root);
      };
      if (origins_.roots[root].variable != nullptr || std::ranges::any_of(reaches_, has_root)) {
        roots.push_back(root);
      }
    }
    std::ranges::sort(roots, {}, [&](uint32_t index) {
      const Root& root = origins_.roots[index];
      const ptrdiff_t variable =
          root.variable ? root.variable - found_.module.variables.data() : -1;
      return std::tuple(variable, root.parameter, root.offset);
    });
    array_of_.resize(origins_.roots.size());
    for (const uint32_t root : roots) {
      array_of_[root] = static_cast<uint32_t>(found_.arrays.size());
      const Array& array = found_.arrays.emplace_back(array_from(origins_.roots[root]));
      if (array.route == Route::kConstant && origins_.escaped[root]) {
        throw Refusal{text("it stores the address of the constant variable {}", array.name)};
      }
    }
  }

  Array array_from(const Root& root) const {
    if (root.variable == nullptr) {
      const bool is_member = found_.parameter_bytes[root.parameter] > sizeof(uint64_t);
      return {.name = is_member ? text("arg{}+{}", root.parameter, root.offset)
                                : text("arg{}", root.parameter),
              .parameter = root.parameter,
              .offset = root.offset};
    }
    return {.name = ptx::demangle(root.variable->name),
            .variable = root.variable->name,
            .route = root.variable->space == ptx::Space::kConst ? Route::kConstant : Route::kGlobal,
            .never_written = !module_may_write(program_, *root.variable)};
  }

  void note_access(const Step& step, const MemoryUse& use, bool steers) {
    const Reach& reach = reaches_[kernel_.index_of(step)];
    for (const uint32_t root : reach.roots) {
      Array& array = found_.arrays[array_of_[root]];
      array.written |= use.writes;
      array.never_written &= !use.writes;
      array.steers |= steers;
      array.polled |= steers && (!use.plain || use.strong || step.instruction->has("cg"));
      const auto pin = [&](std::string_view why) {
        if (!array.pinned.empty()) return;
        array.pinned =
            text("at {}, {} {}", to_text(place_of(step)), step.instruction->mnemonic, why);
      };
      if (reach.has_far_offset) pin("adds a 64-bit offset from memory, which might lead out of it");
      if (!reach.is_one_array()) pin("may reach it or other memory");
      if (use.strong) pin("expects it to change");
      if (array.route == Route::kConstant && use.space != ptx::Space::kConst) {
        pin("reaches it by a generic address");
      }
    }
  }

  /// A step that takes a parameter's address may lead to any of it.
  void note_scalars(const Step& step) {
    const std::vector<ptx::Variable>& parameters = found_.graph.parameters;
    for (const uint32_t node : step.reads) {
      const auto named =
          std::ranges::find(parameters, kernel_.nodes[node].name, &ptx::Variable::name);
      if (named == parameters.end()) continue;
      const uint64_t size = named->size();
      const bool loads = step.use && step.address == node;
      const uint64_t offset = loads ? std::min(step.instruction->operands[1].value, size) : 0;
      const uint64_t bytes = loads ? std::min<uint64_t>(step.use->bytes, size - offset) : size;
      found_.steering_scalars.push_back({static_cast<uint32_t>(named - parameters.begin()),
                                         static_cast<uint32_t>(offset),
                                         static_cast<uint32_t>(bytes)});
    }
  }

  void add_sites() {
    const std::vector<AccessPattern> patterns = find_patterns(kernel_, found_.graph, reaches_);
    const std::vector<uint32_t> depths = find_depths(kernel_, reaches_, true);
    const std::vector<uint32_t> free_depths = find_depths(kernel_, reaches_, false);
    for (uint32_t block = 0; block < found_.graph.size(); ++block) {
      for (const Step& step : kernel_.of_block(block)) {
        const uint32_t index = kernel_.index_of(step);
        if (!step.use || !reaches_[index].is_one_array()) continue;
        const uint32_t number = array_of_[reaches_[index].roots.front()];
        Array& array = found_.arrays[number];
        array.pattern = std::max(array.pattern, patterns[index]);
        const bool is_constant = array.route == Route::kConstant;
        found_.sites.push_back(
            {.array = number,
             .block = block,
             .statement = step.statement,
             .bytes = step.use->bytes,
             .writes = step.use->writes,
             .movable = is_movable(step, *step.use) &&
                        is_constant == (step.use->space == ptx::Space::kConst),
             .route = is_constant ? Route::kConstant : route_as_written(*step.instruction),
             .pattern = patterns[index],
             .depth = depths[index],
             .free_depth = free_depths[index],
             .place = place_of(step)});
      }
    }
  }

  void choose_routes() {
    std::vector<std::array<uint32_t, spec::kRouteNames.size()>> loads(found_.arrays.size());
    for (const Site& site : found_.sites) {
      if (site.movable) ++loads[site.array][static_cast<size_t>(site.route)];
    }
    for (size_t index = 0; index < loads.size(); ++index) {
      const auto most = std::ranges::max_element(loads[index]);
      if (*most > 0) found_.arrays[index].route = static_cast<Route>(most - loads[index].begin());
    }
  }

  const ptx::Module& program_;
  KernelArrays& found_;
  SourceMap source_;
  KernelSteps kernel_;
  Origins origins_;
  std::vector<Reach> reaches_;      // For each step.
  std::vector<uint32_t> array_of_;  // For each root.
};

}  // namespace
}  // namespace analysis

std::string_view name_of(AccessPattern pattern) {
  constexpr auto kNames = std::to_array<std::string_view>({"uniform", "affine", "irregular"});
  return kNames[static_cast<size_t>(pattern)];
}

const ptx::Function& KernelArrays::kernel() const { return module.functions.back(); }

KernelArrays find_arrays(const ptx::Module& module, const ptx::Function& kernel) {
  ptx::Module alone = analysis::whole_kernel(module, kernel);
  FlowGraph graph(alone.functions.back());
  KernelArrays found{.module = std::move(alone), .graph = std::move(graph)};
  if (std::string reason = analysis::obstacle_in_declarations(found.module); !reason.empty()) {
    throw Refusal{std::move(reason)};
  }
  found.static_shared_bytes = analysis::static_shared_bytes(found);
  for (const ptx::Variable& parameter : kernel.parameters) {
    found.parameter_bytes.push_back(static_cast<uint32_t>(parameter.size()));
  }
  analysis::ArrayFinder(module, found).run();
  return found;
}

}  // namespace warpwise::passes
