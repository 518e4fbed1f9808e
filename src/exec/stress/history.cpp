#include "exec/stress/history.h"

#include <ranges>

namespace warpwise::exec::stress {
namespace {

// Together they keep the history under 100 MB.
constexpr size_t kMaxLines = 1 << 16;
constexpr size_t kMaxWritesOfALine = 8;

}  // namespace

void History::Past::rewind(Line& line, const WordVersions& versions) const {
  for (const Undo& write : std::views::reverse(writes)) {
    ByteMask unseen = 0;
    for (unsigned word = 0; word < kWordsPerLine; ++word) {
      if (versions[word] < write.version) unseen |= byte_run(4 * word, 4);
    }
    if (unseen == 0) return;
    copy_masked(line.data(), write.before.data(), write.mask & unseen);
  }
}

const History::Past* History::find(uint64_t line_address) const {
  const auto found = lines_.find(line_address);
  return found == lines_.end() ? nullptr : &found->second;
}

void History::record(uint64_t line_address, ByteMask mask, const Line& before) {
  if (lines_.size() == kMaxLines) forget();
  Past& past = lines_[line_address];
  std::vector<Undo>& writes = past.writes;
  ++now_;
  if (writes.empty()) past.salt = mix_bits(now_);
  if (writes.size() == kMaxWritesOfALine) {
    // The two oldest become one, so the line's first contents stay within reach.
    copy_masked(writes[0].before.data(), writes[1].before.data(), writes[1].mask & ~writes[0].mask);
    writes[0].mask |= writes[1].mask;
    writes.erase(writes.begin() + 1);
  }
  writes.push_back({now_, mask, before});
}

}  // namespace warpwise::exec::stress
