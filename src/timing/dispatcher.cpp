#include "timing/dispatcher.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <numeric>

namespace warpwise::timing {
namespace {

/// A real GPC reaches L2 through one partition. Here its SMs are dealt to them all, so neighbours
/// would put every cluster's rank 0, which often loads for the rest, in the same one. Keeps the
/// emptiest SMs of the cluster's own partition if they are enough. `ids` are emptiest first.
void prefer_one_partition(std::vector<uint32_t>& ids, std::span<const uint32_t> room,
                          const TimedLaunch& launch, uint32_t partitions) {
  const uint32_t size = launch.launch.cluster_blocks();
  const uint64_t partition = launch.blocks_started / size % partitions;
  const auto unfit = [&, most = room[ids.front()]](uint32_t id) {
    return id % partitions != partition || room[id] < most;
  };
  if (std::ranges::count_if(ids, std::not_fn(unfit)) >= size) std::erase_if(ids, unfit);
}

/// A trial that supposes a higher rate than the GPU's starts several blocks in one turn.
bool shares_last_turn(const TimedLaunch& launch, const spec::Gpu& gpu) {
  if (!launch.supposed_gpu) return false;
  const auto together = static_cast<uint64_t>(
      std::lround(launch.supposed_gpu->launch.blocks_per_cycle / gpu.launch.blocks_per_cycle));
  return launch.blocks_started % together != 0;
}

}  // namespace

Dispatcher::Dispatcher(const spec::Gpu& gpu, Plugins& plugins)
    : gpu_(gpu),
      plugins_(plugins),
      gpcs_(spec::gpcs_of(gpu)),
      rate_(1 / gpu.launch.blocks_per_cycle) {}

Cycle Dispatcher::start_time(TimedLaunch& launch, Cycle earliest) {
  const Cycle asked = std::max(earliest, launch.ready);
  const Cycle cycle = shares_last_turn(launch, gpu_)
                          ? std::max(asked, rate_.free_at())
                          : rate_.take(asked, launch.launch.cluster_blocks());
  launch.begun = std::min(launch.begun, cycle);
  return cycle;
}

/// Gives the SM the next block of the first grid in the queue, if it has room.
bool Dispatcher::place(Sm& sm, Cycle earliest) {
  TimedLaunch& launch = *queue_.front();
  if (!sm.admit(launch, launch.blocks_started, [&] { return start_time(launch, earliest); })) {
    return false;
  }
  if (++launch.blocks_started == launch.sample.blocks()) queue_.pop_front();
  return true;
}

void Dispatcher::wake_sms(uint64_t count) {
  for (auto id = static_cast<uint32_t>(busy_.size()); id < std::min<uint64_t>(count, gpu_.sm.count);
       ++id) {
    if (id == sms_.size()) sms_.emplace_back(gpu_, id, plugins_, sms_);
    busy_.push_back(&sms_[id]);
  }
}

/// For each SM of the GPU, how many more of the launch's blocks it could take.
std::vector<uint32_t> Dispatcher::room_for(const TimedLaunch& launch) const {
  std::vector<uint32_t> room(gpu_.sm.count, launch.grid.occupancy.blocks_per_sm);
  for (size_t id = 0; id < busy_.size(); ++id) room[id] = busy_[id]->room_for(launch);
  return room;
}

bool Dispatcher::holds_whole(const TimedLaunch& launch) const {
  const std::vector<uint32_t> room = room_for(launch);
  const uint32_t together = launch.launch.cluster_blocks();
  uint64_t blocks = 0;
  for (const spec::Gpc& gpc : gpcs_) {
    blocks +=
        together * spec::clusters_in(std::span(room).subspan(gpc.first_sm, gpc.sms), together);
  }
  return blocks >= launch.sample.blocks();
}

/// Deals the first grid's blocks to all SMs, the emptiest first, until none has room for the next.
void Dispatcher::deal_blocks(Cycle earliest) {
  const TimedLaunch* const launch = queue_.front();
  wake_sms(std::min<uint64_t>(busy_.size() + launch->sample.blocks() - launch->blocks_started,
                              launch->grid.gpu.sm.count));
  std::vector<Sm*> order = busy_;
  std::ranges::stable_sort(order, {}, &Sm::resident_warps);
  for (size_t turn = 0, refusals = 0; !queue_.empty() && queue_.front() == launch; ++turn) {
    refusals = place(*order[turn % order.size()], earliest) ? 0 : refusals + 1;
    if (refusals == order.size()) return;
  }
}

/// `sms` are those of its ranks, and have room.
void Dispatcher::start_cluster(std::span<const uint32_t> sms, Cycle earliest) {
  TimedLaunch& launch = *queue_.front();
  wake_sms(std::ranges::max(sms) + 1);
  const auto cluster = std::make_shared<exec::Cluster>(sms.size(), true);
  std::ranges::copy(sms, cluster->sms.begin());
  const Cycle start = start_time(launch, earliest);
  for (const uint32_t id : sms) {
    sms_[id].admit(
        launch, launch.blocks_started++, [&] { return start; }, cluster);
  }
  if (launch.blocks_started == launch.sample.blocks()) queue_.pop_front();
}

/// Each cluster takes the emptiest SMs of the GPC where those are emptiest. GPCs that tie take
/// turns.
void Dispatcher::deal_clusters(Cycle earliest) {
  const TimedLaunch* const launch = queue_.front();
  const uint32_t size = launch->launch.cluster_blocks();
  std::vector<uint32_t> room = room_for(*launch);
  std::vector<uint32_t> ids;
  while (!queue_.empty() && queue_.front() == launch) {
    std::vector<uint32_t> best;
    uint64_t most_room = 0;
    for (size_t turn = 0, first = next_gpc_; turn < gpcs_.size(); ++turn) {
      const size_t index = (first + turn) % gpcs_.size();
      ids.resize(gpcs_[index].sms);
      std::iota(ids.begin(), ids.end(), gpcs_[index].first_sm);
      std::erase_if(ids, [&](uint32_t id) { return room[id] == 0; });
      if (ids.size() < size) continue;
      std::ranges::stable_sort(ids, std::greater(), [&](uint32_t id) { return room[id]; });
      prefer_one_partition(ids, room, *launch, gpu_.l2.partitions);
      ids.resize(size);
      uint64_t sum = 0;
      for (const uint32_t id : ids) sum += room[id];
      if (sum <= most_room) continue;
      most_room = sum;
      best = ids;
      next_gpc_ = index + 1;
    }
    if (best.empty()) return;
    for (const uint32_t id : best) --room[id];
    start_cluster(best, earliest);
  }
}

/// Starts all that can start, grid after grid.
void Dispatcher::spread_blocks(Cycle earliest) {
  while (!queue_.empty()) {
    const TimedLaunch* const launch = queue_.front();
    if (launch->launch.cooperative && !holds_whole(*launch)) return;
    launch->launch.cluster ? deal_clusters(earliest) : deal_blocks(earliest);
    if (!queue_.empty() && queue_.front() == launch) return;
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
    const bool together =
        queued != 0 && (queue_.front()->launch.cooperative || queue_.front()->launch.cluster);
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
