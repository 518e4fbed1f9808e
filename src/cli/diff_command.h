#pragma once

#include <optional>
#include <string>

namespace warpwise::cli {

/// Returns the exit status. `fail_above` is as it was typed, such as "3%".
int diff_command(const std::string& old_path, const std::string& new_path,
                 const std::optional<std::string>& fail_above);

}  // namespace warpwise::cli
