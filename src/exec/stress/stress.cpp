#include "exec/stress/stress.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "exec/stress/block_view.h"
#include "exec/stress/dice.h"

namespace warpwise::exec::stress {
namespace {

using lower::OpKind;

constexpr uint32_t kLongestDelayLog = 9;

/// How hard one launch is stressed in each way. No one setting finds every bug, so the seed
/// chooses. Lengths are logarithms, for Dice::length, and times are in rounds.
struct Temper {
  explicit Temper(Dice& dice)
      : quantum(dice.between(2, 8)),
        hold(dice.between(4, 9)),
        turns_per_hold(16U << dice.below(5)),
        delay(dice.between(5, kLongestDelayLog)),
        late_quarters(dice.between(2, 4)),
        stale_quarters(dice.between(2, 4)),
        staggers(dice.one_in(2)),
        pauses(!dice.one_in(3)) {}

  uint32_t quantum;
  uint32_t hold;
  uint32_t turns_per_hold;
  uint32_t delay;
  uint32_t late_quarters;   // Of the stores.
  uint32_t stale_quarters;  // Of the lines.
  bool staggers;            // Blocks and warps start far apart. Some races need them close.
  bool pauses;              // Warps are held back just after they synchronise.
};

/// A spinning warp rests for up to 2^this rounds, since its polls cost the host and change nothing.
constexpr uint32_t kLongestRestLog = 5;
/// A view catches up by itself after between this many rounds and twice as many.
constexpr uint32_t kViewLifetime = 1024;

class Stress final : public Perturbation {
 public:
  explicit Stress(uint64_t seed) : dice_(seed), temper_(dice_) {}

  void begin_round(std::span<Block*> resident) override {
    drain(late_at(++round_));
    dice_.shuffle(resident);
  }

  std::span<const Step> begin_turn(const Block& block) override {
    Resident& resident = *(current_ = &residents_[&block]);
    if (resident.view == nullptr || resident.index != block.index) start(block, resident);
    steps_.clear();
    if (round_ < resident.held_until) return steps_;
    if (round_ >= resident.view_expires) {
      resident.view->acquire();
      resident.view_expires = round_ + dice_.between(kViewLifetime, 2 * kViewLifetime);
    }
    for (const unsigned warp : SetBits(block.runnable)) {
      if (round_ < resident.warp_held_until[warp]) continue;
      steps_.push_back({warp, dice_.length(temper_.quantum)});
      resident.warp_held_until[warp] = perhaps_hold(temper_.turns_per_hold);
    }
    if (!steps_.empty()) resident.held_until = perhaps_hold(2 * temper_.turns_per_hold);
    dice_.shuffle(std::span(steps_));
    return steps_;
  }

  void note_spin(const Warp& warp) override { hold(warp, kLongestRestLog); }

  bool prepare(const lower::Op& op, const Warp& warp) override {
    // These reach memory directly. They must find the block's stores there, and the block theirs.
    // malloc and free also hand memory from one thread to another.
    const bool copies_in_bulk = op.kind == OpKind::kBulkCopy || op.kind == OpKind::kTensorCopy;
    const bool calls = op.kind == OpKind::kService;
    const bool reads =
        copies_in_bulk || calls || op.kind == OpKind::kCopy || op.kind == OpKind::kTexture;
    const bool writes = (copies_in_bulk && op.mode_as<lower::Bulk>() != lower::Bulk::kLoad) ||
                        (calls && op.mode_as<lower::Service>() != lower::Service::kPrintf);
    // That of st.async is a release for the cluster.
    const bool completes =
        op.kind == OpKind::kMbarrier && op.mode_as<lower::Mbarrier>() == lower::Mbarrier::kComplete;
    if (op.access.releases || reads || completes) current_->view->release();
    if (op.access.acquires || writes) current_->view->acquire();
    return perhaps_pause(op, warp);
  }

  bool access(const Transfer& transfer, std::span<const LineGroup> groups) override {
    bool changes = false;
    for (const LineGroup& group : groups) {
      switch (transfer.op->kind) {
        case OpKind::kLoad: current_->view->load(transfer, group); break;
        case OpKind::kAtomic: changes |= current_->view->update(transfer, group); break;
        default:
          changes = changes || transfer.store_would_change(group.lanes);
          store(transfer, group);
      }
    }
    return changes;
  }

  void settle() override {
    for (size_t ahead = 1; ahead <= late_.size(); ++ahead) drain(late_at(round_ + ahead));
    history_.forget();
  }

 private:
  struct Resident {
    Dim3 index;
    std::shared_ptr<BlockView> view;  // It outlives the block while stores wait in it.
    uint64_t view_expires = 0;
    uint64_t held_until = 0;
    std::array<uint64_t, sizeof(WarpMask) * 8> warp_held_until{};
  };

  struct LateStore {
    uint64_t due;
    uint64_t line_address;
    std::shared_ptr<BlockView> view;
  };

  /// A new block's view is as old as the launch, as if its SM had fetched every line then.
  void start(const Block& block, Resident& resident) {
    resident.index = block.index;
    resident.view = std::make_shared<BlockView>(history_, dice_.bits(), temper_.stale_quarters);
    resident.held_until = temper_.staggers ? perhaps_hold(2) : 0;
    resident.view_expires = std::max(round_, resident.held_until) + kViewLifetime;
    for (size_t warp = 0; warp < block.warps.size(); ++warp) {
      resident.warp_held_until[warp] = temper_.staggers ? perhaps_hold(2) : 0;
    }
  }

  uint64_t perhaps_hold(uint32_t odds) {
    return dice_.one_in(odds) ? round_ + dice_.length(temper_.hold) : 0;
  }

  void hold(const Warp& warp, uint32_t longest_log) {
    uint64_t& until = current_->warp_held_until[warp.index];
    until = std::max(until, round_ + dice_.length(longest_log));
  }

  /// Races open between the steps of a protocol. An operation pauses the less often the more it
  /// has, so that the rare ones get the attention and a contended lock stays quick.
  bool perhaps_pause(const lower::Op& op, const Warp& warp) {
    const bool signals = op.access.strong && !op.polls();
    if (!temper_.pauses || !(signals || op.kind == OpKind::kAtomic || op.kind == OpKind::kFence)) {
      return false;
    }
    uint32_t& pauses = pauses_[&op];
    if (!dice_.one_in(2 + pauses / 4)) return false;
    ++pauses;
    hold(warp, temper_.hold);
    return true;
  }

  void store(const Transfer& transfer, const LineGroup& group) {
    // Stores that signal are the more often prompt, so that they overtake what they announce.
    const bool prompt =
        (transfer.op->access.strong && dice_.one_in(2)) || dice_.below(4) >= temper_.late_quarters;
    const uint64_t due = prompt ? round_ : round_ + 4 * uint64_t{dice_.length(temper_.delay - 2)};
    const uint64_t address = line_address_of(transfer, group);
    current_->view->store(transfer, group, due);
    if (prompt) return current_->view->drain(address, round_);
    late_at(due).push_back({due, address, current_->view});
  }

  std::vector<LateStore>& late_at(uint64_t round) { return late_[round % late_.size()]; }

  static void drain(std::vector<LateStore>& stores) {
    for (const LateStore& store : stores) store.view->drain(store.line_address, store.due);
    stores.clear();
  }

  Dice dice_;
  Temper temper_;
  uint64_t round_ = 0;

  History history_;
  std::array<std::vector<LateStore>, 1U << kLongestDelayLog> late_;  // By round, in a ring.

  std::unordered_map<const Block*, Resident> residents_;
  Resident* current_ = nullptr;
  std::vector<Step> steps_;
  std::unordered_map<const lower::Op*, uint32_t> pauses_;
};

}  // namespace

std::unique_ptr<Perturbation> make_stress(uint64_t seed, uint64_t launch_number) {
  return std::make_unique<Stress>(mix_bits(seed + 1) + launch_number);
}

}  // namespace warpwise::exec::stress
