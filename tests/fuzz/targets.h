#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

// Each target gives any bytes to a parser, and returns whether it accepted them. It throws a
// logic_error if the parser breaks a rule, and lets through any exception that is no refusal.

namespace warpwise::fuzz {

/// Modules parted by form feeds. Each, and what they link to, prints as text that reads the same.
bool ptx_target(std::string_view input);
/// Lowers each kernel of a module.
bool lower_target(std::string_view input);
/// Runs the passes on a module. What they write is PTX.
bool passes_target(std::string_view input);
/// A fat binary, a cubin or a host object.
bool binary_target(std::string_view input);
bool firmware_target(std::string_view input);
/// Compiled for a whole warp, it gives what its terms give for each pair of lanes.
bool expression_target(std::string_view input);
/// A GPU's description, with its memory specification. Written out, it reads the same.
bool description_target(std::string_view input);
bool matrix_target(std::string_view input);
bool graph_target(std::string_view input);
/// A .node file, and after a form feed its .ele file.
bool mesh_target(std::string_view input);

inline void require(bool holds, std::string_view rule, std::string_view evidence = "") {
  if (!holds) throw std::logic_error(std::string(rule).append("\n").append(evidence));
}

/// Whether `work` ends without a Refusal. The message of one must start with `place`.
template <typename Refusal, typename Work>
bool accepts(std::string_view place, Work work) try {
  work();
  return true;
} catch (const Refusal& refusal) {
  require(std::string_view(refusal.what()).starts_with(place), "a refusal names its place",
          refusal.what());
  return false;
}

}  // namespace warpwise::fuzz
