#include "passes/reconverge/votes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/bits.h"
#include "passes/flow/reducible.h"
#include "passes/reconverge/parking.h"

namespace warpwise::passes {
namespace {

using ptx::Operand;
using ptx::Type;

/// If lanes may wait for each other through memory, all of them run once in so many rounds.
constexpr uint32_t kFairRoundPeriod = 64;

/// How a round's lanes are picked. Each makes its most frequent kind of round the cheapest.
enum class Poll : uint8_t {
  kAllWait,     // No lane is ever parked.
  kEnoughWait,  // Most rounds are of the common code.
  kEnoughRun,   // Most rounds are of the cheap code.
  kFair,        // As kEnoughWait, but no lane can starve.
};

/// What the two forms below share. A lane's state says where it was going: 0 for the point, above
/// for another block of the region, and below for an exit.
class Rounds {
 public:
  Rounds(FlowGraph& graph, const Region& region)
      : graph_(graph),
        region_(region),
        first_added_(graph.size()),
        members_(graph.new_register(Type::kB32, "members")),
        state_(graph.new_register(Type::kB32, "state")) {
    for (const uint32_t exit : region.exits) {
      exits_.push_back({-1 - static_cast<int32_t>(exits_.size()), exit});
      cut_[exit] = exits_.back().value;
    }
    cut_[region.point] = 0;
  }

  /// For a point that is reached once: the lanes meet, and part again if some have missed it.
  void meet_once() {
    std::vector<Case> cases = exits_;
    cases.push_back({0, region_.point});
    const uint32_t meeting = add_steering(graph_.add_dispatch(state_, cases));
    graph_.emit(meeting, "bar.warp.sync", {members_});
    for (const uint32_t block : region_.blocks) cut_edges(block, meeting);
    for (const uint32_t entry : region_.entries) {
      if (entry != region_.point) add_entrance(entry, entry);
    }
    give_cycles_one_entry();
  }

  void loop(const BlockList& parking, uint32_t threshold, Poll poll) {
    waits_ = graph_.new_register(Type::kPred, "waits");
    runs_ = graph_.new_register(Type::kPred, "runs");
    if (poll == Poll::kFair) round_ = graph_.new_register(Type::kB32, "round");
    if (poll == Poll::kEnoughRun) spare_ = graph_.new_register(Type::kB32, "spare");
    for (const uint32_t block : parking) cut_[block] = resume_state(block);
    for (const uint32_t entry : region_.entries) {
      if (entry != region_.point) resume_state(entry);
    }

    const uint32_t vote = add_steering(kNoNode);
    const uint32_t top = add_top(vote, poll);
    // Without exits, a loop ends only as its threads do.
    const uint32_t out = exits_.empty() ? top : graph_.add_dispatch(state_, exits_);
    if (poll == Poll::kAllWait) {
      vote_until_all_leave(vote, top, out);
    } else if (poll == Poll::kEnoughRun) {
      count_running(vote, top, out, threshold);
    } else {
      count_waiting(vote, top, out, threshold);
    }
    for (const uint32_t block : region_.blocks) cut_edges(block, vote);
    for (const uint32_t entry : region_.entries) begin_rounds(entry, top);
    give_cycles_one_entry();
  }

 private:
  /// A cut point leads into the middle of each cycle that goes past it.
  void give_cycles_one_entry() {
    BlockList blocks = region_.blocks;
    // Lanes come from the point far more often than from outside.
    std::ranges::stable_partition(blocks, [&](uint32_t block) { return block == region_.point; });
    for (uint32_t added = first_added_; added < graph_.size(); ++added) blocks.push_back(added);
    make_reducible(graph_, std::move(blocks));
  }

  uint32_t add_steering(uint32_t next) { return graph_.add_steering(region_.point, next); }

  Operand compute(uint32_t block, std::string mnemonic, Type type, std::vector<Operand> sources) {
    sources.insert(sources.begin(), graph_.new_register(type, "vote"));
    return graph_.emit(block, std::move(mnemonic), std::move(sources)).operands[0];
  }

  int32_t resume_state(uint32_t block) {
    const auto known = std::ranges::find(resumes_, block, &Case::block);
    if (known != resumes_.end()) return known->value;
    resumes_.push_back({static_cast<int32_t>(resumes_.size()) + 1, block});
    return resumes_.back().value;
  }

  /// A round begins here. Lanes with `waits_` go to the point, those with `runs_` to where they
  /// stopped, and the rest sit it out. The usual vote sets only the first of the two that is
  /// tested.
  uint32_t add_top(uint32_t vote, Poll poll) {
    using Group = std::pair<Operand, uint32_t>;
    Group usual{waits_, region_.point};
    const uint32_t top = add_steering(vote);
    graph_.blocks[top].code.emplace_back(ptx::Pragma{{"nounroll"}});
    if (!resumes_.empty()) {
      Group rare{runs_, graph_.add_dispatch(state_, resumes_)};
      if (poll == Poll::kEnoughRun) std::swap(usual, rare);
      const uint32_t clearing = add_steering(rare.second);
      graph_.emit(clearing, "mov.pred", {rare.first, integer(0)});
      const uint32_t others = add_steering(clearing);
      graph_.branch(others, negation_of(rare.first), vote);
      graph_.blocks[top].next = others;
    }
    graph_.branch(top, usual.first, usual.second);
    return top;
  }

  /// With no parking, every lane that is still in the region is at the point.
  void vote_until_all_leave(uint32_t vote, uint32_t top, uint32_t out) {
    graph_.emit(vote, "setp.eq.s32", {waits_, state_, integer(0)});
    graph_.branch(vote, compute(vote, "vote.sync.any.pred", Type::kPred, {waits_, members_}), top);
    graph_.blocks[vote].next = out;
  }

  Operand count_lanes(uint32_t block, const Operand& predicate) {
    const Operand lanes = compute(block, "vote.sync.ballot.b32", Type::kB32, {predicate, members_});
    return compute(block, "popc.b32", Type::kB32, {lanes});
  }

  /// While more lanes run than the threshold can spare, too few wait.
  void count_running(uint32_t vote, uint32_t top, uint32_t out, uint32_t threshold) {
    const Operand spare = spare_.value_or(Operand{});
    graph_.emit(vote, "setp.gt.s32", {runs_, state_, integer(0)});
    const Operand running = count_lanes(vote, runs_);
    graph_.branch(vote, compute(vote, "setp.gt.s32", Type::kPred, {running, spare}), top);

    // Some lanes may have left instead.
    const uint32_t release = add_steering(out);
    graph_.blocks[vote].next = release;
    graph_.emit(release, "setp.eq.s32", {waits_, state_, integer(0)});
    const Operand staying =
        compute(release, "add.s32", Type::kB32, {running, count_lanes(release, waits_)});
    const Operand beyond = compute(release, "sub.s32", Type::kB32, {staying, integer(threshold)});
    graph_.emit(release, "max.s32", {spare, beyond, integer(0)});
    graph_.emit(release, "setp.le.and.s32", {waits_, running, spare, waits_});
    graph_.emit(release, "setp.gt.and.s32", {runs_, running, spare, runs_});
    graph_.branch(release, compute(release, "setp.ne.s32", Type::kPred, {staying, integer(0)}),
                  top);
  }

  void count_waiting(uint32_t vote, uint32_t top, uint32_t out, uint32_t threshold) {
    graph_.emit(vote, "setp.eq.s32", {waits_, state_, integer(0)});
    const Operand count = count_lanes(vote, waits_);
    std::optional<Operand> is_usual;
    if (round_) {
      graph_.emit(vote, "add.s32", {*round_, *round_, integer(1)});
      const Operand phase =
          compute(vote, "and.b32", Type::kB32, {*round_, integer(kFairRoundPeriod - 1)});
      is_usual = compute(vote, "setp.ne.s32", Type::kPred, {phase, integer(0)});
    }
    const Operand least = integer(threshold);
    graph_.branch(vote,
                  is_usual
                      ? compute(vote, "setp.ge.and.u32", Type::kPred, {count, least, *is_usual})
                      : compute(vote, "setp.ge.u32", Type::kPred, {count, least}),
                  top);

    // Too few wait, so the others run, if there are any.
    const uint32_t refill = add_steering(out);
    graph_.blocks[vote].next = refill;
    graph_.emit(refill, "setp.gt.s32", {runs_, state_, integer(0)});
    const Operand some_run = compute(refill, "vote.sync.any.pred", Type::kPred, {runs_, members_});
    const Operand held =
        is_usual ? compute(refill, "and.pred", Type::kPred, {some_run, *is_usual}) : some_run;
    graph_.emit(refill, "setp.eq.and.s32", {waits_, state_, integer(0), negation_of(held)});
    if (!is_usual) {
      graph_.branch(refill,
                    compute(refill, "setp.ne.or.b32", Type::kPred, {count, integer(0), some_run}),
                    top);
      return;
    }
    // A lane that is done may hold a lock, so it leaves without the rest.
    const Operand stays = compute(refill, "setp.ge.s32", Type::kPred, {state_, integer(0)});
    graph_.emit(refill, "vote.sync.ballot.b32", {members_, stays, members_});
    graph_.branch(refill, stays, top);
  }

  /// The lanes that come in together are the members. Two such groups never wait for each other.
  uint32_t add_entrance(uint32_t entry, uint32_t next) {
    const uint32_t entrance = graph_.add_steering(entry, next);
    graph_.emit(entrance, "activemask.b32", {members_});
    graph_.redirect(region_.sources, entry, entrance);
    return entrance;
  }

  void begin_rounds(uint32_t entry, uint32_t top) {
    const uint32_t entrance = add_entrance(entry, top);
    const bool at_point = entry == region_.point;
    graph_.emit(entrance, "mov.s32", {state_, integer(at_point ? 0 : resume_state(entry))});
    graph_.emit(entrance, "mov.pred", {waits_, integer(at_point ? 1 : 0)});
    graph_.emit(entrance, "mov.pred", {runs_, integer(at_point ? 0 : 1)});
    if (round_) graph_.emit(entrance, "mov.s32", {*round_, integer(0)});
    if (spare_) graph_.emit(entrance, "mov.s32", {*spare_, integer(kWarpSize)});
  }

  /// Sends the cut edges of a block to the vote. The state is set before the branch, since a lane
  /// that goes the other way will set it again.
  void cut_edges(uint32_t block, uint32_t vote) {
    BlockList ways = graph_.blocks[block].targets;
    ways.push_back(graph_.blocks[block].next);
    if (std::ranges::none_of(ways, [&](uint32_t to) { return cut_.contains(to); })) return;
    const std::optional<ptx::Instruction> branch = graph_.blocks[block].branch;
    if (branch && branch->opcode() == "brx") return cut_cases(block, ways, vote);

    const uint32_t noting = graph_.split(block, graph_.blocks[block].code.size());
    const uint32_t leaving = graph_.split(noting, 0);
    graph_.blocks[noting].steering = true;
    std::erase_if(ways, [&](uint32_t to) { return !cut_.contains(to); });
    if (ways.size() == 2 && branch && branch->guard) {
      if (branch->guard->negated) std::swap(ways[0], ways[1]);
      graph_.emit(
          noting, "selp.s32",
          {state_, integer(cut_[ways[0]]), integer(cut_[ways[1]]), named(branch->guard->name)});
      graph_.blocks[leaving].branch.reset();
      graph_.blocks[leaving].targets.clear();
    } else {
      graph_.emit(noting, "mov.s32", {state_, integer(cut_[ways[0]])});
    }
    graph_.blocks[leaving].retarget([&](uint32_t to) { return cut_.contains(to) ? vote : to; });
  }

  void cut_cases(uint32_t block, const BlockList& ways, uint32_t vote) {
    for (const uint32_t way : ways) {
      if (!cut_.contains(way)) continue;
      const uint32_t noting = graph_.add_steering(block, vote);
      graph_.emit(noting, "mov.s32", {state_, integer(cut_[way])});
      graph_.redirect({&block, 1}, way, noting);
    }
  }

  FlowGraph& graph_;
  const Region& region_;
  uint32_t first_added_;
  std::map<uint32_t, int32_t> cut_;  // The blocks whose edges are cut, with their states.
  std::vector<Case> resumes_;
  std::vector<Case> exits_;
  Operand members_;
  Operand state_;
  Operand waits_;
  Operand runs_;
  std::optional<Operand> round_;
  std::optional<Operand> spare_;
};

}  // namespace

void steer_with_votes(FlowGraph& graph, Region region, uint32_t threshold, const Hazards& hazards) {
  const Graph successors = graph.successors();
  BlockList parking;
  if (region.repeats && threshold < kWarpSize) parking = parking_for_threshold(successors, region);
  add_parking_for_waits(graph, region, hazards, parking);
  if (!region.repeats && parking.empty()) return Rounds(graph, region).meet_once();

  region.include_point(successors);
  Poll poll = parking.empty() ? Poll::kAllWait : Poll::kEnoughWait;
  if (std::ranges::any_of(region.blocks,
                          [&](uint32_t block) { return hazards.polls(graph.blocks[block]); })) {
    poll = Poll::kFair;
  } else if (!parking.empty() && !is_merged_loop(successors, region)) {
    poll = Poll::kEnoughRun;
  }
  Rounds(graph, region).loop(parking, threshold, poll);
}

}  // namespace warpwise::passes
