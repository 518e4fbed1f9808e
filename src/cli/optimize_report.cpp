#include "cli/optimize_report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "cli/words.h"
#include "report/format.h"

namespace warpwise::cli {
namespace {

using report::counted;
using report::printable;
using report::with_commas;

constexpr size_t kOptimizedNameColumns = 96;
/// Of those that are left alone. The JSON has all.
constexpr size_t kMostUnchangedShown = 20;

double times_faster(auto before, auto after) {
  return after == 0 ? 1 : static_cast<double>(before) / static_cast<double>(after);
}

struct OptimizeTotals {
  explicit OptimizeTotals(const std::vector<KernelVerdict>& kernels) {
    for (const KernelVerdict& kernel : kernels) {
      before += kernel.before();
      after += kernel.after();
      changed += kernel.kept ? 1 : 0;
      for (const auto& [name, cycles] : kernel.scheduler_cycles) schedulers[name] = 0;
    }
    for (auto& [name, cycles] : schedulers) {
      for (const KernelVerdict& kernel : kernels) cycles += kernel.cycles_under(name);
    }
  }

  uint64_t before = 0;
  uint64_t after = 0;
  uint64_t changed = 0;
  std::map<std::string, uint64_t> schedulers;
};

std::string verdict_row(std::string_view label, std::string_view words) {
  return text("  {:<14} {}\n", label, printable(words));
}

std::string cycles_change(uint64_t before, uint64_t after) {
  return text("{} -> {} cycles ({:.2f}x)", with_commas(before), with_commas(after),
              times_faster(before, after));
}

std::string tally_row(const CandidateTally& tally, const KernelVerdict& kernel) {
  const std::string changes = join(changes_of(tally.candidate.plan), "; ");
  if (!tally.failure.empty()) {
    return verdict_row(tally.technique(), text("{}: {}", changes, tally.failure));
  }
  const std::string part = tally.launches == kernel.launches
                               ? ""
                               : " in " + counted(tally.launches, "launch", "launches");
  return verdict_row(tally.technique(), text("{:.2f}x{}: {}", tally.speedup(), part, changes));
}

std::string technique_rows(const KernelVerdict& kernel, std::string_view technique,
                           const std::string& why_none) {
  std::string rows;
  for (const CandidateTally& tally : kernel.tallies) {
    if (tally.technique() == technique) rows += tally_row(tally, kernel);
  }
  return rows.empty() && !why_none.empty() ? verdict_row(technique, "none: " + why_none) : rows;
}

std::string kept_rows(const KernelVerdict& kernel, const CandidateTally& choice) {
  std::string rows = verdict_row(
      "kept", text("{}. Memory ended up identical in {}", choice.technique(),
                   kernel.launches == 1 ? "its launch"
                                        : text("all {} launches", with_commas(kernel.launches))));
  if (kernel.untried_launches != 0) {
    rows += verdict_row("warning", text("a plan also changes the {} that the options left out",
                                        counted(kernel.untried_launches, "launch", "launches")));
  }
  if (choice.copy_cycles != 0) {
    rows += verdict_row("copies", text("{} of those cycles", with_commas(choice.copy_cycles)));
  }
  return rows;
}

std::string kernel_verdict_text(const KernelVerdict& kernel) {
  std::string rows =
      text("\n{}\n", report::shorten_name(printable(kernel.kernel.kernel), kOptimizedNameColumns));
  rows += verdict_row(counted(kernel.launches, "launch", "launches"),
                      cycles_change(kernel.before(), kernel.after()));
  if (kernel.obstacle.empty()) {
    rows += technique_rows(kernel, "placement", kernel.no_placement);
    rows += technique_rows(kernel, "reconvergence", kernel.no_reconvergence);
    rows += technique_rows(kernel, "both", "");
  }
  if (kernel.measured && kernel.measured->after_ns > 0) {
    const auto [before, after] = *kernel.measured;
    rows += verdict_row("measured", text("{} -> {} ({:.2f}x)", report::format_duration(before),
                                         report::format_duration(after), before / after));
  }
  return rows + (kernel.choice() != nullptr ? kept_rows(kernel, *kernel.choice())
                                            : verdict_row("left alone", kernel.reason));
}

std::string scheduler_table(const OptimizeResult& result, const OptimizeTotals& totals) {
  if (totals.schedulers.empty()) return "";
  constexpr size_t kNameColumns = 50;
  const auto row = [&](const std::string& name, uint64_t before, const auto& cycles_under) {
    std::string line = text("  {:<{}}", name, kNameColumns);
    for (const auto& [scheduler, total] : totals.schedulers) {
      line += text("{:>10.2f}x", times_faster(before, cycles_under(scheduler)));
    }
    return line + '\n';
  };
  std::string table = text(
      "\nOther warp schedulers need other hardware, so no plan holds them. Their simulated speed "
      "over {},\non the unchanged code:\n  {:<{}}",
      printable(result.scheduler), "", kNameColumns);
  for (const auto& [scheduler, total] : totals.schedulers) table += text("{:>11}", scheduler);
  table += '\n';
  size_t shown = 0;
  for (const KernelVerdict& kernel : result.kernels) {
    if (kernel.surveyed_launches == 0 || ++shown > kMostUnchangedShown) continue;
    table +=
        row(report::shorten_name(printable(kernel.kernel.kernel), kNameColumns), kernel.before(),
            [&](const std::string& name) { return kernel.cycles_under(name); });
  }
  return table + row("Total", totals.before,
                     [&](const std::string& name) { return totals.schedulers.at(name); });
}

using VerdictJson = nlohmann::ordered_json;

VerdictJson techniques_json(const CandidateTally* tally) {
  VerdictJson names = VerdictJson::array();
  if (tally != nullptr && tally->technique() != "reconvergence") names.push_back("placement");
  if (tally != nullptr && tally->technique() != "placement") names.push_back("reconverge");
  return names;
}

VerdictJson tally_json(const CandidateTally& tally) {
  VerdictJson json = {{"techniques", techniques_json(&tally)},
                      {"changes", changes_of(tally.candidate.plan)},
                      {"launches", tally.launches}};
  if (!tally.failure.empty()) {
    json["failure"] = tally.failure;
    return json;
  }
  json["cycles_before"] = tally.before;
  json["cycles_after"] = tally.after;
  json["copy_cycles"] = tally.copy_cycles;
  return json;
}

VerdictJson kernel_verdict_json(const KernelVerdict& kernel) {
  VerdictJson json = {{"name", kernel.kernel.kernel},
                      {"launches", kernel.launches},
                      {"untried_launches", kernel.untried_launches},
                      {"cycles_before", kernel.before()},
                      {"cycles_after", kernel.after()},
                      {"speedup", times_faster(kernel.before(), kernel.after())},
                      {"applied", techniques_json(kernel.choice())},
                      {"results_vary", kernel.results_vary}};
  if (!kernel.kept) json["left_alone"] = kernel.reason;
  if (!kernel.no_placement.empty()) json["no_placement"] = kernel.no_placement;
  if (!kernel.no_reconvergence.empty()) json["no_reconvergence"] = kernel.no_reconvergence;
  json["tried"] = VerdictJson::array();
  for (const CandidateTally& tally : kernel.tallies) json["tried"].push_back(tally_json(tally));
  if (kernel.measured && kernel.measured->after_ns > 0) {
    json["measured"] = {{"before_ns", kernel.measured->before_ns},
                        {"after_ns", kernel.measured->after_ns}};
  }
  json["surveyed_launches"] = kernel.surveyed_launches;
  json["scheduler_cycles"] = VerdictJson::object();
  for (const auto& [name, cycles] : kernel.scheduler_cycles) {
    json["scheduler_cycles"][name] = kernel.cycles_under(name);
  }
  return json;
}

}  // namespace

std::string optimize_summary(const OptimizeResult& result) {
  const OptimizeTotals totals(result.kernels);
  std::string summary =
      text("\nwarpwise optimize: cycles are simulated on the {}, copies included\n",
           printable(result.gpu));
  if (result.measured_on)
    summary += text("Times are measured on {}\n", printable(*result.measured_on));
  size_t unchanged = 0;
  for (const KernelVerdict& kernel : result.kernels) {
    if (kernel.kept || kernel.measured || ++unchanged <= kMostUnchangedShown) {
      summary += kernel_verdict_text(kernel);
    }
  }
  if (unchanged > kMostUnchangedShown) {
    summary +=
        text("\n{} left alone. --json has the reasons\n",
             counted(unchanged - kMostUnchangedShown, "shorter kernel is", "shorter kernels are"));
  }
  summary +=
      text("\nTotal: {}, with {} of {} changed\n", cycles_change(totals.before, totals.after),
           totals.changed, counted(result.kernels.size(), "kernel", "kernels"));
  if (plan_of(result.kernels).moves_arrays()) {
    summary += "Not counted: the driver compiles each placed kernel once in a run, on the host\n";
  }
  return summary + scheduler_table(result, totals);
}

std::string optimize_json(const OptimizeResult& result) {
  const OptimizeTotals totals(result.kernels);
  VerdictJson json = {{"cycles_before", totals.before},
                      {"cycles_after", totals.after},
                      {"speedup", times_faster(totals.before, totals.after)},
                      {"scheduler_cycles", totals.schedulers}};
  if (result.measured_on) json["measured_on"] = *result.measured_on;
  json["kernels"] = VerdictJson::array();
  for (const KernelVerdict& kernel : result.kernels) {
    json["kernels"].push_back(kernel_verdict_json(kernel));
  }
  return json.dump(-1, ' ', false, VerdictJson::error_handler_t::replace);
}

}  // namespace warpwise::cli
