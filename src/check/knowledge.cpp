#include "check/knowledge.h"

#include <algorithm>

namespace warpwise::check {
namespace {

constexpr size_t kMaxNodes = 1 << 23;
constexpr size_t kLongestSearch = 512;

}  // namespace

void Knowledge::clear() {
  if (nodes_.size() == kEverything + 1) return;
  nodes_.assign(kEverything + 1, {});
  nodes_[kEverything] = {.cover = {0, ~0U, kAllLanes, ~0U}, .newest = ~0U};
  answers_ = {};
}

Knowledge::Set Knowledge::add(const Node& node) {
  if (nodes_.size() == kMaxNodes) return kEverything;
  nodes_.push_back(node);
  return static_cast<Set>(nodes_.size() - 1);
}

Knowledge::Set Knowledge::with(Set set, const Cover& cover) {
  return add({cover, set, kNothing, std::max(cover.until, nodes_[set].newest)});
}

// A thread that polls learns the same thing again and again.
Knowledge::Set Knowledge::join_distinct(Set first, Set second) {
  const Set older = std::min(first, second);
  const Set newer = std::max(first, second);
  if (nodes_[newer].left == older || nodes_[newer].right == older) return newer;
  if (nodes_.back().left == older && nodes_.back().right == newer) {
    return static_cast<Set>(nodes_.size() - 1);
  }
  return add({{}, older, newer, std::max(nodes_[older].newest, nodes_[newer].newest)});
}

bool Knowledge::includes(Set set, uint32_t warp, unsigned lane, Segment segment) {
  if (nodes_[set].newest <= segment) return false;
  Answer& answer = answers_[(set * 61 + warp) % answers_.size()];
  if (answer.set == set && answer.warp == warp && (answer.lanes & lane_bit(lane)) != 0 &&
      segment < answer.until) {
    return true;
  }
  ++visit_;
  queue_.assign(1, set);
  for (size_t next = 0; next < queue_.size(); ++next) {
    const Node& node = nodes_[queue_[next]];
    const Cover& cover = node.cover;
    const bool covers = warp - cover.first_warp < cover.warps &&
                        (cover.lanes & lane_bit(lane)) != 0 && segment < cover.until;
    if (covers || next == kLongestSearch) {
      answer = {set, warp, covers ? cover.lanes : kAllLanes, covers ? cover.until : segment + 1};
      return true;
    }
    for (const Set below : {node.right, node.left}) {
      if (nodes_[below].newest <= segment || nodes_[below].visit == visit_) continue;
      nodes_[below].visit = visit_;
      queue_.push_back(below);
    }
  }
  return false;
}

}  // namespace warpwise::check
