#include "lower/refusals.h"

#include <array>

#include "base/error.h"

namespace warpwise::lower {
namespace {

struct Refusal {
  std::string_view prefix;  // Of the mnemonic.
  std::string_view reason;
};

constexpr std::string_view kForLaterGpus = "which is for compute capability 10.0 and later";

constexpr auto kRefusals = std::to_array<Refusal>({
    {"clusterlaunchcontrol.", kForLaterGpus},
    {"multimem.", "which needs the address of a multicast object, and no simulated GPU has those"},
    {"st.bulk", kForLaterGpus},
    {"tcgen05.", kForLaterGpus},
});

}  // namespace

std::string describe_refused(const ptx::Instruction& instruction) {
  std::string named = text("instruction '{}'", instruction.mnemonic);
  for (const auto& [prefix, reason] : kRefusals) {
    if (instruction.mnemonic.starts_with(prefix)) return text("{}, {}", named, reason);
  }
  return named;
}

}  // namespace warpwise::lower
