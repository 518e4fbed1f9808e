#pragma once

#include <span>
#include <string_view>

#include "passes/reconverge/reconverge.h"

namespace warpwise::cli {

/// One line on standard error for each prediction that was applied. `subject` says to what.
void say_remarks(std::string_view subject, std::span<const passes::Remark> remarks);

/// The note for a pass that works from hints and has found none.
void say_no_hints(std::string_view subject);

}  // namespace warpwise::cli
