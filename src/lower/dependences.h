#pragma once

#include <cstdint>
#include <vector>

#include "lower/forms.h"

namespace warpwise::lower {

/// Which instructions of a block must stay after which. They are numbered by their places.
struct Dependences {
  struct Edge {
    uint32_t to;
    bool carries_data;  // So it waits for the result, and not only for its turn.
  };

  /// Takes `forms` through the block.
  Dependences(const std::vector<Instr>& code, Forms& forms);

  std::vector<std::vector<Edge>> after;
  std::vector<uint32_t> before;  // How many edges lead to each.
};

/// Puts the instruction at `order[i]` in place i.
void reorder(std::vector<Instr>& code, const std::vector<uint32_t>& order);

}  // namespace warpwise::lower
