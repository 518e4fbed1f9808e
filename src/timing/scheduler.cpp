#include "timing/scheduler.h"

#include <array>
#include <string>

#include "base/error.h"

namespace warpwise::timing {
namespace {

struct Row {
  std::string_view name;
  SchedulerFactory factory;
};

constexpr auto kSchedulers = std::to_array<Row>({
    {"gto", make_greedy_then_oldest},
    {"lrr", make_loose_round_robin},
});

}  // namespace

SchedulerFactory find_scheduler(std::string_view name) {
  std::string known;
  for (const Row& row : kSchedulers) {
    if (row.name == name) return row.factory;
    known += text("{}{}", known.empty() ? "" : ", ", row.name);
  }
  fail("there is no scheduler '{}'; choose one of {}", name, known);
}

}  // namespace warpwise::timing
