#include "exec/paths.h"

#include <algorithm>
#include <bit>

namespace warpwise::exec {
namespace {

/// Iterations that poll, without a lane leaving, before a loop lets the warp's other paths run.
/// A loop that is not known to spin seldom does, and a needless turn costs convergence.
constexpr unsigned kSpinPatience = 4;
constexpr unsigned kPlainPatience = 256;

/// Most turns go to the path just ahead, which usually holds the lock. One in this many goes to
/// each lane in turn, so that none can starve.
constexpr unsigned kFairTurnPeriod = 16;

/// Nested loops can end together. The inner one, whose header is later, goes round first.
bool runs_later(const Path& path, const Path& other) {
  return path.rank > other.rank || (path.rank == other.rank && path.pc < other.pc);
}

/// A path is often read just after one of its fields was written. A wider read would have to wait
/// for that to reach the cache.
void copy_by_fields(const Path& from, Path& to) {
  const volatile Path& fields = from;
  to.pc = fields.pc;
  to.lanes = fields.lanes;
  to.frame = fields.frame;
  to.rank = fields.rank;
}

}  // namespace

void Paths::start(LaneMask lanes) {
  pc_ = frame_ = turns_ = spin_pc_ = spin_lanes_ = spins_ = 0;
  active_ = live_ = lanes;
  rendezvous_ = kNowhere;
  next_rank_ = kLast;
  polled_ = false;
  turn_ = 0;
  waiting_.clear();
  blocked_.clear();
  parked_.clear();
  barriers_.clear();
  frames_.resize(1);
  frames_[0].lanes = lanes;
}

// Inline, since a path that went through memory word by word would be slow to read back whole.
[[gnu::always_inline]] inline void Paths::enqueue(Path path) {
  for (auto other = waiting_.begin(); other != waiting_.end(); ++other) {
    if (other->pc != path.pc || other->frame != path.frame) continue;
    if (other->rank <= path.rank) {
      other->lanes |= path.lanes;
      return;
    }
    path.lanes |= other->lanes;
    waiting_.erase(other);
    break;
  }
  Path* place = &waiting_.emplace_back();
  for (; place != waiting_.data() && !runs_later(place[-1], path); --place) {
    copy_by_fields(place[-1], *place);
  }
  *place = path;
}

/// Notes which of the first `paths` that wait comes next.
inline void Paths::look_ahead(size_t paths) {
  next_rank_ = kLast;
  rendezvous_ = kNowhere;
  if (paths == 0) return;
  const Path& ahead = waiting_[paths - 1];
  next_rank_ = ahead.rank;
  if (ahead.frame == frame_) rendezvous_ = (static_cast<uint32_t>(ahead.rank) + 1) / 2;
}

[[gnu::always_inline]] inline void Paths::run(size_t index) {
  const Path& path = waiting_[index];
  pc_ = path.pc;
  active_ = path.lanes;
  frame_ = path.frame;
  look_ahead(index);
  for (; index + 1 < waiting_.size(); ++index) copy_by_fields(waiting_[index + 1], waiting_[index]);
  waiting_.pop_back();
}

/// The first waiting path that has any of `lanes`, or a place past the last.
size_t Paths::first_with(LaneMask lanes) const {
  size_t index = waiting_.size() - 1;
  while (index < waiting_.size() && (waiting_[index].lanes & lanes) == 0) --index;
  return index;
}

[[gnu::always_inline]] inline void Paths::run_first() {
  active_ = 0;
  if (turn_ != 0) {
    const size_t index = first_with(turn_);
    if (index < waiting_.size() && (waiting_[index].lanes & ~turn_) == 0) return run(index);
    turn_ = 0;
  }
  if (!waiting_.empty()) run(waiting_.size() - 1);
}

void Paths::regroup() {
  if (active_ != 0) {
    const Path path = running();
    const auto meets = [&](const Path& other) { return other.pc == pc_ && other.frame == frame_; };
    const bool still_first = turn_ == 0 && (waiting_.empty() || runs_later(waiting_.back(), path));
    if (still_first && std::ranges::none_of(waiting_, meets)) return look_ahead(waiting_.size());
    enqueue(path);
  }
  run_first();
}

void Paths::send(LaneMask lanes, uint32_t target) {
  active_ &= ~lanes;
  enqueue({target, lanes, frame_, rank(2 * target, frame_)});
}

void Paths::resume() {
  ++pc_;
  regroup();
}

void Paths::note_sleep() {
  polled_ = true;
  spins_ = kPlainPatience;
}

bool Paths::count_spin(LaneMask lanes, bool may_spin) {
  polled_ = false;
  const bool same_loop = pc_ == spin_pc_;
  const bool unchanged = same_loop && lanes == spin_lanes_;
  const bool thinning = same_loop && !unchanged && (lanes & ~spin_lanes_) == 0;
  spin_pc_ = pc_;
  spin_lanes_ = lanes;
  if (thinning) return false;
  // When no lane gets out of a spin loop, one more try would only keep the lock's holder waiting.
  if (!(may_spin && unchanged) && ++spins_ < (may_spin ? kSpinPatience : kPlainPatience))
    return false;
  spins_ = 0;
  return true;
}

bool Paths::loop_back(LaneMask lanes, uint32_t header, uint32_t loop_end, bool may_spin) {
  const bool spinning = polled_ && count_spin(lanes, may_spin);
  const Path again{header, lanes, frame_, rank(2 * loop_end - 1, frame_)};
  if (lanes == active_ && again.rank < next_rank_ && turn_ == 0 && !spinning) {
    pc_ = header;
    return false;
  }
  turn_ = 0;
  active_ &= ~lanes;
  enqueue(again);
  if (spinning && !parked_.empty()) wake(parked_, barriers_.note_spin());
  resume();
  if (spinning && !waiting_.empty()) give_turn(lanes);
  return spinning;
}

void Paths::give_turn(LaneMask spinners) {
  LaneMask others = 0;
  for (const Path& path : waiting_) others |= path.lanes;
  others = (others | active_) & ~spinners;

  turns_ = (turns_ + 1) % (kFairTurnPeriod * kWarpSize);
  if (turns_ % kFairTurnPeriod == 0) {
    const unsigned from = turns_ / kFairTurnPeriod;
    others = lane_bit((from + lowest_bit(std::rotr(others, static_cast<int>(from)))) % kWarpSize);
  }
  enqueue(running());
  run(first_with(others));
  turn_ = active_;
}

void Paths::send_into_call(LaneMask lanes, uint32_t entry) {
  // Lanes that make the same call at different times share a frame, so that they can meet in it.
  const Frame wanted{frame_, pc_ + 1, frames_[frame_].depth + 1, 0};
  auto frame = std::find_if(frames_.begin() + 1, frames_.end(), [&](const Frame& each) {
    return each.lanes != 0 && each.parent == wanted.parent && each.return_pc == wanted.return_pc;
  });
  if (frame == frames_.end()) {
    frame = std::ranges::find(frames_.begin() + 1, frames_.end(), 0U, &Frame::lanes);
    if (frame == frames_.end()) frame = frames_.emplace(frame);
    *frame = wanted;
  }
  frame->lanes |= lanes;
  const auto index = static_cast<uint32_t>(frame - frames_.begin());
  active_ &= ~lanes;
  enqueue({entry, lanes, index, rank(2 * entry, index)});
}

void Paths::leave_call(LaneMask lanes) {
  Frame& frame = frames_[frame_];
  frame.lanes &= ~lanes;
  active_ &= ~lanes;
  enqueue({frame.return_pc, lanes, frame.parent, rank(2 * frame.return_pc, frame.parent)});
  resume();
}

void Paths::exit(LaneMask lanes) {
  for (Frame& frame : frames_) frame.lanes &= ~lanes;
  live_ &= ~lanes;
  active_ &= ~lanes;
  if (const LaneMask released = barriers_.cancel_all(lanes)) wake(parked_, released);
  resume();
}

void Paths::block(LaneMask lanes) {
  blocked_.emplace_back() = {pc_, lanes, frame_};
  active_ &= ~lanes;
  resume();
}

/// Queues those of the sleepers that are among `lanes` for the operation after theirs.
void Paths::wake(std::vector<Path>& sleepers, LaneMask lanes) {
  for (Path& path : sleepers) {
    if ((path.lanes & lanes) == 0) continue;
    enqueue({path.pc + 1, path.lanes & lanes, path.frame, rank(2 * path.pc + 2, path.frame)});
    path.lanes &= ~lanes;
  }
  std::erase_if(sleepers, [](const Path& path) { return path.lanes == 0; });
}

void Paths::unblock(LaneMask lanes) {
  const bool alone = blocked_.size() == 1 && active_ == 0 && waiting_.empty() && turn_ == 0;
  if (alone && (blocked_[0].lanes & ~lanes) == 0) {
    pc_ = blocked_[0].pc + 1;
    active_ = blocked_[0].lanes;
    frame_ = blocked_[0].frame;
    blocked_.clear();
    return look_ahead(0);
  }
  wake(blocked_, lanes);
  regroup();
}

void Paths::retry_if_gathered() {
  const Path first = blocked_[0];
  LaneMask gathered = 0;
  for (const Path& path : blocked_) {
    if (path.pc == first.pc && path.frame == first.frame) gathered |= path.lanes;
  }
  if (gathered != live_) return;
  blocked_.clear();
  enqueue({first.pc, gathered, first.frame, rank(2 * first.pc, first.frame)});
  regroup();
}

void Paths::join(uint32_t barrier) {
  barriers_.join(barrier, active_);
  advance();
}

void Paths::cancel(uint32_t barrier) {
  wake(parked_, barriers_.cancel(barrier, active_));
  resume();
}

void Paths::wait(uint32_t barrier, uint32_t threshold) {
  if (const LaneMask lanes = active_ & barriers_.members(barrier)) {
    parked_.push_back({pc_, lanes, frame_, rank(2 * pc_, frame_)});
    active_ &= ~lanes;
    wake(parked_, barriers_.wait(barrier, lanes, threshold));
  }
  resume();
}

// One barrier at a time: its lanes may yet come to the later ones.
void Paths::unpark_earliest() {
  if (parked_.empty()) return;
  wake(parked_, barriers_.force_open(std::ranges::min(parked_, {}, &Path::rank).lanes));
  regroup();
}

std::vector<uint32_t> Paths::call_sites(const Path& path) const {
  std::vector<uint32_t> sites;
  for (uint32_t frame = path.frame; frame != 0; frame = frames_[frame].parent) {
    sites.push_back(frames_[frame].return_pc - 1);
  }
  return sites;
}

uint64_t Paths::hash() const {
  uint64_t state = 0;
  const auto add = [&](uint64_t value) { state = mix_bits(state + value + 1); };
  const auto add_path = [&](const Path& path) {
    add(path.pc | uint64_t{path.lanes} << 32);
    for (const uint32_t site : call_sites(path)) add(site);
  };
  add_path(running());
  for (const Path& path : waiting_) add_path(path);
  for (const Path& path : blocked_) add_path(path);
  for (const Path& path : parked_) add_path(path);
  add(barriers_.hash());
  // The counters only choose among paths.
  if (!waiting_.empty() || !parked_.empty())
    add(spins_ | uint64_t{turns_} << 16 | uint64_t{turn_} << 32);
  return state;
}

}  // namespace warpwise::exec
