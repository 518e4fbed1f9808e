#include "cli/plan_collector.h"

#include <doctest/doctest.h>

namespace warpwise::cli {
namespace {

device::TuningRecord choice(const std::string& kernel, uint32_t threshold, uint64_t saved) {
  device::TuningRecord record;
  record.reconvergence.chosen = {{.before = {1000 + saved}, .after = {1000}}};
  record.reconvergence.plan = {.code = {{kernel, "print"}},
                               .reconverge = {{.threshold = threshold}}};
  return record;
}

TEST_CASE("a plan keeps each kernel's choice that saves most over all its launches") {
  PlanCollector collector;
  collector.add("a", choice("a", 8, 500));
  collector.add("b", choice("b", 4, 10));
  collector.add("a", {});
  for (int launch = 0; launch < 3; ++launch) collector.add("a", choice("a", 24, 200));

  const passes::Plan plan = collector.plan();
  REQUIRE(plan.entries.size() == 2);
  CHECK(plan.entries[0].reconverge.at(0).threshold == 24);
  CHECK(plan.entries[1].reconverge.at(0).threshold == 4);
  CHECK(collector.left_alone("a") == 1);
  CHECK(collector.left_alone("b") == 0);
}

}  // namespace
}  // namespace warpwise::cli
