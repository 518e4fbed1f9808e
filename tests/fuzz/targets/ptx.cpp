#include <ranges>
#include <vector>

#include "fuzz/printed_ptx.h"
#include "ptx/linker.h"

namespace warpwise::fuzz {

bool ptx_target(std::string_view input) {
  return accepts<Error>(kPtxOrigin, [&] {
    std::vector<ptx::Module> modules;
    for (const auto part : std::views::split(input, '\f')) {
      modules.push_back(ptx::parse({part.begin(), part.end()}, kPtxOrigin));
      require_stable_text(modules.back());
    }
    if (modules.size() > 1) require_stable_text(ptx::link(std::move(modules)));
  });
}

}  // namespace warpwise::fuzz
