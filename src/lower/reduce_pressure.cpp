#include "lower/reduce_pressure.h"

#include <set>

#include "lower/dependences.h"
#include "lower/effects.h"
#include "lower/pressure.h"

namespace warpwise::lower {
namespace {

/// Takes first what frees registers or uses a loaded value, then a load that all its readers are
/// waiting for, and otherwise keeps the order.
class FrugalOrder {
 public:
  FrugalOrder(const std::vector<Instr>& code, Dependences graph, Pressure pressure)
      : code_(code), graph_(std::move(graph)), pressure_(std::move(pressure)), nodes_(code.size()) {
    for (uint32_t at = 0; at < code.size(); ++at) {
      for (const Dependences::Edge& edge : graph_.after[at]) {
        if (!is_load(at)) {
          ++nodes_[edge.to].others_before;
        } else if (edge.carries_data) {
          nodes_[edge.to].loads.push_back(at);
          ++nodes_[at].busy_readers;
        }
      }
    }
    for (uint32_t at = 0; at < code.size(); ++at) {
      if (nodes_[at].others_before == 0) wait_for_loads(at);
      offer(at);
    }
  }

  std::vector<uint32_t> find() {
    std::vector<uint32_t> order;
    while (order.size() < code_.size()) {
      const uint32_t at = offers_.empty() ? pressure_.head() : offers_.begin()->second;
      offers_.erase({false, at});
      offers_.erase({true, at});
      order.push_back(at);
      for (const uint32_t reader : pressure_.take(at)) offer(reader);
      for (const Dependences::Edge& edge : graph_.after[at]) {
        --graph_.before[edge.to];
        if (!is_load(at) && --nodes_[edge.to].others_before == 0) wait_for_loads(edge.to);
        offer(edge.to);
      }
    }
    return order;
  }

 private:
  struct Node {
    std::vector<uint32_t> loads;  // Those that it reads.
    uint32_t others_before = 0;   // What it still follows, apart from loads.
    uint32_t busy_readers = 0;    // Of a load: those with others before them.
  };

  bool is_load(uint32_t at) const {
    return lower::is_load(code_[at]) && code_[at].op.access.space != ptx::Space::kConst;
  }

  void wait_for_loads(uint32_t at) {
    for (const uint32_t load : nodes_[at].loads) {
      if (--nodes_[load].busy_readers == 0) offer(load);
    }
  }

  void offer(uint32_t at) {
    if (graph_.before[at] != 0 || pressure_.is_taken(at)) return;
    const Node& node = nodes_[at];
    const bool wanted =
        is_load(at) ? node.busy_readers == 0 : pressure_.growth(at) <= 0 || !node.loads.empty();
    if (wanted) offers_.emplace(is_load(at), at);
  }

  const std::vector<Instr>& code_;
  Dependences graph_;
  Pressure pressure_;
  std::vector<Node> nodes_;
  std::set<std::pair<bool, uint32_t>> offers_;  // Whether it is a load, and its place.
};

}  // namespace

void reduce_pressure(Routine& routine, const InstrFactory& factory, int registers) {
  const Liveness liveness(routine);
  Forms forms(routine, factory);
  for (uint32_t block = 0; block < routine.blocks.size(); ++block) {
    std::vector<Instr>& code = routine.blocks[block].code;
    Dependences graph(code, forms);
    Pressure pressure(routine, liveness, block);
    const int peak = pressure.peak();
    if (peak <= registers) continue;
    std::vector<Instr> written = code;
    reorder(code, FrugalOrder(code, std::move(graph), std::move(pressure)).find());
    if (Pressure(routine, liveness, block).peak() >= peak) code = std::move(written);
  }
}

}  // namespace warpwise::lower
