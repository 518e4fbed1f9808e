#include "timing/memory/load_store_unit.h"

#include "exec/memory/store_buffer.h"

namespace warpwise::timing {
namespace {

using exec::kLineBytes;
using exec::kSectorBytes;
using lower::OpKind;

}  // namespace

LoadStoreUnit::LoadStoreUnit(const spec::Gpu& gpu)
    : gpu_(gpu),
      slices_(gpu.l2.slices),
      l1_(gpu.l1.bytes / kLineBytes, gpu.l1.ways),
      constants_(gpu.constant.cache_bytes / gpu.constant.line_bytes, gpu.constant.ways),
      from_l2_(kSectorBytes / gpu.interconnect.sm_read_bytes_per_cycle),
      to_l2_(kSectorBytes / gpu.interconnect.sm_write_bytes_per_cycle),
      misses_(gpu.l1.max_misses) {}

void LoadStoreUnit::begin_launch(uint64_t shared_bytes) {
  l1_.reset((gpu_.l1.bytes - std::min<uint64_t>(shared_bytes, gpu_.l1.bytes)) / kLineBytes);
  constants_.clear();
  l1_sectors = l1_hits = 0;
}

/// Takes the data path for some cycles, and returns the last of them.
Cycle LoadStoreUnit::occupy(Cycle now, uint32_t cycles) {
  path_free_ = std::max(path_free_, now) + cycles;
  accepts_at_ = path_free_ - std::min<Cycle>(path_free_, gpu_.l1.queue_cycles);
  return path_free_ - 1;
}

/// One address a cycle.
Cycle LoadStoreUnit::read_constants(std::span<const uint32_t> addresses, Cycle now) {
  Cycle done = 0;
  for (const uint32_t address : addresses) {
    const Cycle start = std::max(constants_free_, now);
    constants_free_ = start + 1;
    CacheLine& line = constants_.touch(address / gpu_.constant.line_bytes);
    if (line.valid == 0) line.ready = start + gpu_.constant.miss_latency;
    line.valid = 1;
    done = std::max({done, line.ready, start + gpu_.constant.latency});
  }
  return done;
}

uint32_t LoadStoreUnit::send(Request::Kind kind, const exec::LineAccess& access, uint8_t sectors,
                             Cycle now, Cycle earliest) {
  if (kind != Request::Kind::kRead)
    earliest = std::max(earliest, to_l2_.take(now, count_bits(sectors)));
  if (kind != Request::Kind::kWrite) {
    earliest = std::max(earliest, from_l2_.take(now, count_bits(sectors)));
  }
  requests_.push_back({now, earliest + gpu_.l2.latency, access.line, access.deferred,
                       static_cast<uint16_t>(spread(access.line, slices_)), kind, sectors,
                       access.repeats});
  misses_[oldest_miss_] = kNever;
  if (++oldest_miss_ == misses_.size()) oldest_miss_ = 0;
  return static_cast<uint32_t>(requests_.size() - 1);
}

void LoadStoreUnit::depend_on(uint32_t request) {
  dependencies_.push_back({static_cast<uint32_t>(open_.size()), request});
}

// Until L2 has served a fill, its line's `ready` is kNever plus the number of the request.
Cycle LoadStoreUnit::read_line(const exec::LineAccess& access, Cycle now, Cycle leaves) {
  CacheLine& line = l1_.touch(access.line);
  if (line.ready <= now) line.filling = 0;
  const auto missing = static_cast<uint8_t>(access.sectors & ~line.valid);
  l1_hits += count_bits(static_cast<uint8_t>(access.sectors & line.valid));

  Cycle done = 0;
  if ((access.sectors & line.filling) != 0) {
    if (line.ready < kNever) {
      done = line.ready;
    } else {
      depend_on(static_cast<uint32_t>(line.ready - kNever));
    }
  }
  if (missing != 0) {
    const uint32_t request = send(Request::Kind::kRead, access, missing, now, leaves);
    depend_on(request);
    line.valid |= missing;
    line.filling |= missing;
    line.ready = kNever + request;
  }
  return done;
}

void LoadStoreUnit::write_line(const lower::Op& op, const exec::LineAccess& access, Cycle now,
                               Cycle leaves) {
  const bool atomic = op.kind == OpKind::kAtomic;
  depend_on(send(atomic ? Request::Kind::kAtomic : Request::Kind::kWrite, access, access.sectors,
                 now, leaves));
  if (!atomic && !op.access.skips_l1) {
    CacheLine& line = l1_.touch(access.line);
    l1_hits += count_bits(static_cast<uint8_t>(access.sectors & line.valid));
    line.valid |= access.sectors;
  } else if (CacheLine* stale = l1_.find(access.line)) {
    stale->valid &= static_cast<uint8_t>(~access.sectors);
  }
}

Cycle LoadStoreUnit::access(const lower::Op& op, const exec::Footprint& footprint, uint32_t warp,
                            Cycle now) {
  Cycle done = read_constants(footprint.constants(), now);
  if (footprint.shared_wavefronts > 0) {
    const bool atomic = op.kind == OpKind::kAtomic;
    const Cycle last =
        occupy(now, footprint.shared_wavefronts * (atomic ? gpu_.shared.atomic_interval : 1));
    done = std::max(done, last + (atomic ? gpu_.shared.atomic_latency : gpu_.shared.latency));
  }

  for (const exec::LineAccess& line : footprint.lines()) l1_.prefetch(line.line);
  const size_t dependencies_before = dependencies_.size();
  for (const exec::LineAccess& line : footprint.lines()) {
    const Cycle leaves = occupy(now, 1);
    done = std::max(done, leaves + gpu_.l1.latency);
    l1_sectors += count_bits(line.sectors);
    if (op.kind != OpKind::kLoad) {
      write_line(op, line, now, leaves);
    } else if (op.access.skips_l1 || line.deferred != exec::StoreBuffer::kNone) {
      depend_on(send(Request::Kind::kRead, line, line.sectors, now, leaves));
    } else {
      done = std::max(done, read_line(line, now, leaves));
    }
  }
  if (dependencies_.size() == dependencies_before) return done;
  open_.push_back({&op, warp, done});
  return kNever;
}

std::span<const OpenAccess> LoadStoreUnit::collect() {
  size_t slot = first_miss_of_window_;
  for (size_t index = 0; index < requests_.size(); ++index) {
    const Request& request = requests_[index];
    misses_[slot] = request.done;
    if (++slot == misses_.size()) slot = 0;
    if (request.kind != Request::Kind::kRead) continue;
    CacheLine* const line = l1_.find(request.line);
    if (line != nullptr && line->ready == kNever + index) line->ready = request.done;
  }
  for (const auto [access, request] : dependencies_) {
    open_[access].done = std::max(open_[access].done, requests_[request].done);
  }
  return open_;
}

void LoadStoreUnit::begin_window() {
  first_miss_of_window_ = oldest_miss_;
  requests_.clear();
  open_.clear();
  dependencies_.clear();
}

}  // namespace warpwise::timing
