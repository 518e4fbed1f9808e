#include "lower/dependences.h"

#include <unordered_map>
#include <utility>

#include "lower/effects.h"
#include "lower/footprint.h"

namespace warpwise::lower {
namespace {

class DependenceFinder {
 public:
  DependenceFinder(Dependences& graph, Forms& forms) : graph_(graph), forms_(forms) {}

  void add(const Instr& instr) {
    follow_registers(instr);
    follow(wall_);
    const Effect effect = effect_of(instr);
    if (effect == Effect::kAccess) follow_accesses(instr);
    if (effect >= Effect::kMeeting || writes_.size() > kMaxWrites) follow_all_accesses();
    if (effect == Effect::kWall) {
      for (uint32_t earlier = wall_.value_or(0); earlier < at_; ++earlier) follow(earlier);
      wall_ = at_;
    }
    forms_.step(instr);
    ++at_;
  }

 private:
  /// Each access is compared with at most this many writes, which keeps the work linear.
  static constexpr size_t kMaxWrites = 64;

  struct Users {
    std::optional<uint32_t> writer;
    std::vector<uint32_t> readers;
  };
  struct Earlier {
    uint32_t at;
    Footprint footprint;
    bool read_only;
  };

  void follow(std::optional<uint32_t> earlier, bool carries_data = false) {
    if (!earlier || *earlier == at_) return;
    std::vector<Dependences::Edge>& edges = graph_.after[*earlier];
    if (edges.empty() || edges.back().to != at_) {
      edges.push_back({at_, false});
      ++graph_.before[at_];
    }
    edges.back().carries_data |= carries_data;
  }

  void follow_registers(const Instr& instr) {
    instr.for_each_use([&](Value use) {
      if (!use.is_register()) return;
      Users& users = registers_[use.index];
      follow(users.writer, true);
      users.readers.push_back(at_);
    });
    for (const Value result : instr.results()) {
      if (!result.is_register()) continue;
      Users& users = registers_[result.index];
      follow(users.writer, true);
      for (const uint32_t reader : users.readers) follow(reader);
      users = {at_, {}};
    }
  }

  void follow_accesses(const Instr& instr) {
    const Access& access = instr.op.access;
    if (access.space == ptx::Space::kConst || access.space == ptx::Space::kParam) return;
    follow(meeting_);
    if (access.strong) follow(std::exchange(strong_, at_));

    // A strong load counts as a write: what follows it may depend on the thread that it hears from.
    const bool writes = !is_load(instr) || access.strong;
    Earlier self{at_, Footprint(instr, forms_), access.read_only};
    if (access.strong) self.footprint.bytes = ~uint32_t{0};
    const auto follow_overlapping = [&](const std::vector<Earlier>& accesses) {
      for (const Earlier& other : accesses) {
        const bool overlaps = self.read_only || other.read_only
                                  ? self.footprint.surely_overlaps(other.footprint)
                                  : self.footprint.may_overlap(other.footprint);
        if (overlaps) follow(other.at);
      }
    };
    follow_overlapping(writes_);
    if (writes) follow_overlapping(reads_);
    (writes ? writes_ : reads_).push_back(self);
  }

  void follow_all_accesses() {
    follow(std::exchange(meeting_, at_));
    for (const Earlier& access : std::exchange(writes_, {})) follow(access.at);
    for (const Earlier& access : std::exchange(reads_, {})) follow(access.at);
  }

  Dependences& graph_;
  Forms& forms_;
  uint32_t at_ = 0;
  std::unordered_map<uint32_t, Users> registers_;
  std::vector<Earlier> reads_;  // Since the last meeting, like the next.
  std::vector<Earlier> writes_;
  std::optional<uint32_t> strong_;
  std::optional<uint32_t> meeting_;
  std::optional<uint32_t> wall_;
};

}  // namespace

Dependences::Dependences(const std::vector<Instr>& code, Forms& forms)
    : after(code.size()), before(code.size()) {
  forms.begin_block();
  DependenceFinder finder(*this, forms);
  for (const Instr& instr : code) finder.add(instr);
}

void reorder(std::vector<Instr>& code, const std::vector<uint32_t>& order) {
  std::vector<Instr> ordered;
  ordered.reserve(code.size());
  for (const uint32_t at : order) ordered.push_back(code[at]);
  code = std::move(ordered);
}

}  // namespace warpwise::lower
