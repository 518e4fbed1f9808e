#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "exec/stress/line_bytes.h"

namespace warpwise::exec::stress {

/// Memory's *version* is the number of writes that have changed it.
using Version = uint64_t;

constexpr unsigned kWordsPerLine = kLineBytes / 4;
using WordVersions = std::array<Version, kWordsPerLine>;

/// What the launch's writes replaced, so that a load can read memory as it was.
///
/// It is always right to forget: that only makes a write visible sooner.
class History {
 public:
  struct Undo {
    Version version;  // The one that the write made.
    ByteMask mask;
    Line before;
  };

  struct Past {
    uint64_t salt = 0;         // Stands for the address, which may depend on the host.
    std::vector<Undo> writes;  // Oldest first.

    /// Turns the line as it is into the line with each word as it was at its version.
    void rewind(Line& line, const WordVersions& versions) const;
  };

  Version now() const { return now_; }
  /// Null if the line has not changed.
  const Past* find(uint64_t line_address) const;
  void record(uint64_t line_address, ByteMask mask, const Line& before);
  void forget() { lines_.clear(); }

 private:
  Version now_ = 0;
  std::unordered_map<uint64_t, Past> lines_;
};

}  // namespace warpwise::exec::stress
