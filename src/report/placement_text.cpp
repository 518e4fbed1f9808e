#include "report/placement_text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/error.h"
#include "report/format.h"

namespace warpwise::report {
namespace {

constexpr size_t kMaxOutcomes = 64;
constexpr size_t kMaxOutcomeRows = 3;
constexpr size_t kMaxArrayRows = 8;
constexpr size_t kMaxArrayNameColumns = 32;

using Rows = std::vector<std::string>;
using PlacementOutcome = PlacementTotals::Outcome;

bool has_moved(const placer::ArrayRecord& array) { return array.from != array.to; }

std::string array_name(const placer::ArrayRecord& array) {
  return shorten_name(printable(array.name), kMaxArrayNameColumns);
}

std::string describe_outcome(const placer::Record& record) {
  std::string moves;
  for (const placer::ArrayRecord& array : record.arrays) {
    if (!has_moved(array)) continue;
    moves += text("{}{} to {}", moves.empty() ? "" : ", ", array_name(array), printable(array.to));
  }
  return moves.empty() ? "left alone: " + printable(record.left_alone) : moves;
}

/// A table, with the arrays that moved first.
void add_arrays(Rows& rows, std::vector<placer::ArrayRecord> arrays) {
  using Cells = std::array<std::string, 6>;
  std::ranges::stable_partition(arrays, has_moved);
  const auto moved = static_cast<size_t>(std::ranges::count_if(arrays, has_moved));
  const size_t shown = std::max(moved, std::min(arrays.size(), kMaxArrayRows));

  std::vector<Cells> table;
  std::array<size_t, std::tuple_size_v<Cells>> widths{};
  for (const placer::ArrayRecord& array : std::span(arrays).first(shown)) {
    const std::string where =
        has_moved(array) ? text("{} to {}", array.from, array.to) : "stays in " + array.from;
    const Cells& cells = table.emplace_back(Cells{
        array_name(array), printable(where), array.bytes != 0 ? format_bytes(array.bytes) : "-",
        array.pattern, array.place.line != 0 ? printable(to_text(array.place)) : "-",
        printable(array.note)});
    for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  for (const Cells& cells : table) {
    std::string row;
    for (size_t i = 0; i < cells.size(); ++i) row += text("{:<{}}  ", cells[i], widths[i]);
    rows.push_back(row.erase(row.find_last_not_of(' ') + 1));
  }
  if (shown < arrays.size()) rows.push_back(text("and {} more that stay", arrays.size() - shown));
}

std::string forecast_text(const placer::Forecast& forecast) {
  return text("{} (bound by {})", counted(std::llround(forecast.cycles), "cycle", "cycles"),
              printable(forecast.bound));
}

void add_in_full(Rows& rows, const PlacementOutcome& outcome) {
  const placer::Record& record = outcome.longest;
  const bool moves = moves_arrays(record);
  if (!moves) rows.push_back(outcome.description);
  add_arrays(rows, record.arrays);
  if (record.before.cycles <= 0) return;
  std::string& row = rows.emplace_back("forecast " + forecast_text(record.before));
  if (moves && record.after.cycles > 0) {
    row += text(" to {}, {:.2f}x", forecast_text(record.after),
                record.before.cycles / record.after.cycles);
  }
}

/// Those that moved something come first, and then the commonest.
std::vector<const PlacementOutcome*> ranked_outcomes(const PlacementTotals& totals) {
  std::vector<const PlacementOutcome*> ranked;
  ranked.reserve(totals.outcomes.size());
  for (const PlacementOutcome& outcome : totals.outcomes) ranked.push_back(&outcome);
  std::ranges::stable_sort(ranked, std::greater(), [](const PlacementOutcome* outcome) {
    return std::pair(moves_arrays(outcome->longest), outcome->launches);
  });
  return ranked;
}

std::string launches_text(uint64_t launches) { return counted(launches, "launch", "launches"); }

void add_costs(Rows& rows, const PlacementTotals& totals) {
  if (totals.copy_cycles != 0) {
    rows.push_back(text("copies took {}, which the time above leaves out",
                        counted(totals.copy_cycles, "cycle", "cycles")));
  }
  const placer::Effort& effort = totals.effort;
  if (effort.builds + effort.probed_warps + effort.search_nodes != 0) {
    rows.push_back(text(
        "deciding took {}, {} probed{}, and {}", counted(effort.builds, "build", "builds"),
        counted(effort.probed_warps, "warp", "warps"),
        effort.probe_cycles != 0 ? " in " + counted(effort.probe_cycles, "cycle", "cycles") : "",
        counted(effort.search_nodes, "search step", "search steps")));
  }
  if (totals.decisions > 1) {
    rows.push_back(text("decided {} times; the last: {}", with_commas(totals.decisions),
                        printable(totals.last_occasion)));
  }
}

}  // namespace

bool moves_arrays(const placer::Record& record) {
  return std::ranges::any_of(record.arrays, has_moved);
}

void PlacementTotals::add(const placer::Record& record) {
  ++launches;
  if (moves_arrays(record)) ++changed_launches;
  copy_cycles += record.copy_cycles;
  effort.builds += record.effort.builds;
  effort.probed_warps += record.effort.probed_warps;
  effort.probe_cycles += record.effort.probe_cycles;
  effort.logged_accesses += record.effort.logged_accesses;
  effort.search_nodes += record.effort.search_nodes;
  if (!record.occasion.empty()) {
    ++decisions;
    last_occasion = record.occasion;
  }

  std::string description = describe_outcome(record);
  auto outcome = std::ranges::find(outcomes, description, &Outcome::description);
  if (outcome == outcomes.end()) {
    if (outcomes.size() == kMaxOutcomes) return;
    outcome = outcomes.insert(outcome, Outcome{std::move(description)});
  }
  if (outcome->launches++ == 0 || record.before.cycles > outcome->longest.before.cycles) {
    outcome->longest = record;
    outcome->longest.ranking.clear();
  }
}

std::vector<std::string> placement_rows(const PlacementTotals& totals) {
  Rows rows;
  if (totals.launches == 0) return rows;
  const std::vector<const PlacementOutcome*> ranked = ranked_outcomes(totals);
  add_in_full(rows, *ranked.front());

  uint64_t others = totals.launches - ranked.front()->launches;
  if (others != 0) {
    rows.push_back(text("that was in {} of {}", with_commas(ranked.front()->launches),
                        launches_text(totals.launches)));
  }
  for (size_t i = 1; i < std::min(ranked.size(), kMaxOutcomeRows); ++i) {
    rows.push_back(text("in {}, {}", launches_text(ranked[i]->launches), ranked[i]->description));
    others -= ranked[i]->launches;
  }
  if (others != 0) rows.push_back(text("in {}, other choices", launches_text(others)));
  add_costs(rows, totals);
  return rows;
}

}  // namespace warpwise::report
