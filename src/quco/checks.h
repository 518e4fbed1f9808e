#pragma once

#include <optional>
#include <string>

#include "warpwise/quco/interface.h"

namespace warpwise::quco {

/// Why no firmware should see the request, if none should.
std::optional<std::string> problem_with(const Request& request);

/// Why a kernel could not safely run with that answer to a valid request, if it could not.
std::optional<std::string> problem_with(const Configuration& configuration, const Request& request,
                                        const Table& table);

}  // namespace warpwise::quco
