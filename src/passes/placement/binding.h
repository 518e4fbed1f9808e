#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpwise::passes {

/// An allocation, or a variable.
struct Extent {
  uint64_t base = 0;
  uint64_t bytes = 0;

  bool operator==(const Extent&) const = default;
};

/// For each array of a kernel, in one launch. A parameter has none if it points to nothing that is
/// known. A variable has none if its address cannot be had, and the new code then keeps its own.
using Extents = std::vector<std::optional<Extent>>;

/// Ends the name of each parameter that staged code or a probe adds.
constexpr std::string_view kWordStem = "placer_word";

/// What a launch of staged code or of a probe needs, beyond the program's own arguments.
struct Binding {
  /// An object over linear memory, of unsigned texels that are read as they are.
  struct Texture {
    uint32_t word = 0;  // Takes the handle.
    Extent extent;
    uint32_t texel_bytes = 0;  // 1, 2, 4, 8 (two of 4) or 16 (four of 4).
  };

  /// To the start of a constant variable of the new module, in the launch's stream, just before it.
  struct Copy {
    std::string variable;
    Extent from;
  };

  std::vector<uint64_t> words;  // Each is one more .u64 parameter, after the program's.
  std::vector<Texture> textures;
  std::vector<Copy> copies;
};

}  // namespace warpwise::passes
