#include "timing/memory/load_store_unit.h"

#include "exec/memory/store_buffer.h"

namespace warpwise::timing {
namespace {

using lower::OpKind;
using spec::kLineBytes;
using spec::kSectorBytes;

CacheLine& line_for(SectorCache& cache, plugin::Access::Kind kind, const IssuedAccess& access,
                    const exec::LineAccess& line) {
  uint8_t never_dirty = 0;
  return cache.access(line.line, never_dirty, [&] {
    return plugin::Access{.kind = kind,
                          .sectors = line.sectors,
                          .line = line.line,
                          .now = access.now,
                          .warp = access.warp,
                          .address = access.address};
  });
}

}  // namespace

LoadStoreUnit::LoadStoreUnit(const spec::Gpu& gpu, uint32_t sm,
                             std::unique_ptr<GuardedPolicy> l1_policy)
    : gpu_(gpu),
      partition_(static_cast<uint8_t>(sm % gpu.l2.partitions)),
      slices_(gpu.l2.slices / gpu.l2.partitions),
      cycles_per_tag_(1.0 / gpu.l1.tags_per_cycle),
      atomic_sector_cycles_(kSectorBytes / gpu.interconnect.sm_atomic_bytes_per_cycle),
      l1_(gpu.l1.bytes / kLineBytes, gpu.l1.ways, SectorCache::Indexing::kPrime,
          std::move(l1_policy)),
      textures_(gpu.texture.bytes / kLineBytes, gpu.texture.ways),
      constants_(gpu.constant.cache_bytes / gpu.constant.line_bytes, gpu.constant.ways),
      from_l2_(kSectorBytes / gpu.interconnect.sm_read_bytes_per_cycle),
      to_l2_(kSectorBytes / gpu.interconnect.sm_write_bytes_per_cycle),
      misses_(gpu.l1.max_misses) {}

void LoadStoreUnit::reset(uint64_t carveout_bytes) {
  const uint64_t taken = std::min<uint64_t>(carveout_bytes, gpu_.l1.bytes);
  l1_.reset((gpu_.l1.bytes - taken) / kLineBytes);
  textures_.clear();
  constants_.clear();
}

bool LoadStoreUnit::takes_texture_path(const lower::Op& op) const {
  if (op.kind == OpKind::kTexture) return true;
  return op.access.read_only && gpu_.texture.serves_read_only && gpu_.texture.bytes != 0;
}

/// Takes the data path for some passes, and returns the cycle in which the last one starts.
Cycle LoadStoreUnit::occupy(Cycle now, double wavefronts) {
  const double cycles = wavefronts * gpu_.l1.wavefront_interval;
  const double busy = std::max<double>(cycles, gpu_.l1.access_interval);
  const Cycle start = path_.take_for(now, busy);
  busy_cycles_ += busy;
  const Cycle free = std::max(path_.free_at(), texture_path_.free_at());
  accepts_at_ = free - std::min<Cycle>(free, gpu_.l1.queue_cycles);
  return start + static_cast<uint32_t>(cycles) - gpu_.l1.wavefront_interval;
}

/// One address after another.
Cycle LoadStoreUnit::read_constants(std::span<const uint32_t> addresses, Cycle now) {
  Cycle done = 0;
  for (const uint32_t address : addresses) {
    const Cycle start = std::max(constants_free_, now);
    constants_free_ = start + gpu_.constant.interval;
    CacheLine& line = constants_.touch(address / gpu_.constant.line_bytes);
    if (line.valid == 0) {
      line.ready = start + gpu_.constant.miss_latency;
      ++constant_misses_;
    }
    line.valid = 1;
    done = std::max({done, line.ready, start + gpu_.constant.latency});
  }
  return done;
}

Cycle LoadStoreUnit::access_shared(const IssuedAccess& access) {
  const spec::Gpu::Shared& shared = gpu_.shared;
  const uint32_t wavefronts = access.footprint.shared_wavefronts;
  if (access.op.kind != OpKind::kAtomic) return occupy(access.now, wavefronts) + shared.latency;
  if (!loops_in_shared(access.op)) {
    return occupy(access.now, wavefronts - 1 + shared.atomic_interval) + shared.atomic_latency;
  }
  // In each round, one lane of each bank loads and then exchanges.
  const Cycle last = occupy(access.now, wavefronts * (1 + shared.atomic_interval));
  return std::max(last + shared.atomic_latency,
                  access.now + Cycle{wavefronts} * shared.atomic_loop_latency);
}

Cycle LoadStoreUnit::transmit(Request::Kind kind, unsigned sectors, Cycle now) {
  return kind == Request::Kind::kWrite ? to_l2_.take(now, sectors)
                                       : to_l2_.take_for(now, sectors * atomic_sector_cycles_);
}

void LoadStoreUnit::route(Request& request) const {
  request.slice = static_cast<uint16_t>(spread(request.line, slices_));
  request.partition = partition_;
}

uint32_t LoadStoreUnit::send(Request::Kind kind, const IssuedAccess& access,
                             const exec::LineAccess& line, uint8_t sectors, Cycle earliest) {
  const Cycle now = access.now;
  const unsigned count = count_bits(sectors);
  if (kind != Request::Kind::kWrite) earliest = std::max(earliest, from_l2_.take(now, count));
  if (kind != Request::Kind::kRead) earliest = std::max(earliest, transmit(kind, count, now));
  // Filled in place: copying what was just written field by field stalls the host.
  Request& request = requests_.emplace_back();
  request.issued = now;
  request.done = earliest + gpu_.l2.latency;
  request.line = line.line;
  request.deferred = line.deferred;
  request.kind = kind;
  request.sectors = sectors;
  request.repeats = line.repeats;
  request.account = access.account;
  request.partial = line.partial;
  route(request);
  misses_.add();
  return static_cast<uint32_t>(requests_.size() - 1);
}

void LoadStoreUnit::depend_on(uint32_t request) {
  dependencies_.emplace_back(static_cast<uint32_t>(open_.size()), request);
}

// Until L2 has served a fill, its line's `ready` is kNever plus the number of the request.
Cycle LoadStoreUnit::read_line(SectorCache& cache, const IssuedAccess& access,
                               const exec::LineAccess& line, Cycle leaves) {
  CacheLine& held = line_for(cache, plugin::Access::Kind::kRead, access, line);
  if (held.ready <= access.now) held.filling = 0;
  access.counts.hits += count_bits(static_cast<uint8_t>(line.sectors & held.valid));

  Cycle done = 0;
  if ((line.sectors & held.filling) != 0) {
    if (held.ready < kNever) {
      done = held.ready;
    } else {
      depend_on(static_cast<uint32_t>(held.ready - kNever));
    }
  }
  if (auto missing = static_cast<uint8_t>(line.sectors & ~held.valid); missing != 0) {
    const uint32_t piece = held.bypassed ? kSectorBytes : gpu_.l1.fetch_bytes;
    missing = static_cast<uint8_t>(whole_pieces(missing, piece) & ~held.valid);
    const uint32_t request = send(Request::Kind::kRead, access, line, missing, leaves);
    depend_on(request);
    held.valid |= missing;
    held.filling |= missing;
    held.ready = kNever + request;
    fills_.emplace_back(cache.ways_around(held), request);
  }
  return done;
}

void LoadStoreUnit::write_line(const IssuedAccess& access, const exec::LineAccess& line,
                               Cycle leaves) {
  const lower::Access& shape = access.op.access;
  const bool atomic = access.op.kind == OpKind::kAtomic;
  const Request::Kind kind = !atomic          ? Request::Kind::kWrite
                             : shape.floating ? Request::Kind::kFloatAtomic
                                              : Request::Kind::kAtomic;
  depend_on(send(kind, access, line, line.sectors, leaves));
  const bool allocates = gpu_.l1.write_allocate || shape.space == ptx::Space::kLocal;
  if (allocates && !atomic && !shape.skips_l1) {
    CacheLine& held = line_for(l1_, plugin::Access::Kind::kWrite, access, line);
    access.counts.hits += count_bits(static_cast<uint8_t>(line.sectors & held.valid));
    held.valid |= line.sectors;
  } else if (CacheLine* stale = l1_.find(line.line)) {
    stale->valid &= static_cast<uint8_t>(~line.sectors);
  }
}

/// The first pass finds one line, and each later one `tags_per_cycle` more.
double LoadStoreUnit::tag_passes(const exec::Footprint& footprint) const {
  return 1 + (std::max(footprint.line_count, 1U) - 1) * cycles_per_tag_;
}

/// Returns the cycle in which the last pass starts. Without a cache of its own, the unit also takes
/// L1's data path, as a load would.
Cycle LoadStoreUnit::pass_texture_unit(const IssuedAccess& access) {
  const exec::Footprint& footprint = access.footprint;
  const uint32_t words = access.op.kind == OpKind::kTexture
                             ? footprint.texel_words
                             : divide_up(access.op.access.bytes(), 4U);
  const uint32_t cycles = std::max(gpu_.texture.interval * words, footprint.line_count);
  texture_path_.take_for(access.now, cycles);
  const double in_l1 = gpu_.texture.bytes != 0 ? 1 : std::max<double>(tag_passes(footprint), words);
  return std::max(occupy(access.now, in_l1), texture_path_.free_at() - gpu_.texture.interval);
}

Cycle LoadStoreUnit::access_lines(const IssuedAccess& access) {
  const lower::Op& op = access.op;
  const std::span<const exec::LineAccess> lines = access.footprint.lines();
  const bool texture = takes_texture_path(op);
  SectorCache& cache = texture && gpu_.texture.bytes != 0 ? textures_ : l1_;
  for (const exec::LineAccess& line : lines) cache.prefetch(line.line);

  const double data_passes =
      overlaps_wgmma(access) && op.access.skips_l1 ? 0 : access.footprint.l1_wavefronts;
  const Cycle leaves =
      texture ? pass_texture_unit(access)
              : occupy(access.now, std::max(tag_passes(access.footprint), data_passes));

  const bool cacheable = texture || gpu_.l1.caches_global || op.access.space == ptx::Space::kLocal;
  Cycle done = leaves + (texture ? gpu_.texture.latency : gpu_.l1.latency);
  for (const exec::LineAccess& line : lines) {
    access.counts.sectors += count_bits(line.sectors);
    if (op.kind == OpKind::kStore || op.kind == OpKind::kAtomic) {
      write_line(access, line, leaves);
    } else if (!cacheable || op.access.skips_l1 || line.deferred != exec::StoreBuffer::kNone) {
      depend_on(send(Request::Kind::kRead, access, line, line.sectors, leaves));
    } else {
      done = std::max(done, read_line(cache, access, line, leaves));
    }
  }
  return done;
}

Cycle LoadStoreUnit::access(const IssuedAccess& access) {
  const exec::Footprint& footprint = access.footprint;
  Cycle done = read_constants(footprint.constants(), access.now);
  if (footprint.shared_wavefronts > 0 && !overlaps_wgmma(access)) {
    done = std::max(done, access_shared(access));
  }
  if (footprint.line_count == 0 && access.op.kind != OpKind::kTexture) return done;

  const size_t dependencies_before = dependencies_.size();
  done = std::max(done, access_lines(access));
  if (dependencies_.size() == dependencies_before) return done;
  open_.push_back({&access.op, access.warp, access.ticket, done});
  return kNever;
}

Cycle LoadStoreUnit::access_in_place_of(const IssuedAccess& access,
                                        std::span<const exec::LineAccess> touched) {
  Cycle done = this->access(access);
  if (access.footprint.line_count == 0 && !touched.empty()) {
    done = std::max(done, occupy(access.now, gpu_.shared.atomic_interval));
  }
  for (const exec::LineAccess& line : touched) {
    if (line.deferred == exec::StoreBuffer::kNone) continue;
    if (done != kNever) open_.push_back({&access.op, access.warp, access.ticket, done});
    done = kNever;
    dependencies_.push_back(
        {static_cast<uint32_t>(open_.size() - 1), static_cast<uint32_t>(requests_.size())});
    route(requests_.emplace_back(Request{.issued = access.now,
                                         .done = access.now + gpu_.l2.latency,
                                         .line = line.line,
                                         .deferred = line.deferred,
                                         .kind = Request::Kind::kUntimed}));
  }
  return done;
}

Cycle LoadStoreUnit::prefetch(const IssuedAccess& access, uint32_t& open_reads) {
  const Cycle done = this->access(access);
  if (done == kNever) {
    open_.back().prefetched = true;
    ++open_reads;
  }
  return std::min(done, std::max(path_.free_at(), access.now) + gpu_.l1.latency);
}

std::span<const OpenAccess> LoadStoreUnit::collect() {
  warpwise::prefetch(requests_);
  warpwise::prefetch(dependencies_);
  warpwise::prefetch(open_);
  for (const Fill& fill : fills_) prefetch_line(fill.ways.data());
  misses_.answer(requests_);
  for (const auto [access, request] : dependencies_) {
    OpenAccess& open = open_[access];
    const Cycle detour = takes_texture_path(*open.op) ? gpu_.texture.miss_latency : 0;
    open.done = later(open.done, requests_[request].done + detour);
  }
  for (const auto& [ways, request] : fills_) {
    const Cycle done = requests_[request].done;
    for (CacheLine& line : ways) line.ready = line.ready == kNever + request ? done : line.ready;
  }
  return open_;
}

void LoadStoreUnit::begin_window() {
  requests_.clear();
  open_.clear();
  dependencies_.clear();
  fills_.clear();
}

}  // namespace warpwise::timing
