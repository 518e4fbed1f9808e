#include "lower/counted_loop.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "lower/integer_op.h"

namespace warpwise::lower {
namespace {

constexpr int64_t kMaxCounterStep = int64_t{1} << 24;

/// A value as what a register held at the top of the trip, plus a number.
struct Stepped {
  Value from;  // None if it is not known.
  uint64_t offset = 0;
};

/// Follows copies and additions of literals through one trip.
class Trip {
 public:
  explicit Trip(const InstrFactory& factory) : factory_(factory) {}

  Stepped of(Value value) const {
    const auto known = value.is_register() ? written_.find(value.index) : written_.end();
    return known != written_.end() ? known->second : Stepped{value};
  }

  bool leaves_alone(Value value) const {
    return value.is_constant() || (value.is_register() && !written_.contains(value.index));
  }

  void step(const Instr& instr) {
    Stepped stepped;
    if (instr.is_move()) stepped = of(instr.values[1]);
    if (integer_op(instr).kind == IntegerOp::Kind::kAdd) {
      if (const auto number = factory_.literal_of(instr.values[2])) {
        stepped = of(instr.values[1]);
        stepped.offset += *number;
      }
    }
    for (const Value result : instr.results()) {
      if (result.is_register()) written_[result.index] = instr.guard ? Stepped{} : stepped;
    }
  }

 private:
  const InstrFactory& factory_;
  std::map<uint32_t, Stepped> written_;
};

/// The outcomes of comparing two integers for which a setp is true.
struct Outcomes {
  bool less = false;
  bool equal = false;
  bool greater = false;
};

std::optional<Outcomes> outcomes_of(const Instr& setp) {
  const std::string_view name = setp.mnemonic;
  constexpr size_t kLength = std::string_view("setp.lt.s32").size();
  if (!name.starts_with("setp.") || name.size() != kLength || name[8] == 'f' || name[9] == '1' ||
      setp.guard || setp.op.results != 1) {
    return std::nullopt;
  }
  const std::string_view test = name.substr(5, 2);
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, test) > 0;
  };
  return Outcomes{is({"ne", "lt", "le", "lo", "ls"}), is({"eq", "le", "ge", "ls", "hs"}),
                  is({"ne", "gt", "ge", "hi", "hs"})};
}

/// Reads the test of a loop that goes on while the guard of its last instruction is `goes_on`.
std::optional<CountedLoop> read_test(const std::vector<Instr>& code, const InstrFactory& factory,
                                     bool goes_on) {
  Trip trip(factory);
  const Instr* setp = nullptr;
  std::array<Stepped, 2> compared;
  for (const Instr& instr : code) {
    if (std::ranges::count(instr.results(), code.back().guard) > 0) {
      setp = &instr;
      compared = {trip.of(instr.values[1]), trip.of(instr.values[2])};
    }
    trip.step(instr);
  }
  std::optional<Outcomes> when = setp != nullptr ? outcomes_of(*setp) : std::nullopt;
  if (!when) return std::nullopt;
  if (!goes_on) when = {!when->less, !when->equal, !when->greater};

  const unsigned side = trip.leaves_alone(setp->values[2]) ? 0 : 1;
  CountedLoop loop;
  loop.counter = compared[side].from;
  loop.limit = setp->values[2 - side];
  const Stepped end = trip.of(loop.counter);
  if (!loop.counter.is_register() || end.from != loop.counter || !trip.leaves_alone(loop.limit)) {
    return std::nullopt;
  }
  loop.step = as_signed(end.offset, loop.counter);
  loop.lead = as_signed(compared[side].offset - end.offset, loop.counter);
  if (loop.step == 0 || loop.step > kMaxCounterStep || loop.step < -kMaxCounterStep) {
    return std::nullopt;
  }

  // From here on, `less` means short of the limit.
  if ((side == 1) != (loop.step < 0)) std::swap(when->less, when->greater);
  if (!when->less) return std::nullopt;
  using enum CountedLoop::Test;
  loop.test = when->greater ? kDiffers : when->equal ? kUpTo : kBefore;
  loop.is_signed = loop.test == kDiffers || setp->mnemonic[8] == 's';
  return loop;
}

std::optional<uint64_t> first_value(const Routine& routine, const InstrFactory& factory,
                                    const Graph& predecessors, uint32_t block, Value counter) {
  constexpr unsigned kMaxBlocksBack = 8;
  std::vector<uint32_t> ways_in = predecessors[block];
  std::erase(ways_in, block);
  for (unsigned back = 0; back < kMaxBlocksBack && ways_in.size() == 1; ++back) {
    for (const Instr& instr : std::views::reverse(routine.blocks[ways_in[0]].code)) {
      if (std::ranges::count(instr.results(), counter) == 0) continue;
      if (!instr.is_move() || instr.guard) return std::nullopt;
      return factory.literal_of(instr.values[1]);
    }
    ways_in = predecessors[ways_in[0]];
  }
  return std::nullopt;
}

/// Only for small numbers, which cannot wrap round.
std::optional<uint64_t> count_trips(const CountedLoop& loop, uint64_t start, uint64_t last) {
  constexpr int64_t kSmall = int64_t{1} << 30;
  const int64_t first = as_signed(
      start + static_cast<uint64_t>(loop.step) + static_cast<uint64_t>(loop.lead), loop.counter);
  const int64_t limit = as_signed(last, loop.counter);
  const int64_t least = loop.is_signed ? -kSmall : std::max<int64_t>(-loop.step, 0);
  if (std::min(first, limit) < least || std::max(first, limit) > kSmall) return std::nullopt;

  const int64_t stride = loop.step < 0 ? -loop.step : loop.step;
  int64_t distance = loop.step < 0 ? first - limit : limit - first;
  if (loop.test == CountedLoop::Test::kDiffers && (distance < 0 || distance % stride != 0)) {
    return std::nullopt;
  }
  if (loop.test == CountedLoop::Test::kUpTo) ++distance;
  return 1 + (std::max<int64_t>(distance, 0) + stride - 1) / stride;
}

}  // namespace

std::optional<CountedLoop> find_counted_loop(const Routine& routine, const InstrFactory& factory,
                                             const Graph& predecessors, uint32_t block) {
  const Block& body = routine.blocks[block];
  if (body.code.empty() || !body.code.back().guard.is_register()) return std::nullopt;
  const Op& last = body.code.back().op;
  const bool branches = last.kind == OpKind::kBranch;
  const bool branches_back = branches && last.target == block;
  if ((!branches && last.kind != OpKind::kExit) || branches_back == (body.next == block)) {
    return std::nullopt;
  }

  std::optional<CountedLoop> loop =
      read_test(body.code, factory, branches_back == (last.guard_flip == 0));
  if (!loop) return std::nullopt;
  if (branches) loop->exit = branches_back ? body.next : last.target;
  loop->start = first_value(routine, factory, predecessors, block, loop->counter);
  if (const auto limit = factory.literal_of(loop->limit); limit && loop->start) {
    loop->trips = count_trips(*loop, *loop->start, *limit);
  }
  return loop;
}

}  // namespace warpwise::lower
