#pragma once

#include <span>
#include <string_view>

#include "embedded/registry.h"
#include "placer/options.h"
#include "placer/record.h"

// Both write a line if the settings ask for a log. They leave out one that would only repeat the
// kernel's last.

namespace warpwise::embedded {

void log_decision(const RegisteredKernel& kernel, const placer::Record& record,
                  std::span<const placer::Order> orders);
void log_left_alone(const RegisteredKernel& kernel, std::string_view reason);

}  // namespace warpwise::embedded
