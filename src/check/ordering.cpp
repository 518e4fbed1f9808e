#include "check/ordering.h"

#include <utility>

#include "base/error.h"

namespace warpwise::check {

void Ordering::start(BlockClock& block, uint32_t first_warp, uint32_t warps,
                     const BlockClock* first, bool alone) {
  if (alone && !mbarriers_.empty()) mbarriers_ = {};
  // Nothing that earlier blocks knew can reach this one.
  if (alone && !fenced_for_device_) {
    graph_.clear();
    if (fenced_) flags_ = {};
    offer_ = {};
    fenced_ = false;
  }
  block.first_warp = first_warp;
  block.started = block.synced = now();
  block.arrivals = {};
  block.cluster = first != nullptr ? first->cluster : std::make_shared<std::array<View, 2>>();
  block.warps.resize(warps);
  for (WarpClock& warp : block.warps) {
    warp.block = &block;
    warp.id = first_warp++;
    warp.segment = warp.met = warp.last_group = warp.apart = warp.odd_in_cluster = 0;
    warp.common = {};
    warp.pending.clear();
    warp.copies = Knowledge::kNothing;
  }
}

Segment Ordering::add_segment(uint32_t warp) {
  if (now() == kAsyncWarp - 1 || warp >= kAsyncWarp) {
    fail("the launch is too long to check: it has over {} warps or synchronisations", now());
  }
  segments_.push_back({warp});
  return now() - 1;
}

bool Ordering::has_ended(Segment segment, unsigned other, const WarpClock& warp, unsigned lane) {
  const Segment awaited = segments_[segment].awaited;
  return (awaited != 0 && precedes(awaited, other, warp, lane)) ||
         graph_.includes(warp.view(lane).known, kAsyncWarp | segment, other, segment);
}

View Ordering::join(const View& first, const View& second) {
  return {graph_.join(first.known, second.known), graph_.join(first.for_block, second.for_block),
          graph_.join(first.for_device, second.for_device)};
}

View Ordering::gather(const WarpClock& warp, LaneMask lanes) {
  View all = (lanes & ~warp.apart) != 0 ? warp.common : View{};
  View last;
  for (const unsigned lane : SetBits(lanes & warp.apart)) {
    if (warp.own[lane] != last) all = join(all, last = warp.own[lane]);
  }
  return all;
}

View Ordering::snapshot(WarpClock& warp, LaneMask lanes) {
  const BlockClock& block = *warp.block;
  View view = gather(warp, lanes);
  const auto add = [&](const Cover& cover) { view.known = graph_.with(view.known, cover); };
  if (block.synced > block.started) {
    add({block.first_warp, static_cast<uint32_t>(block.warps.size()), kAllLanes, block.synced});
  }
  if (lanes != kAllLanes && warp.met > block.synced) add({warp.id, 1, kAllLanes, warp.met});
  add({warp.id, 1, lanes, now()});
  warp.segment = 0;
  return view;
}

void Ordering::assign(WarpClock& warp, LaneMask lanes, const View& view) {
  if (lanes == kAllLanes) {
    warp.common = view;
    warp.apart = 0;
    return;
  }
  for (const unsigned lane : SetBits(lanes)) warp.own[lane] = view;
  warp.apart |= lanes;
}

void Ordering::learn(WarpClock& warp, LaneMask lanes, const View& view) {
  if (view == View{}) return;
  warp.last_group = 0;
  if ((lanes & warp.apart) == 0) return assign(warp, lanes, join(warp.common, view));
  View before = warp.view(lowest_bit(lanes));
  View after = join(before, view);
  for (const unsigned lane : SetBits(lanes)) {
    if (warp.view(lane) != before) after = join(before = warp.view(lane), view);
    assign(warp, lane_bit(lane), after);
  }
}

void Ordering::meet(WarpClock& warp, LaneMask lanes, bool whole) {
  if (whole) {
    if (warp.apart != 0) assign(warp, kAllLanes, gather(warp, kAllLanes));
    warp.met = now();
    warp.segment = 0;
    warp.last_group = kAllLanes;
  } else if ((lanes & ~warp.last_group) != 0 && count_bits(lanes) > 1) {
    View view = gather(warp, lanes);
    view.known = graph_.with(view.known, {warp.id, 1, lanes, now()});
    assign(warp, lanes, view);
    warp.segment = 0;
    warp.last_group = lanes;
  }
}

void Ordering::arrive(WarpClock& warp, uint32_t barrier) {
  View& arrivals = warp.block->arrivals[barrier];
  arrivals = join(arrivals, snapshot(warp, kAllLanes));
}

void Ordering::open(BlockClock& block, uint32_t barrier, exec::WarpMask waiting, bool whole) {
  View all = std::exchange(block.arrivals[barrier], {});
  if (!whole) return meet_warps(block, waiting, all);
  View last;
  for (const WarpClock& warp : block.warps) {
    const View view = gather(warp, kAllLanes);
    if (view != last) all = join(all, last = view);
  }
  for (WarpClock& warp : block.warps) {
    assign(warp, kAllLanes, all);
    warp.segment = 0;
  }
  block.synced = now();
}

void Ordering::meet_warps(BlockClock& block, exec::WarpMask warps, View with) {
  for (const unsigned index : SetBits(warps)) {
    WarpClock& warp = block.warps[index];
    with = join(with, gather(warp, kAllLanes));
    warp.segment = 0;
    warp.met = now();
  }
  if (warps != 0 && is_run(warps)) {
    with.known = graph_.with(
        with.known, {block.first_warp + lowest_bit(warps), count_bits(warps), kAllLanes, now()});
  } else {
    for (const unsigned index : SetBits(warps)) {
      with.known = graph_.with(with.known, {block.first_warp + index, 1, kAllLanes, now()});
    }
  }
  for (const unsigned index : SetBits(warps)) assign(block.warps[index], kAllLanes, with);
}

void Ordering::arrive_in_cluster(WarpClock& warp, LaneMask lanes) {
  warp.odd_in_cluster ^= lanes;
  View& phase = (*warp.block->cluster)[warp.odd_in_cluster >> lowest_bit(lanes) & 1];
  phase = join(phase, snapshot(warp, lanes));
}

void Ordering::pass_in_cluster(WarpClock& warp, LaneMask lanes) {
  learn(warp, lanes, (*warp.block->cluster)[warp.odd_in_cluster >> lowest_bit(lanes) & 1]);
}

void Ordering::fence(WarpClock& warp, LaneMask lanes, bool for_device) {
  const Knowledge::Set released = snapshot(warp, lanes).known;
  const auto release = [&](View view) {
    view.for_block = released;
    if (for_device) view.for_device = released;
    return view;
  };
  if ((lanes & warp.apart) == 0) {
    assign(warp, lanes, release(warp.common));
  } else {
    for (const unsigned lane : SetBits(lanes)) {
      assign(warp, lane_bit(lane), release(warp.view(lane)));
    }
  }
  warp.last_group = 0;
  fenced_ = true;
  fenced_for_device_ |= for_device;
}

void Ordering::read_flag(uint64_t word, WarpClock& warp, unsigned lane) {
  const auto found = flags_.find(word);
  if (found == flags_.end()) return;
  const Flag& flag = found->second;
  const bool near = flag.block == warp.block->first_warp;
  learn(warp, lane_bit(lane), {near ? flag.view.known : flag.view.for_device});
}

// `known` is all that the flag's last block may learn from it. A later write takes nothing back,
// since what a fence has published stays so: a thread may drop a lock unused, with no fence.
void Ordering::write_flag(uint64_t word, const WarpClock& warp, unsigned lane) {
  const View& view = warp.view(lane);
  if (view.for_block == Knowledge::kNothing) return;
  Flag& flag = flags_[word];
  if (flag.block != warp.block->first_warp) flag.view.known = flag.view.for_device;
  flag.block = warp.block->first_warp;
  flag.view.known = graph_.join(flag.view.known, view.for_block);
  flag.view.for_device = graph_.join(flag.view.for_device, view.for_device);
}

void Ordering::offer_copies(WarpClock& warp) {
  for (WarpClock::Pending& pending : warp.pending) {
    if (pending.group != Group::kCopy || std::exchange(pending.signalled, true)) continue;
    warp.copies = graph_.with(warp.copies, cover_of(pending.segment));
  }
  // A kernel that waits only on mbarriers would keep them all.
  constexpr size_t kMostPending = 256;
  if (warp.pending.size() > kMostPending) {
    std::erase_if(warp.pending, [](const WarpClock::Pending& each) { return each.signalled; });
  }
  offer_ = {warp.copies};
}

void Ordering::change_mbarrier(uint64_t word, bool phase_ended) {
  Phases& phases = mbarriers_[word];
  phases.current = join(phases.current, offer_);
  if (phase_ended) phases.ended = phases.current;
}

void Ordering::pass_mbarrier(uint64_t word, WarpClock& warp, LaneMask lanes) {
  const auto found = mbarriers_.find(word);
  if (found != mbarriers_.end()) learn(warp, lanes, found->second.ended);
}

void Ordering::add_pending(WarpClock& warp, LaneMask lanes, Segment segment, Group group) {
  warp.pending.push_back({segment, lanes, group});
}

void Ordering::commit(WarpClock& warp, LaneMask lanes, Group group) {
  for (WarpClock::Pending& pending : warp.pending) {
    if (pending.group == group && (pending.lanes & lanes) != 0) ++pending.commits;
  }
}

void Ordering::wait(WarpClock& warp, LaneMask lanes, Group group, uint32_t left_pending) {
  std::erase_if(warp.pending, [&](const WarpClock::Pending& pending) {
    if (pending.group != group || (pending.lanes & lanes) == 0 || pending.commits <= left_pending) {
      return false;
    }
    // Each warp of a warpgroup waits for the same product.
    if (group == Group::kProduct) {
      learn(warp, lanes, {graph_.with(Knowledge::kNothing, cover_of(pending.segment))});
    } else {
      segments_[pending.segment].awaited = segment_of(warp);
    }
    return true;
  });
}

}  // namespace warpwise::check
