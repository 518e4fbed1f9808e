#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpwise::device {

enum class Cause : uint8_t {
  kUncoalesced,
  kBankConflicts,
  kDivergence,
  kOccupancy,
  kContention,
  kLatency,
  kPartialWave,
};

struct CauseNames {
  std::string_view key;
  std::string_view words;
};

constexpr CauseNames names_of(Cause cause) {
  constexpr std::array<CauseNames, 7> kNames = {{{"uncoalesced", "uncoalesced access"},
                                                 {"bank-conflicts", "bank conflicts"},
                                                 {"divergence", "divergence"},
                                                 {"occupancy", "low occupancy"},
                                                 {"contention", "contention"},
                                                 {"latency", "exposed latency"},
                                                 {"partial-wave", "partial wave"}}};
  return kNames[static_cast<size_t>(cause)];
}

/// One thing that slows a launch.
struct Tip {
  Cause cause = Cause::kUncoalesced;
  std::string file;  // As the PTX names it. Without line information, empty, and the line is 0.
  uint32_t line = 0;
  std::string evidence;
  std::string cure;
  std::string technique;  // One of warpwise's that may apply, or empty.
  uint64_t cycles_without = 0;
};

struct AdviceRecord {
  std::vector<Tip> tips;  // The best first.
  std::string note;       // What limits them, if anything.
  bool tried = true;      // False if it has suspects, and cannot be replayed.
  uint64_t trials = 0;
};

}  // namespace warpwise::device
