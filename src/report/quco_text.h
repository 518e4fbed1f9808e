#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "quco/record.h"
#include "spec/gpu.h"

// The QuCo unit's choices in words, for the summary and the JSON report.

namespace warpwise::report {

std::string_view name_of(quco::Policy policy);
std::string_view name_of(quco::Transport transport);
std::string_view name_of(quco::QueueKind kind);
std::string_view name_of(quco::Bound bound);
std::string_view words_for(quco::Reason reason);

/// "user", "ptx" or "default".
std::string_view intensity_source(const quco::Request& request);

/// The same time as so many of the unit's cycles.
uint64_t as_sm_cycles(uint64_t unit_cycles, const spec::Gpu& gpu);

/// Rows for the summary: one launch's choices and their cost, and the firmware's cycles in all.
std::vector<std::string> quco_rows(const quco::Record& record, uint64_t total_cycles,
                                   const spec::Gpu& gpu);

}  // namespace warpwise::report
