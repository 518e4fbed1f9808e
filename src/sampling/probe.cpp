#include "sampling/probe.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "exec/functional.h"
#include "exec/stop.h"
#include "sampling/access_log.h"
#include "sampling/measurement.h"
#include "sampling/plan.h"

namespace warpwise::sampling {
namespace {

/// So many operations say enough of a launch that is plainly large.
constexpr uint64_t kOpening = 4096;
constexpr size_t kMostOldBytes = size_t{64} << 20;

[[noreturn]] void give_up() { throw exec::Stop{exec::Outcome::kAborted}; }

class NoServices final : public exec::Services {
 public:
  void print(std::string_view /*output*/) override { give_up(); }
  void print_assertion(std::string_view /*message*/) override { give_up(); }
  uint64_t allocate(uint64_t /*bytes*/, uint64_t /*alignment*/) override { give_up(); }
  bool release(uint64_t /*address*/) override { give_up(); }
  void warn(std::string_view /*message*/) override { give_up(); }
  void progress(uint64_t /*blocks_done*/, uint64_t /*warp_instructions*/) override {}
  bool host_can_write() override { return false; }
};

/// Stops the run once the launch is seen to be large.
class Budget final : public BlockLog {
 public:
  explicit Budget(const exec::Grid& grid)
      : BlockLog(grid.launch.grid, grid.program.ops.size(), {}, {}) {}

  void warp_ran(const exec::Warp& warp, uint64_t work) override {
    BlockLog::warp_ran(warp, work);
    if (operations < kOpening) return;
    // A block that has not ended may be far longer, so the guess must be safely above the limit.
    const double plainly_large = blocks_done == 0 ? 16 * kSmallLaunch : 2 * kSmallLaunch;
    exceeded = real(operations) > kSmallLaunch || guess() > plainly_large;
    if (exceeded) give_up();
  }

  double guess() const { return real(operations) * real(blocks) / real(blocks_done + 1); }

  bool exceeded = false;
};

/// As far as can be told without changing the shadow.
void add_coldness(Signature& signature, std::span<const Touch> touches, const L2Shadow& shadow) {
  std::vector<double> atomic_loads(shadow.atomic_loads().size());
  for (const Touch& touch : touches) {
    const L2Shadow::Found found = shadow.peek(touch);
    const auto missing = static_cast<uint8_t>(touch.sectors & ~found.near);
    signature.traffic.crossed += count_bits(missing);
    signature.traffic.dram_reads += count_bits(static_cast<uint8_t>(missing & ~found.home));
    if (touch.kind < timing::Request::Kind::kAtomic) continue;
    atomic_loads[shadow.atomic_unit_of(touch.line)] += shadow.atomic_cycles(touch);
  }
  signature.busiest_atomic_unit = std::ranges::max(atomic_loads);
}

}  // namespace

class Probe::Journal final : public AccessLog {
 public:
  Journal(const exec::Grid& grid, Probe& probe)
      : AccessLog(grid.gpu, grid.environment.memory, grid.launch.grid, grid.wave_blocks,
                  [&probe](std::span<const Touch> more) {
                    probe.touches_.insert(probe.touches_.end(), more.begin(), more.end());
                  }),
        probe_(probe) {}

  void access(const lower::Op& op, const exec::Warp& warp, const exec::Addresses& at,
              std::span<const exec::LineGroup> groups) override {
    AccessLog::access(op, warp, at, groups);
    if (op.kind != lower::OpKind::kStore && op.kind != lower::OpKind::kAtomic) return;
    for (const exec::LineGroup& group : groups) {
      const unsigned first = lowest_bit(group.sectors);
      overwrite(at.base + group.offset + uint64_t{first} * spec::kSectorBytes,
                uint64_t{std::bit_width(group.sectors) - first} * spec::kSectorBytes);
    }
  }

  /// Outside the arena, the rest of a sector may be the host's own.
  void overwrite(uint64_t address, uint64_t bytes) override {
    if (!memory_.holds(address) || probe_.old_bytes_.size() > kMostOldBytes) give_up();
    const std::byte* const old = exec::host_pointer(address);
    probe_.old_bytes_.insert(probe_.old_bytes_.end(), old, old + bytes);
    probe_.overwritten_.push_back({address, bytes});
  }

 private:
  Probe& probe_;
};

Probe::Probe(const exec::Grid& grid, const L2Shadow& shadow) {
  NoServices services;
  Budget budget(grid);
  Journal journal(grid, *this);
  const exec::LaunchResult result = exec::run_functional(grid.gpu, grid.launch,
                                                         {.memory = grid.environment.memory,
                                                          .services = services,
                                                          .share = &budget,
                                                          .listener = &journal});
  journal.flush();
  if (result.outcome != exec::Outcome::kCompleted && !budget.exceeded) return;

  verdict = budget.exceeded ? Verdict::kLarge : Verdict::kSmall;
  operations = budget.exceeded ? budget.guess() : real(budget.operations);
  counts = std::move(budget.counts);
  signature.counts = sum_of(counts);
  signature.touches_per_operation = factor_of(real(journal.touches()), real(budget.operations));
  signature.longest_warp = budget.longest_warp;
  add_coldness(signature, touches_, shadow);
}

Probe::~Probe() {
  size_t end = old_bytes_.size();
  for (size_t index = overwritten_.size(); index-- > 0;) {
    const auto [address, bytes] = overwritten_[index];
    end -= bytes;
    std::memcpy(exec::host_pointer(address), &old_bytes_[end], bytes);
  }
}

void Probe::keep(L2Shadow& shadow) {
  overwritten_.clear();
  shadow.apply(touches_);
}

}  // namespace warpwise::sampling
