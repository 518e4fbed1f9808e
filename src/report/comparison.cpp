#include "report/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "report/format.h"

namespace warpwise::report {
namespace {

constexpr size_t kComparedNameColumns = 44;

/// What a launch, or a set of launches, costs in each report.
struct Costs {
  double before = 0;
  double after = 0;

  double percent_more() const {
    if (before == 0) return after == 0 ? 0 : HUGE_VAL;
    return (after - before) * 100 / before;
  }
};

/// The launches of one kernel that are compared in one unit.
struct KernelChange {
  std::string_view name;
  std::string_view unit;
  uint64_t matched = 0;
  Costs total;

  uint64_t slower = 0;  // Past the limit.
  uint64_t missing = 0;
  uint64_t added = 0;
  uint64_t unfinished = 0;
  uint64_t reshaped = 0;
  uint64_t worst_occurrence = 0;
  Costs worst;

  bool fails() const { return slower + missing + unfinished != 0; }
};

class Comparer {
 public:
  Comparer(const StoredReport& before, const StoredReport& after, double limit_percent)
      : before_(before), after_(after), limit_percent_(limit_percent) {}

  std::vector<KernelChange> changes() const {
    std::vector<KernelChange> all;
    std::map<std::pair<std::string_view, std::string_view>, size_t> places;
    for (const LaunchPair& pair : match_launches(before_, after_)) {
      const StoredLaunch& launch = pair.before != nullptr ? *pair.before : *pair.after;
      const auto [place, fresh] = places.try_emplace({launch.name, unit_of(launch)}, all.size());
      if (fresh) all.push_back({.name = launch.name, .unit = unit_of(launch)});
      add(pair, all[place->second]);
    }
    std::ranges::stable_partition(all, &KernelChange::fails);
    return all;
  }

 private:
  bool same_clock() const { return before_.clock_mhz == after_.clock_mhz; }

  std::string_view unit_of(const StoredLaunch& launch) const {
    if (!launch.cycles) return "instructions";
    return same_clock() ? "cycles" : "ns";
  }

  double cost_of(const StoredLaunch& launch) const {
    if (!launch.cycles) return static_cast<double>(launch.warp_instructions);
    return same_clock() ? static_cast<double>(*launch.cycles) : launch.duration_ns;
  }

  void add(const LaunchPair& pair, KernelChange& change) const {
    if (pair.after == nullptr) {
      ++change.missing;
      return;
    }
    if (pair.after->status != "completed") ++change.unfinished;
    if (pair.before == nullptr) {
      ++change.added;
      return;
    }
    // What a launch did until it stopped says nothing of its speed.
    if (pair.before->status != "completed" || pair.after->status != "completed") return;
    check_timed_alike(*pair.before, *pair.after);

    const Costs costs{cost_of(*pair.before), cost_of(*pair.after)};
    ++change.matched;
    change.total.before += costs.before;
    change.total.after += costs.after;
    if (pair.before->shape != pair.after->shape) ++change.reshaped;
    constexpr double kRounding = 1e-10;
    if (costs.percent_more() <= limit_percent_ + kRounding) return;
    if (change.slower++ == 0 || costs.percent_more() > change.worst.percent_more()) {
      change.worst = costs;
      change.worst_occurrence = pair.before->occurrence;
    }
  }

  void check_timed_alike(const StoredLaunch& before, const StoredLaunch& after) const {
    if (before.cycles.has_value() == after.cycles.has_value()) return;
    fail(
        "launch {} of {} was timed in {} but not in {}. Make both with the same --mode and "
        "--kernel",
        before.occurrence, before.name, (before.cycles ? before_ : after_).origin,
        (before.cycles ? after_ : before_).origin);
  }

  const StoredReport& before_;
  const StoredReport& after_;
  double limit_percent_;
};

std::string cost_text(double cost) { return with_commas(std::llround(cost)); }

std::string change_text(const Costs& costs) {
  return costs.before == costs.after ? "same" : text("{:+.2f}%", costs.percent_more());
}

std::string remarks_on(const KernelChange& change) {
  std::string remarks;
  const auto remark = [&](uint64_t count, std::string_view what) {
    if (count != 0) remarks += text("    {}: {}\n", what, counted(count, "launch", "launches"));
  };
  if (change.slower != 0) {
    remarks += text("    SLOWER: {}. The worst is launch {}: {} to {} {}, {}\n",
                    counted(change.slower, "launch", "launches"), change.worst_occurrence,
                    cost_text(change.worst.before), cost_text(change.worst.after), change.unit,
                    change_text(change.worst));
  }
  remark(change.missing, "MISSING");
  remark(change.unfinished, "UNFINISHED");
  remark(change.added, "new");
  remark(change.reshaped, "another grid or block");
  return remarks;
}

std::string table_of(const std::vector<KernelChange>& changes) {
  const auto row = [](auto... cells) {
    return text("{:<44} {:>8} {:>15} {:>15} {:<12} {:>8}\n", cells...);
  };
  std::string table = row("kernel", "matched", "old", "new", "", "change");
  std::map<std::string_view, Costs> totals;
  for (const KernelChange& change : changes) {
    const std::string name = shorten_name(printable(change.name), kComparedNameColumns);
    table += change.matched == 0
                 ? name + "\n"
                 : row(name, with_commas(change.matched), cost_text(change.total.before),
                       cost_text(change.total.after), change.unit, change_text(change.total));
    table += remarks_on(change);
    if (change.matched == 0) continue;
    totals[change.unit].before += change.total.before;
    totals[change.unit].after += change.total.after;
  }
  for (const auto& [unit, total] : totals) {
    table += row("all matched launches", "", cost_text(total.before), cost_text(total.after), unit,
                 change_text(total));
  }
  return table;
}

double largest_error(const StoredReport& report) {
  double largest = 0;
  for (const StoredLaunch& launch : report.launches) largest = std::max(largest, launch.error);
  return largest;
}

std::string cautions(const StoredReport& before, const StoredReport& after) {
  const auto machine = [](const StoredReport& report) {
    return text("{} ({} SMs, {} MHz, {})", report.gpu, report.sm_count, report.clock_mhz,
                report.scheduler);
  };
  std::string notes;
  const auto note = [&](const std::string& line) { notes += text("note: {}\n", printable(line)); };
  if (machine(before) != machine(after)) {
    note(text("the old report is of {}, and the new one of {}", machine(before), machine(after)));
  }
  for (const StoredReport* report : {&before, &after}) {
    if (report->launches.empty()) note(text("{} has no launch", report->origin));
    if (!report->deterministic) note(text("the run of {} may not repeat exactly", report->origin));
    if (report->extrapolated) note(text("{} has extrapolated figures", report->origin));
    if (const double error = largest_error(*report); error != 0) {
      note(text("{} has estimates from sampled mode, which may be off by up to {}", report->origin,
                format_percent(error)));
    }
    if (report->exit_status != 0) {
      note(text("the run of {} ended with status {}", report->origin, report->exit_status));
    }
  }
  return notes;
}

}  // namespace

Comparison compare_reports(const StoredReport& before, const StoredReport& after,
                           double limit_percent) {
  const std::vector<KernelChange> changes = Comparer(before, after, limit_percent).changes();
  const auto failing = static_cast<uint64_t>(std::ranges::count_if(changes, &KernelChange::fails));
  const std::string verdict =
      failing == 0
          ? text("passed: no launch is missing, or more than {}% slower", limit_percent)
          : text("FAILED: {} a launch that is missing, unfinished, or more than {}% slower",
                 counted(failing, "kernel has", "kernels have"), limit_percent);
  return {text("{}\n{}{} (simulated)\n", table_of(changes), cautions(before, after), verdict),
          failing == 0};
}

}  // namespace warpwise::report
