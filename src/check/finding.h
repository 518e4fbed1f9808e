#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/dim3.h"

namespace warpwise::check {

enum class Kind : uint8_t {
  kOutOfBounds,
  kUseAfterFree,
  kMisaligned,
  kUninitialised,
  kSharedRace,
  kGlobalRace,
  kBarrier,
  kUnwaitedCopy,
};

constexpr std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 8> kNames = {
      "out-of-bounds", "use-after-free", "misaligned-address", "uninitialized-read",
      "shared-race",   "global-race",    "barrier-misuse",     "unwaited-copy"};
  return kNames[static_cast<size_t>(kind)];
}

/// One thread at one line.
struct Site {
  std::string path;  // Empty, and the line 0, without line information.
  uint32_t line = 0;
  uint32_t ptx_line = 0;
  Dim3 thread;
  Dim3 block;
};

/// Where an access lies, from the start of the allocation or variable that is nearest.
struct Spot {
  std::string space;
  std::string name;  // "allocation 2 (cudaMalloc)", or a variable's.
  uint64_t bytes = 0;
  int64_t offset = 0;
};

/// The first time that a launch made one mistake at one place.
struct Finding {
  Kind kind = Kind::kOutOfBounds;
  Site site;
  std::optional<Site> other;  // The second access of a race, or the use of an undefined value.
  std::optional<Spot> spot;
  std::string message;
  uint64_t count = 1;
};

}  // namespace warpwise::check
