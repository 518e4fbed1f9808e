#pragma once

#include <string>
#include <string_view>

#include "cli/signals.h"
#include "cli/words.h"

namespace warpwise::cli {

/// Returns the path of `source` built for `target`, such as "sm_90", with line information. It is
/// compiled only if the cache has no program built from the same inputs in the same way.
/// nvcc's messages go to standard error. Throws an Error if it fails, or Interrupted.
std::string cached_program(const std::string& source, const Words& flags, std::string_view target,
                           Signals& signals);

/// What `cached_program` gives nvcc, but for the output.
Words source_arguments(const std::string& source, const Words& flags, std::string_view target);

/// The files that nvcc reads, given those arguments. Empty if it cannot tell.
Words source_inputs(const Words& arguments);

/// The files after the colons of make rules, as `nvcc -M` prints them.
Words parse_prerequisites(std::string_view rules);

}  // namespace warpwise::cli
