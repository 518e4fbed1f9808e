#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "passes/reconverge/reconverge.h"
#include "ptx/ast.h"

namespace warpwise::passes {

/// Both as fingerprint.h gives them.
struct FunctionPrint {
  std::string function;
  std::string fingerprint;

  bool operator==(const FunctionPrint&) const = default;
};

/// Both as for `--place`.
struct ArrayMove {
  std::string array;
  std::string memory;

  bool operator==(const ArrayMove&) const = default;
};

/// What to do to one kernel. Each technique has a member here, and a key in the text.
struct PlanEntry {
  std::string kernel;  // For the reader: "walk(float*, int)".
  std::string target;  // Of the PTX that was simulated: "sm_90".
  /// The name of the kernel's source file, without its folder, if known. It tells apart static
  /// kernels of one name.
  std::string file;
  /// The kernel, and then what it calls. They are apart because separate compilation sees them so.
  std::vector<FunctionPrint> code;
  std::vector<Prediction> reconverge;  // With stable names.

  // Only for the reader.
  std::vector<std::string> changes;  // "loop merge from walk.cu:10 at walk.cu:12, threshold 24"
  double speedup = 0;                // Simulated. 0 if unknown.

  std::vector<ArrayMove> placement;  // Of the code as `reconverge` leaves it.
  /// Of `code`, the functions that other files can call and that are known not to poll.
  std::vector<std::string> never_poll;

  bool operator==(const PlanEntry&) const = default;
};

bool same_kernel(const PlanEntry& one, const PlanEntry& other);
bool same_changes(const PlanEntry& one, const PlanEntry& other);

/// What simulation chose, to be built into a program for real GPUs.
struct Plan {
  std::vector<PlanEntry> entries;

  bool moves_arrays() const;
  bool operator==(const Plan&) const = default;
};

/// `module` is as it was before the predictions were applied, linked and fused or not. It leaves
/// `changes` and `speedup` to the caller.
PlanEntry make_plan_entry(const ptx::Module& module, const ptx::Function& kernel,
                          std::string readable_name, std::span<const Prediction> predictions);

/// JSON, of the oldest schema that can hold it.
std::string to_text(const Plan& plan);

constexpr size_t kMaxPlanBytes = size_t{16} << 20;

/// Throws an Error that begins with `origin`, and says where the text is wrong.
Plan parse_plan(std::string_view json, std::string_view origin);

/// The part of a plan that concerns one module.
struct PlanMatch {
  std::vector<Prediction> predictions;  // With the module's names, each once: for reconverge().
  std::vector<size_t> entries;          // Those whose kernel is here, whether they fit or not.
  std::vector<std::string> warnings;
  std::map<std::string, std::vector<ArrayMove>> placements;  // By the module's names of kernels.
  std::map<std::string, bool> polls_elsewhere;               // For StandInBodies.
};

/// Throws an Error that names the kernel if its code has changed. If the plan was made for another
/// target, different code is only a warning, and the kernel is left alone.
PlanMatch match_plan(const Plan& plan, const ptx::Module& module);

/// Whether the module defines a function by a name that the plan would change or check.
bool may_concern(const Plan& plan, const ptx::Module& module);

/// "sm_90"
std::string target_of(const ptx::Module& module);

}  // namespace warpwise::passes
