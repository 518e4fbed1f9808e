#include "spec/expression.h"

#include <utility>

#include "base/error.h"

namespace warpwise::spec {
namespace {

// The variables come first, in the order of kVariables. Each term has a row after them.
enum InputRow : uint8_t { kAddressRow, kBlockRow, kLaneRow, kBytesRow, kInputRows };
constexpr size_t kRowCount = kInputRows + Formula::kMaxTerms;
static_assert(kRowCount <= UINT8_MAX);

/// A row, or with a stride of 0 one value for every column.
struct Columns {
  const int64_t* first;
  size_t stride;

  int64_t operator[](size_t column) const { return first[column * stride]; }
};

template <Operator kOp>
void fill_row(int64_t* row, size_t count, Columns a, Columns b, const Columns& third) {
  const Columns c = third;
  for (size_t i = 0; i < count; ++i) row[i] = operate(kOp, a[i], b[i], c[i]);
}

constexpr auto kFillRow = []<size_t... kOps>(std::index_sequence<kOps...>) {
  return std::array{&fill_row<static_cast<Operator>(kOps)>...};
}
(std::make_index_sequence<kOperatorCount>());

int64_t whole_value(const Formula& formula, const Term& term, const Formula::Lookup& lookup) {
  constexpr double kMostExact = 0x1p53;
  const double value = term.kind == Term::Kind::kName ? lookup(term) : term.number;
  if (value != std::floor(value) || std::abs(value) >= kMostExact) {
    formula.refuse(term.offset, text("serialise takes whole numbers below 2^53, not {}", value));
  }
  return static_cast<int64_t>(value);
}

}  // namespace

Expression::Expression(const Formula& formula, const Formula::Lookup& lookup) {
  std::vector<Operand> compiled;
  for (const Term& term : formula.terms()) {
    const auto row = static_cast<uint8_t>(kInputRows + compiled.size());
    const auto variable =
        static_cast<size_t>(std::ranges::find(kVariables, term.name) - kVariables.begin());
    if (term.kind == Term::Kind::kOperation) {
      compiled.push_back(compile_operation(term, compiled, row));
    } else if (variable < kVariables.size()) {
      const auto input = static_cast<uint8_t>(variable / 2);
      const Reads lane = variable % 2 == 0 ? kEarlier : kLater;
      compiled.push_back({input, input == kBytesRow ? kNeither : lane});
    } else {
      constants_.push_back({row, whole_value(formula, term, lookup)});
      compiled.push_back({row, kNeither});
    }
  }
  result_ = compiled.back();
}

Expression::Operand Expression::compile_operation(const Term& term,
                                                  std::span<const Operand> compiled, uint8_t row) {
  Step step{.op = term.op, .result = {row, kNeither}};
  for (size_t i = 0; i < step.operands.size(); ++i) {
    step.operands[i] = compiled[term.operands[i]];
    step.result.reads = static_cast<Reads>(step.result.reads | step.operands[i].reads);
  }
  (step.result.reads == kBoth ? pair_steps_ : lane_steps_).push_back(step);
  return step.result;
}

std::array<LaneMask, kWarpSize> Expression::conflicts(std::span<const LaneAddress> lanes,
                                                      uint32_t block_bytes, uint32_t bytes) const {
  std::array<std::array<int64_t, kWarpSize>, kRowCount> rows;  // Each is written before it is read.
  for (size_t i = 0; i < lanes.size(); ++i) {
    rows[kAddressRow][i] = static_cast<int64_t>(lanes[i].address);
    rows[kBlockRow][i] = static_cast<int64_t>(lanes[i].address >> lowest_bit(block_bytes));
    rows[kLaneRow][i] = lanes[i].lane;
  }
  rows[kBytesRow][0] = bytes;
  for (const Constant& constant : constants_) rows[constant.row][0] = constant.value;

  const auto run = [&](const Step& step, size_t count, const auto& columns_of) {
    kFillRow[static_cast<size_t>(step.op)](
        rows[step.result.row].data(), count, columns_of(step.operands[0]),
        columns_of(step.operands[1]), columns_of(step.operands[2]));
  };
  const auto of_each_lane = [&](Operand operand) {
    return Columns{rows[operand.row].data(), operand.reads == kNeither ? 0U : 1U};
  };
  for (const Step& step : lane_steps_) {
    run(step, step.result.reads == kNeither ? 1 : lanes.size(), of_each_lane);
  }

  std::array<LaneMask, kWarpSize> masks{};
  for (size_t later = 1; later < lanes.size(); ++later) {
    const auto of_each_pair = [&](Operand operand) {
      if (operand.reads == kLater) return Columns{&rows[operand.row][later], 0};
      return of_each_lane(operand);
    };
    for (const Step& step : pair_steps_) run(step, later, of_each_pair);
    const Columns result = of_each_pair(result_);
    LaneMask mask = 0;
    for (size_t earlier = later; earlier-- > 0;) mask = 2 * mask + (result[earlier] != 0 ? 1 : 0);
    masks[later] = mask;
  }
  return masks;
}

uint32_t count_transactions(const Memory& memory, std::span<const LaneAddress> lanes,
                            uint32_t bytes) {
  if (lanes.size() > kWarpSize) fail("an access has {} lanes, more than a warp", lanes.size());
  const std::array<LaneMask, kWarpSize> conflicts =
      memory.serialise->conflicts(lanes, memory.block_bytes, bytes);
  std::array<LaneMask, kWarpSize> transactions{};
  uint32_t count = 0;
  for (unsigned lane = 0; lane < lanes.size(); ++lane) {
    uint32_t joined = 0;
    while ((transactions[joined] & conflicts[lane]) != 0) ++joined;
    transactions[joined] |= lane_bit(lane);
    count = std::max(count, joined + 1);
  }
  return count;
}

}  // namespace warpwise::spec
