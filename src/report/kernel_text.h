#pragma once

#include <cstddef>
#include <string>

#include "report/kernel_totals.h"
#include "spec/gpu.h"

namespace warpwise::report {

/// The summary's section on one kernel. Names and source lines are cut to fit `columns`.
std::string kernel_text(const KernelTotals& kernel, const spec::Gpu& gpu, size_t columns);

}  // namespace warpwise::report
