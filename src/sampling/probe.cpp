#include "sampling/probe.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "exec/functional.h"
#include "exec/stop.h"
#include "sampling/access_log.h"
#include "sampling/measurement.h"
#include "sampling/plan.h"

namespace warpwise::sampling {
namespace {

/// So much says enough of a launch that is plainly large.
constexpr double kOpening = 4096;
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
  Budget(const exec::Grid& grid, const std::vector<Touch>& touches)
      : BlockLog(grid.launch.grid, grid.program.ops.size(), {}, {}), touches_(touches) {}

  void warp_ran(const exec::Warp& warp, uint64_t executed) override {
    BlockLog::warp_ran(warp, executed);
    if (spent() < kOpening) return;
    // A block that has not ended may be far longer, and then a smaller model would do.
    const double plainly_large = (blocks_done == 0 ? 16 : 2) * kSmallLaunch;
    exceeded = spent() > kSmallLaunch || guess() > plainly_large;
    if (exceeded) give_up();
  }

  double spent() const { return real(operations) + kCostOfLine * real(touches_.size()); }
  double guess() const { return spent() * real(blocks) / real(std::min(blocks_done + 1, blocks)); }

  bool exceeded = false;

 private:
  const std::vector<Touch>& touches_;
};

/// As far as can be told without changing the shadow.
void add_coldness(Signature& signature, std::span<const Touch> touches, const L2Shadow& shadow) {
  std::vector<double> loads(shadow.loads().size());
  for (const Touch& touch : touches) {
    const L2Shadow::Found found = shadow.peek(touch);
    const auto missing = static_cast<uint8_t>(touch.sectors & ~found.near);
    signature.traffic.crossed += count_bits(missing);
    signature.traffic.dram_reads += count_bits(static_cast<uint8_t>(missing & ~found.home));
    if (touch.kind == timing::Request::Kind::kRead) continue;
    loads[shadow.unit_of(touch)] += shadow.cycles_of(touch);
  }
  signature.busiest_unit = std::ranges::max(loads);
}

}  // namespace

class Probe::Journal final : public AccessLog<Journal> {
 public:
  Journal(const exec::Grid& grid, Probe& probe) : AccessLog(grid), probe_(probe) {}

  /// Reads of recent lines are dropped, as L1 would.
  bool take(const Touch& touch) {
    const auto bits = std::bit_cast<uint64_t>(touch);
    uint64_t& recent = recent_[(touch.line ^ touch.line >> 9) % recent_.size()];
    if (std::exchange(recent, bits) != bits || touch.kind != timing::Request::Kind::kRead) {
      probe_.touches_.push_back(touch);
    }
    return true;
  }

  uint32_t access(const lower::Op& op, const exec::Warp& warp, const exec::Addresses& at,
                  std::span<const exec::LineGroup> groups) override {
    log(op, warp, at, groups);
    if (op.kind != lower::OpKind::kStore && op.kind != lower::OpKind::kAtomic) return 0;
    for (const exec::LineGroup& group : groups) {
      const unsigned first = lowest_bit(group.sectors);
      overwrite(at.base + group.offset + uint64_t{first} * spec::kSectorBytes,
                uint64_t{std::bit_width(group.sectors) - first} * spec::kSectorBytes);
    }
    return 0;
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
  std::array<uint64_t, 512> recent_{};
};

Probe::Probe(const exec::Grid& grid, const L2Shadow& shadow) {
  NoServices services;
  Journal journal(grid, *this);
  Budget budget(grid, touches_);
  const exec::LaunchResult result = exec::run_functional(grid.gpu, grid.launch,
                                                         {.memory = grid.environment.memory,
                                                          .services = services,
                                                          .share = &budget,
                                                          .listener = &journal});
  if (result.outcome != exec::Outcome::kCompleted && !budget.exceeded) return;

  verdict = budget.exceeded ? Verdict::kLarge : Verdict::kSmall;
  cost = budget.guess();
  counts = std::move(budget.counts);
  signature = Signature(counts);
  signature.slept = real(budget.slept);
  signature.touches_per_operation = factor_of(real(touches_.size()), real(budget.operations));
  signature.longest_warp = budget.longest_warp;
  add_coldness(signature, touches_, shadow);
  // Which partition has the lines of a few blocks is chance.
  if (budget.exceeded) signature.traffic.crossed = 0;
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
  for (const Touch& touch : touches_) shadow.apply(touch);
}

}  // namespace warpwise::sampling
