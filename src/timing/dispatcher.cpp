#include "timing/dispatcher.h"

#include <algorithm>

namespace warpwise::timing {

Dispatcher::Dispatcher(const spec::Gpu& gpu, Plugins& plugins)
    : gpu_(gpu), plugins_(plugins), rate_(1 / gpu.launch.blocks_per_cycle) {}

/// Gives the SM the next block of the first grid in the queue, if it has room.
bool Dispatcher::place(Sm& sm, Cycle earliest) {
  TimedLaunch& launch = *queue_.front();
  const auto start = [&] {
    const Cycle cycle = rate_.take(std::max(earliest, launch.ready), 1);
    launch.begun = std::min(launch.begun, cycle);
    return cycle;
  };
  if (!sm.admit(launch, launch.blocks_started, start)) return false;
  if (++launch.blocks_started == launch.sample.blocks()) queue_.pop_front();
  return true;
}

bool Dispatcher::holds_whole(const TimedLaunch& launch) const {
  uint64_t room = (gpu_.sm.count - busy_.size()) * launch.grid.occupancy.blocks_per_sm;
  for (const Sm* sm : busy_) room += sm->room_for(launch);
  return room >= launch.sample.blocks();
}

/// Deals blocks to all SMs, the emptiest first, until none has room for the next.
void Dispatcher::spread_blocks(Cycle earliest) {
  while (!queue_.empty()) {
    const TimedLaunch* const launch = queue_.front();
    if (launch->launch.cooperative && !holds_whole(*launch)) return;
    const uint64_t reach = busy_.size() + launch->sample.blocks() - launch->blocks_started;
    for (auto id = static_cast<uint32_t>(busy_.size());
         id < std::min<uint64_t>(reach, gpu_.sm.count); ++id) {
      if (id == sms_.size()) sms_.emplace_back(gpu_, id, plugins_);
      busy_.push_back(&sms_[id]);
    }
    std::vector<Sm*> order = busy_;
    std::ranges::stable_sort(order, {}, &Sm::resident_warps);
    for (size_t turn = 0, refusals = 0; !queue_.empty() && queue_.front() == launch; ++turn) {
      refusals = place(*order[turn % order.size()], earliest) ? 0 : refusals + 1;
      if (refusals == order.size()) return;
    }
  }
}

void Dispatcher::add(TimedLaunch& launch, Cycle now) {
  const auto priority = [](const TimedLaunch* each) { return each->launch.priority; };
  queue_.insert(std::ranges::upper_bound(queue_, launch.launch.priority, {}, priority), &launch);
  if (queue_.front() == &launch) spread_blocks(now);
}

void Dispatcher::refill(Cycle now) {
  vacancies_.clear();
  for (Sm* sm : busy_) {
    vacancies_.insert(vacancies_.end(), sm->vacancies.begin(), sm->vacancies.end());
    sm->vacancies.clear();
  }
  std::ranges::sort(vacancies_);
  for (const Vacancy& vacancy : vacancies_) {
    Sm& sm = sms_[vacancy.sm];
    TimedLaunch& left = sm.release(vacancy);
    left.sample.note_end(left.blocks_done++, vacancy.since - left.begun);

    const Cycle earliest = std::max(now, vacancy.since + gpu_.launch.block_latency);
    const size_t queued = queue_.size();
    const bool together = queued != 0 && queue_.front()->launch.cooperative;
    while (!together && !queue_.empty() && queue_.size() == queued && place(sm, earliest)) {
    }
    if (together || queue_.size() != queued) spread_blocks(earliest);
  }
}

void Dispatcher::remove(const TimedLaunch& launch, Cycle now) {
  for (Sm* sm : busy_) sm->dismiss(launch, now);
  while (!busy_.empty() && busy_.back()->idle()) busy_.pop_back();
}

Cycle Dispatcher::abandon(Cycle now) {
  Cycle last = 0;
  for (Sm* sm : busy_) last = std::max(last, sm->abandon(now));
  busy_.clear();
  queue_.clear();
  return last;
}

}  // namespace warpwise::timing
