#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/words.h"

namespace warpwise::cli {

/// Finds a program as a shell does, and then in the current folder. Throws an Error if there is
/// none, or if it cannot be executed.
std::string find_program(const std::string& name);

/// If the way that this program was linked keeps it from being simulated: the cause and the cure.
std::optional<std::string> linking_problem(const std::string& path, std::string_view shown_as);

/// Why a program that loads this library cannot be simulated, and the cure. Nothing if it can.
std::optional<std::string> library_problem(std::string_view program, std::string_view library);

/// The variables that give a program, and all that it starts, our runtime and the way to us.
Words simulation_environment(std::string_view link_address);

}  // namespace warpwise::cli
