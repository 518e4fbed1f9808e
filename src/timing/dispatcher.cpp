#include "timing/dispatcher.h"

#include <algorithm>

namespace warpwise::timing {

Dispatcher::Dispatcher(const TimedLaunch& launch, std::span<Sm* const> sms)
    : launch_(launch), sms_(sms), rate_(1 / launch.grid.gpu.launch.blocks_per_cycle) {
  const auto seats = static_cast<uint32_t>(std::min<uint64_t>(
      launch.grid.occupancy.blocks_per_sm, divide_up(launch.grid.launch.grid.count(), sms.size())));
  for (Sm* sm : sms) sm->begin_launch(launch, seats);
  for (uint32_t seat = 0; seat < seats; ++seat) {
    for (uint32_t sm = 0; sm < sms.size(); ++sm) place({launch.start, sm, seat}, launch.start);
  }
}

void Dispatcher::place(const Vacancy& vacancy, Cycle earliest) {
  if (started_ == launch_.grid.launch.grid.count()) return;
  sms_[vacancy.sm]->admit(vacancy.seat, started_++, rate_.take(earliest, 1));
}

void Dispatcher::refill(Cycle now) {
  vacancies_.clear();
  for (Sm* sm : sms_) {
    vacancies_.insert(vacancies_.end(), sm->vacancies.begin(), sm->vacancies.end());
    sm->vacancies.clear();
  }
  done_ += vacancies_.size();
  std::ranges::sort(vacancies_);
  for (const Vacancy& vacancy : vacancies_) {
    place(vacancy, std::max(now, vacancy.since + launch_.grid.gpu.launch.block_latency));
  }
}

}  // namespace warpwise::timing
