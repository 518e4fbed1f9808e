#include "embedded/decision_log.h"

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "base/error.h"
#include "embedded/settings.h"
#include "ptx/names.h"

namespace warpwise::embedded {
namespace {

/// With an occasion, it is a new decision even if it is the same.
void write_line(const RegisteredKernel& kernel, const std::string& outcome,
                const std::string& occasion) {
  static std::mutex mutex;
  static std::map<const void*, std::string> last_outcomes;
  const std::scoped_lock lock(mutex);
  const bool same = std::exchange(last_outcomes[kernel.host_function], outcome) == outcome;
  if (same && occasion.empty()) return;
  say(text("{}: {}{}", ptx::demangle(kernel.name), outcome,
           occasion.empty() ? "" : text(" [{}]", occasion)));
}

std::string outcome_of(const placer::Record& record, std::span<const placer::Order> orders) {
  std::string outcome = record.left_alone.empty() ? "" : "left alone: " + record.left_alone;
  const auto add = [&](const std::string& part) {
    outcome += (outcome.empty() ? "" : "; ") + part;
  };
  for (const placer::ArrayRecord& array : record.arrays) {
    if (array.to != array.from) add(text("{} to {}", array.name, array.to));
    for (const placer::Order& order : orders) {
      if (order.array != array.name || order.memory == array.to) continue;
      add(text("{} not to {}{}{}", array.name, order.memory, array.note.empty() ? "" : ": ",
               array.note));
    }
  }
  return outcome;
}

}  // namespace

void log_decision(const RegisteredKernel& kernel, const placer::Record& record,
                  std::span<const placer::Order> orders) {
  if (!settings().logs) return;
  std::string occasion = record.occasion;
  if (!occasion.empty() && record.before.cycles > 0) {
    occasion +=
        text("; modelled cycles {:.0f} to {:.0f}", record.before.cycles, record.after.cycles);
  }
  write_line(kernel, outcome_of(record, orders), occasion);
}

void log_left_alone(const RegisteredKernel& kernel, std::string_view reason) {
  if (settings().logs) write_line(kernel, text("left alone: {}", reason), "");
}

}  // namespace warpwise::embedded
