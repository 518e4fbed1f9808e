// How launches and their blocks come to an SM, and leave it.
#include <algorithm>
#include <numeric>
#include <utility>

#include "timing/sm.h"

namespace warpwise::timing {
namespace {

void grow(ZeroedMemory& memory, size_t bytes) {
  if (memory.size() < bytes) memory = ZeroedMemory(bytes);
}

}  // namespace

bool Sm::idle() const {
  return std::ranges::all_of(tenants_, [](const Tenant& each) { return each.launch == nullptr; });
}

uint32_t Sm::move_in(TimedLaunch& launch) {
  if (idle()) {
    first_subcore_ = blocks_started_ = 0;
    meter_ = {gpu_.sm.max_warps, gpu_.wps.distance};
    watched_ = false;
    subcores_.clear();
    subcores_.reserve(gpu_.sm.subcores);
    for (const View& view : views_) {
      const auto index = static_cast<uint32_t>(subcores_.size());
      Scheduler* first = subcores_.empty() ? nullptr : &subcores_.front().scheduler();
      const Scheduler::Wants& wants =
          subcores_.emplace_back(plugins_.make_scheduler(id_, view, first, index)).wants();
      watched_ |= wants.issues || wants.misses || wants.stalls;
    }
  }
  const auto index = static_cast<uint32_t>(std::ranges::find(tenants_, nullptr, &Tenant::launch) -
                                           tenants_.begin());
  Tenant& tenant = index < tenants_.size() ? tenants_[index] : tenants_.emplace_back();

  const exec::Grid& grid = launch.grid;
  const size_t seats = std::min<uint64_t>(grid.occupancy.blocks_per_sm, launch.sample.blocks());
  tenant.launch = &launch;
  tenant.seats.resize(seats);
  tenant.free_seats.resize(seats);
  std::iota(tenant.free_seats.rbegin(), tenant.free_seats.rend(), 0);
  tenant.scoreboards.resize(seats * grid.warps_per_block * scoreboard_slots(grid.program));
  grow(tenant.state, seats * grid.state_bytes());
  grow(tenant.stacks, seats * grid.stack_bytes());

  if (launch.is_asynchronous) copies_.resize(gpu_.sm.max_warps);
  if (launch.launch.cluster) remote_.resize(gpu_.sm.max_warps);

  uint64_t carveout = 0;
  for (const Tenant& each : tenants_) {
    if (each.launch == nullptr) continue;
    carveout = std::max(carveout, each.launch->carveout_bytes);
  }
  memory_.reset(carveout);
  tma_.forget_descriptors();
  if (const uint32_t line = launch.timings[0].code_line; line != 0) instructions_.preload(line);
  return index;
}

uint32_t Sm::room_for(const TimedLaunch& launch) const {
  const auto found = std::ranges::find(tenants_, &launch, &Tenant::launch);
  const size_t seats =
      found != tenants_.end() ? found->free_seats.size() : launch.grid.occupancy.blocks_per_sm;
  uint32_t blocks = 0;
  for (SmRoom room = room_; blocks < seats && room.take(launch.grid);) ++blocks;
  return blocks;
}

std::optional<Sm::Arrival> Sm::find_seat(TimedLaunch& launch, uint64_t block) {
  const auto found = std::ranges::find(tenants_, &launch, &Tenant::launch);
  if (found != tenants_.end() && found->free_seats.empty()) return std::nullopt;
  const std::optional<uint32_t> first_warp = room_.take(launch.grid);
  if (!first_warp) return std::nullopt;

  const uint32_t tenant =
      found != tenants_.end() ? static_cast<uint32_t>(found - tenants_.begin()) : move_in(launch);
  std::vector<uint32_t>& free_seats = tenants_[tenant].free_seats;
  const uint32_t seat = free_seats.back();
  free_seats.pop_back();
  return Arrival{tenant, seat, *first_warp, block};
}

void Sm::start_block(const Arrival& arrival) {
  Tenant& tenant = tenants_[arrival.tenant];
  TimedLaunch& launch = *tenant.launch;
  const exec::Grid& grid = launch.grid;
  Seat& seat = tenant.seats[arrival.seat];
  seat.block.start(
      grid, arrival.block,
      {id_, arrival.first_warp, tenant.state.data() + arrival.seat * grid.state_bytes(),
       tenant.stacks.data() + arrival.seat * grid.stack_bytes()},
      arrival.cluster);
  seat.number = arrival.block;
  seat.warps_left = grid.warps_per_block;
  seat.last_end = arrival.start;
  // The first warp of a block often has the most to do, and must not always get the same sub-core.
  const bool aligned = grid.warps_per_block % gpu_.sm.subcores == 0;
  seat.rotation = aligned ? blocks_started_++ % gpu_.sm.subcores : 0;
  if (tenant.resident++ == 0) tenant.active_since = std::max(arrival.start, tenant.active_since);
  meter_.start_block(arrival.first_warp, grid.warps_per_block, arrival.tenant, arrival.start);

  const size_t registers = scoreboard_slots(grid.program);
  for (exec::Warp& warp : seat.block.warps) {
    const uint32_t index = seat.slot_of(warp.index);
    const Cycle start = arrival.start + Cycle{warp.index} * gpu_.launch.warp_interval;
    WarpSlot& slot = slots_[index];
    slot = {.warp = &warp,
            .registers = warp.registers.lanes<std::byte>(0),
            .scoreboard = tenant.scoreboards.data() +
                          (arrival.seat * grid.warps_per_block + warp.index) * registers,
            .ops = grid.program.ops.data(),
            .timings = launch.timings.data(),
            .worker = &launch.workers[thread_],
            .earliest = wait_until(start, exec::Stall::kWait),
            .idle_since = start,
            .subcore = static_cast<uint16_t>(index % gpu_.sm.subcores),
            .slot = static_cast<uint8_t>(index / gpu_.sm.subcores),
            .account = launch.account_of(arrival.block),
            .tenant = static_cast<uint8_t>(arrival.tenant),
            .seat = static_cast<uint8_t>(arrival.seat),
            .clustered = arrival.cluster != nullptr,
            .started = start};
    // The slot's last warp may have left a store on its way. All its other copies are past.
    if (launch.is_asynchronous) {
      copies_[index].bulk.clear();
      copies_[index].bulk_reads.clear();
    }
    std::fill_n(slot.scoreboard, registers, 0);
    subcores_[slot.subcore].arrive(slot.slot);
    offer(slot);
  }
}

/// A warp keeps its registers until every result that it asked for has arrived, and its block
/// its shared memory until no copy needs it.
void Sm::retire_if_drained(WarpSlot& slot) {
  slot.hold = Hold::kExit;
  if (slot.open_reads > 0 || slot.warp->copies_in_flight > 0) return;
  slot.hold = Hold::kNone;
  Worker& worker = *slot.worker;
  const Cycle end = std::max({slot.idle_since, slot.reads_done, slot.copies_done});
  worker.drain_cycles += end - slot.idle_since;
  worker.warp_cycles += end - std::exchange(slot.started, kNever);
  worker.last_activity = std::max(worker.last_activity, end);

  Tenant& tenant = tenants_[slot.tenant];
  Seat& seat = tenant.seats[slot.seat];
  seat.last_end = std::max(seat.last_end, end);
  if (--seat.warps_left > 0) return;
  if (exec::Share* const share = tenant.launch->environment.share) {
    for (const exec::Warp& warp : seat.block.warps) {
      share->warp_ran(warp, meter_.progress(seat.block.seat.first_warp + warp.index));
    }
    share->block_ran(seat.block, seat.last_end);
  }
  meter_.end_block(seat.block.seat.first_warp, tenant.launch->grid.warps_per_block, now_);
  vacancies.push_back({seat.last_end, id_, slot.tenant, slot.seat});
  --tenant.resident;
  worker.l1_cycles += memory_.take_busy_cycles();
  worker.active_cycles += seat.last_end - std::min(tenant.active_since, seat.last_end);
  tenant.active_since = std::max(tenant.active_since, seat.last_end);
}

TimedLaunch& Sm::release(const Vacancy& vacancy) {
  Tenant& tenant = tenants_[vacancy.tenant];
  room_.give_back(tenant.launch->grid, tenant.seats[vacancy.seat].block.seat.first_warp);
  tenant.free_seats.push_back(vacancy.seat);
  return *tenant.launch;
}

void Sm::dismiss(const TimedLaunch& launch, Cycle now) {
  const auto found = std::ranges::find(tenants_, &launch, &Tenant::launch);
  if (found == tenants_.end()) return;
  now_ = now;
  take_answers();
  for (WarpSlot& slot : slots_) {
    if (slot.tenant == found - tenants_.begin()) slot.worker = nullptr;
  }
  found->launch = nullptr;
  if (!idle()) return;
  port_.clear();  // It may hold news for blocks that have exited.
  next_async_event_ = next_timeout_ = kNever;
}

Cycle Sm::abandon(Cycle now) {
  for (WarpSlot& slot : slots_) {
    if (slot.lag != 0) catch_up(slot);
    if (slot.started < now) slot.worker->warp_cycles += now - slot.started;
  }
  for (const Tenant& tenant : tenants_) {
    if (tenant.resident == 0) continue;
    tenant.launch->workers[0].active_cycles += now - std::min(tenant.active_since, now);
  }

  Cycle last = std::max(tma_.abandon(), port_.clear());
  for (const OpenAccess& access : memory_.collect()) last = std::max(last, access.done);
  memory_.begin_window();
  store_buffer_.clear();
  subcores_.clear();
  std::ranges::fill(slots_, WarpSlot{});
  std::ranges::fill(copies_, WarpCopies{});
  std::ranges::fill(remote_, WarpRemote{});
  held_by_tma_.clear();
  held_by_port_.clear();
  signals_ = {};
  tensor_cores_ = {};
  warpgroups_ = {};
  next_async_event_ = next_timeout_ = kNever;
  room_ = {};
  tenants_.clear();
  arrivals_.clear();
  callers_.clear();
  vacancies.clear();
  fault.reset();
  return last;
}

void Sm::add_resident_blocks(const TimedLaunch& launch, std::vector<exec::Block*>& blocks) {
  const auto found = std::ranges::find(tenants_, &launch, &Tenant::launch);
  if (found == tenants_.end()) return;
  for (WarpSlot& slot : slots_) {
    if (slot.lag != 0) catch_up(slot);
  }
  for (Seat& seat : found->seats) {
    if (seat.warps_left > 0) blocks.push_back(&seat.block);
  }
}

}  // namespace warpwise::timing
