#include "lower/schedule.h"

#include <ranges>
#include <set>
#include <utility>

#include "lower/dependences.h"
#include "lower/effects.h"
#include "lower/pressure.h"

namespace warpwise::lower {
namespace {

/// Round figures that hold from sm_75 to sm_90. They decide the order, and never the time.
uint32_t expected_latency(const Instr& instr) {
  const alu::Cost& cost = instr.op.cost;
  if (cost.operations == 0) return 0;
  if (is_far_access(instr)) return 400;
  if (cost.pipe == spec::Pipe::kLsu || instr.op.kind == OpKind::kSpecial) return 25;
  if (cost.pipe == spec::Pipe::kSfu) return 18U * cost.depth;
  return (cost.pipe == spec::Pipe::kFp64 ? 8U : 4U) * cost.depth;
}

int budget_for(int peak, std::optional<int> registers) {
  // ptxas saves registers in ways that we do not, so a block that seems full had some room.
  constexpr int kRoomWhenFull = 4;
  if (registers) return std::max(*registers, peak + kRoomWhenFull);
  for (const int step : {32, 40, 48, 56, 64, 72, 80, 96, 128, 168}) {
    if (peak + 3 * kRoomWhenFull <= step) return step - kRoomWhenFull;
  }
  return peak + kRoomWhenFull;
}

enum class Hoisting : uint8_t { kModerate, kToTheBudget };

class ListScheduler {
 public:
  ListScheduler(const std::vector<Instr>& code, Dependences graph, Pressure pressure,
                std::optional<int> registers, Hoisting hoisting)
      : code_(code),
        hoisting_(hoisting),
        graph_(std::move(graph)),
        pressure_(std::move(pressure)),
        budget_(budget_for(pressure_.peak(), registers)),
        nodes_(code.size()) {
    for (auto at = static_cast<uint32_t>(code.size()); at-- > 0;) {
      rank(at);
      if (graph_.before[at] == 0) waiting_.emplace(0, at);
    }
  }

  std::vector<uint32_t> find() {
    std::vector<uint32_t> order;
    while (order.size() < code_.size()) {
      while (!waiting_.empty() && waiting_.begin()->first <= now_) {
        const uint32_t at = waiting_.extract(waiting_.begin()).value().second;
        ready_[nodes_[at].urgency].emplace(nodes_[at].goal, at);
      }
      if (const std::optional<uint32_t> at = choose()) {
        issue(*at);
        order.push_back(*at);
      } else {
        now_ = waiting_.begin()->first;
      }
    }
    return order;
  }

 private:
  /// ptxas keeps about this many loads from shared memory ahead of their readers.
  static constexpr uint32_t kNearLoadsAhead = 10;
  /// Only far loads, and what they need, pass more instructions than this.
  static constexpr uint32_t kReach = 128;
  static constexpr size_t kCandidates = 8;
  static constexpr uint32_t kAddressLatency = 8;

  enum Urgency : uint8_t { kFeedsFarLoad, kFeedsNearLoad, kPlain };

  struct Node {
    Urgency urgency = kPlain;
    uint32_t goal = 0;  // The first load of that kind that it feeds, or else itself.
    uint64_t ready_at = 0;
    std::vector<uint32_t> near_loads;  // That it reads.
    bool unread = false;
  };

  bool is_near_load(uint32_t at) const {
    return code_[at].op.kind == OpKind::kLoad && !is_far_access(code_[at]);
  }

  void rank(uint32_t at) {
    std::pair best(kPlain, at);
    if (is_access(code_[at]) && code_[at].op.results > 0) {
      best.first = is_far_access(code_[at]) ? kFeedsFarLoad : kFeedsNearLoad;
    }
    for (const Dependences::Edge& edge : graph_.after[at]) {
      if (!edge.carries_data) continue;
      Node& reader = nodes_[edge.to];
      best = std::min(best, {reader.urgency, reader.goal});
      if (is_near_load(at)) reader.near_loads.push_back(at);
    }
    std::tie(nodes_[at].urgency, nodes_[at].goal) = best;
  }

  bool may_issue(uint32_t at) const {
    if (at == pressure_.head()) return true;
    const OpKind kind = code_[at].op.kind;
    if (kind == OpKind::kBarrier || kind == OpKind::kFence) return false;
    const Urgency urgency = nodes_[at].urgency;
    if (urgency == kPlain || (urgency == kFeedsNearLoad && hoisting_ == Hoisting::kModerate)) {
      if (at > pressure_.head() + kReach) return false;
      if (is_near_load(at) && unread_loads_ >= kNearLoadsAhead) return false;
    }
    const int growth = pressure_.growth(at);
    return growth <= 0 || pressure_.peak(at) + growth <= budget_;
  }

  /// Whether an earlier far load waits only for its address. If later ones passed it and filled the
  /// registers, it would be left to go alone, just before its reader.
  bool would_pass_a_load(uint32_t at) const {
    if (!is_far_access(code_[at])) return false;
    for (const auto& [ready_at, other] : waiting_) {
      if (ready_at > now_ + kAddressLatency) break;
      if (nodes_[other].urgency == kFeedsFarLoad && nodes_[other].goal < nodes_[at].goal)
        return true;
    }
    return false;
  }

  /// Loads keep their order when one has to wait for room, or later ones would take it.
  std::optional<uint32_t> choose() const {
    for (const Urgency urgency : {kFeedsFarLoad, kFeedsNearLoad}) {
      if (ready_[urgency].empty()) continue;
      if (const uint32_t at = ready_[urgency].begin()->second;
          may_issue(at) && !would_pass_a_load(at))
        return at;
    }
    if (nodes_[pressure_.head()].ready_at <= now_) return pressure_.head();
    for (const auto& [goal, at] : ready_[kPlain] | std::views::take(kCandidates)) {
      if (may_issue(at)) return at;
    }
    return std::nullopt;
  }

  void issue(uint32_t at) {
    Node& node = nodes_[at];
    ready_[node.urgency].erase({node.goal, at});
    pressure_.take(at);
    for (const uint32_t load : node.near_loads) {
      if (std::exchange(nodes_[load].unread, false)) --unread_loads_;
    }
    for (const Dependences::Edge& edge : graph_.after[at]) {
      uint64_t& ready_at = nodes_[edge.to].ready_at;
      if (edge.carries_data) {
        ready_at = std::max(ready_at, now_ + expected_latency(code_[at]));
        node.unread = is_near_load(at);
      }
      if (--graph_.before[edge.to] == 0) waiting_.emplace(ready_at, edge.to);
    }
    unread_loads_ += node.unread ? 1 : 0;
    now_ += code_[at].op.cost.operations;
  }

  const std::vector<Instr>& code_;
  Hoisting hoisting_;
  Dependences graph_;
  Pressure pressure_;
  int budget_;
  std::vector<Node> nodes_;
  std::set<std::pair<uint64_t, uint32_t>> waiting_;  // For operands, until this cycle.
  std::array<std::set<std::pair<uint32_t, uint32_t>>, kPlain + 1> ready_;  // By goal.
  uint64_t now_ = 0;
  uint32_t unread_loads_ = 0;
};

void order_blocks(Routine& routine, const InstrFactory& factory, std::optional<int> registers,
                  Hoisting hoisting) {
  const Liveness liveness(routine);
  Forms forms(routine, factory);
  for (uint32_t block = 0; block < routine.blocks.size(); ++block) {
    std::vector<Instr>& code = routine.blocks[block].code;
    ListScheduler scheduler(code, Dependences(code, forms), Pressure(routine, liveness, block),
                            registers, hoisting);
    reorder(code, scheduler.find());
  }
}

}  // namespace

void schedule(Routine& routine, const InstrFactory& factory, std::optional<int> registers) {
  order_blocks(routine, factory, registers, Hoisting::kModerate);
}

void hoist_loads_until(Routine& routine, const InstrFactory& factory, int registers) {
  order_blocks(routine, factory, registers, Hoisting::kToTheBudget);
}

}  // namespace warpwise::lower
