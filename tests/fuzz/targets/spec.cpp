#include <array>

#include "base/error.h"
#include "fuzz/targets.h"
#include "spec/expression.h"
#include "spec/load.h"

namespace warpwise::fuzz {
namespace {

using spec::LaneAddress;
using spec::Term;

constexpr uint32_t kBlockBytes = 128;
constexpr uint32_t kAccessBytes = 4;
constexpr auto kLanes =
    std::to_array<LaneAddress>({{0, 0}, {1, 4}, {5, 4}, {16, 4100}, {31, uint64_t{1} << 63}});

double any_name(const Term& term) { return static_cast<double>(term.name.size()) - 2; }

int64_t value_of_name(const Term& term, const LaneAddress& earlier, const LaneAddress& later) {
  const LaneAddress& lane = term.name.ends_with('1') ? earlier : later;
  if (term.name == "address1" || term.name == "address2") return static_cast<int64_t>(lane.address);
  if (term.name == "block1" || term.name == "block2") {
    return static_cast<int64_t>(lane.address / kBlockBytes);
  }
  if (term.name == "lane1" || term.name == "lane2") return lane.lane;
  return term.name == "bytes" ? kAccessBytes : static_cast<int64_t>(any_name(term));
}

bool holds_for(const spec::Formula& formula, const LaneAddress& earlier, const LaneAddress& later) {
  std::vector<int64_t> values;
  for (const Term& term : formula.terms()) {
    if (term.kind == Term::Kind::kOperation) {
      const auto& [a, b, c] = term.operands;
      values.push_back(spec::operate(term.op, values[a], values[b], values[c]));
    } else {
      values.push_back(term.kind == Term::Kind::kName ? value_of_name(term, earlier, later)
                                                      : static_cast<int64_t>(term.number));
    }
  }
  return values.back() != 0;
}

void compare_with_terms(const spec::Formula& formula) {
  const auto masks =
      spec::Expression(formula, any_name).conflicts(kLanes, kBlockBytes, kAccessBytes);
  for (size_t later = 0; later < kLanes.size(); ++later) {
    for (size_t earlier = 0; earlier < later; ++earlier) {
      const bool compiled = (masks[later] >> earlier & 1) != 0;
      require(compiled == holds_for(formula, kLanes[earlier], kLanes[later]),
              "a compiled expression gives what its terms do");
    }
  }
}

void require_stable_text(const spec::Gpu& gpu) {
  const std::string written = spec::to_toml(gpu);
  try {
    require(spec::to_toml(spec::parse_gpu(written, "written.toml")) == written,
            "a written description reads the same", written);
  } catch (const Error& error) {
    require(false, error.what(), written);
  }
}

}  // namespace

bool expression_target(std::string_view input) {
  return accepts<Error>("key", [&] {
    const spec::Formula formula(std::string(input), "key");
    accepts<Error>("key", [&] { formula.value(any_name); });
    accepts<Error>("key", [&] { formula.choice(any_name, [](const Term&) {}); });
    accepts<Error>("key", [&] { compare_with_terms(formula); });
  });
}

bool description_target(std::string_view input) {
  // The input must not choose a file to read, so one that starts with a table is given its base.
  if (input.find("extends") != std::string_view::npos) return false;
  const std::string toml = text("{}{}", input.starts_with('[') ? "extends = 'h100'\n" : "", input);
  return accepts<Error>("", [&] {
    const spec::Gpu gpu = spec::parse_gpu(toml, "input.toml");
    for (const spec::Memory& memory : gpu.memory.memories) {
      const uint32_t count = spec::count_transactions(memory, kLanes, kAccessBytes);
      require(count >= 1 && count <= kLanes.size(), "each lane is in one transaction");
    }
    require_stable_text(gpu);
  });
}

}  // namespace warpwise::fuzz
