#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "passes/reconverge/reconverge.h"
#include "ptx/ast.h"

namespace warpwise::passes {

/// Returns a remark for each hint that it applied. Throws an Error if it refuses one, or one that
/// lists the passes if `name` is not a pass.
std::vector<Remark> run_pass(std::string_view name, ptx::Module& module);

/// Whether the pass changes only code that has hints.
bool works_from_hints(std::string_view name);

/// For predictions that the user asked for: throws an Error with every refusal, if there is any.
std::vector<Remark> reconverge_or_fail(ptx::Module& module, std::span<const Prediction> predictions,
                                       Steering steering);

std::vector<std::string_view> pass_names();

}  // namespace warpwise::passes
